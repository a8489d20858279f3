"""Expression files as people save them."""

import bz2
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirzoo.errors import InputError
from mirzoo.io.tables.limits import MAX_COLUMNS, MAX_LINE
from mirzoo.readers.expression.loading import read_expression
from mirzoo.readers.sample_table import open_samples

CLEAN = "gene,059,s 2,s3\nNA,1.5,-2.25,3\nTP53,4,5.125,6\n007,7,8,1234.5\n"
EXPECTED = pd.DataFrame([[1.5, -2.25, 3], [4, 5.125, 6], [7, 8, 1234.5]], ["NA", "TP53", "007"], ["059", "s 2", "s3"])
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "decimal comma and thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "minus sign": CLEAN.replace("-", "−"),
    "title": "My study,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "comments": "# made by a tool, version 2\n" + CLEAN + "# end\n",
    "empty rows and columns": "".join(f",{line},\n,,,,,\n\n" for line in CLEAN.splitlines()),
    "no corner": CLEAN.removeprefix("gene"),
    "R write.table": CLEAN.removeprefix("gene,").replace("s 2", '"s 2"').replace(",", " "),
    "row numbers": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    "annotation": "gene,note,Length,059,s 2,s3,Total\nNA,x,9,1.5,-2.25,3,1\nTP53,y,9,4,5.125,6,1\n007,z,9,7,8,1234.5,1",
    "totals": CLEAN + "Total,1,2,3\n__no_feature,9,9,9\n",
}


def read(folder, content, **options):
    path = folder / "genes.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_expression(path, **options)


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(tmp_path, name):
    pd.testing.assert_frame_equal(read(tmp_path, SAVED[name]), EXPECTED)


def test_gzip_and_dataframes(tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, bz2.compress(CLEAN.encode(), 1)), EXPECTED)
    pd.testing.assert_frame_equal(read(tmp_path, gzip.compress(CLEAN.encode())), EXPECTED)
    pd.testing.assert_frame_equal(read_expression(EXPECTED), EXPECTED)
    pd.testing.assert_frame_equal(read_expression(EXPECTED.reset_index(names="symbol")), EXPECTED)


def test_what_is_set_aside_is_noted(tmp_path):
    assert "3 columns" in read(tmp_path, SAVED["annotation"]).attrs["notes"][0]
    assert "'Total', '__no_feature'" in read(tmp_path, SAVED["totals"]).attrs["notes"][0]
    assert "'2-Mar'" in read(tmp_path, CLEAN.replace("TP53", "2-Mar")).attrs["notes"][0]


def test_samples_in_rows_are_known_by_the_labels_or_by_request(tmp_path):
    assert list(read(tmp_path, "sample,hsa-miR-21-5p,hsa-let-7a\nA,1,2\nB,3,4\nC,5,6").columns) == ["A", "B", "C"]
    pd.testing.assert_frame_equal(read(tmp_path, CLEAN, samples_in="rows"), EXPECTED.T)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CLEAN.replace("5.125", "#DIV/0!"), "genes.csv, line 5, column 's 2': '#DIV/0!' is not a number"),
        (CLEAN.replace("5.125", "-inf"), "line 3, column 's 2': the value is infinite"),
        (CLEAN.replace("5.125", '"5,1"'), "'5,1' is not a number"),
        (CLEAN.replace("5.125", "5,125"), "line 3 has more cells"),
        (CLEAN[:-9], "line 4 has 3 cells.*cut short"),
        (CLEAN.replace("TP53", '"TP53'), "quotation mark"),
        ("gene;a;b\nX;1,234;12\nY;980;2,500", "'1,234' could be a decimal mark"),
        ("gene;a;b;c\nX;1.234;12;3.000\nY;9.800;2.500;7.001", "'1.234' could be a decimal mark"),
        ("TP53,1.5,2\nMYC,3,4", "no header"),
        ("sample1,sample2\n1.5,2\n3,4", "no column of names"),
        ("gene,a,b\nX,low,high\nY,low,low", "no column of numbers"),
        ("gene,a,b\n,1,2", "no named rows"),
        ("gene,a,b\n", "no rows"),
        (",a,b", "no rows"),
        ("gene\nTP53", "one column"),
        ("", "empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "incomplete gzip"),
    ],
)
def test_faults_are_named_with_their_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read.*absent.csv"):
        read_expression(tmp_path / "absent.csv")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    values=st.lists(st.floats(-1e6, 1e6), min_size=5, max_size=5),
    marks=st.sampled_from([(",", "."), ("\t", "."), (";", "."), (";", ","), ("\t", ","), (",", ",")]),
    name=st.sampled_from(["a,b", "a;b", 'a"b', "#1", "null", "1e5", "β-actin"]),
)
def test_written_tables_read_back(tmp_path_factory, values, marks, name):
    table = pd.DataFrame(np.reshape([0.25, *values], (2, 3)), pd.Index([name, "X"], name="gene"), ["a", "b", "c"])
    found = read(tmp_path_factory.getbasetemp(), table.to_csv(sep=marks[0], decimal=marks[1]))
    pd.testing.assert_frame_equal(found, table, check_names=False)


def test_bytes_of_another_encoding_stay_apart_and_stop_nothing(tmp_path):
    table = read(tmp_path, CLEAN.replace("s 2", "früh").replace("s3", "fröh").encode("cp1252"))
    assert (
        list(table.columns) == ["059", r"fr\xfch", r"fr\xf6h"]
        and table.to_numpy().tolist() == EXPECTED.to_numpy().tolist()
    )


def test_a_web_page_is_no_table(tmp_path):
    with pytest.raises(InputError, match="is a web page"):
        read(tmp_path, "<p>&gt;hsa-miR-21-5p MIMAT0000076<br>UAGC<br></p>")


def test_a_stray_cell_in_a_workbooks_far_corner_costs_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in [["gene", "a", "b"], ["A", 1.5, "#DIV/0!"], ["B", 3, 4]]:
        book.active.append(row)
    book.active["XFD100000"] = " "
    book.save(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(read_expression(tmp_path / "t.xlsx"), [[1.5, np.nan], [3, 4]])


def test_an_endless_line_is_refused_before_its_end(tmp_path):
    content = gzip.compress(b"gene,a,b\n" + b"1" * (MAX_LINE + 2**18), 1)[:-8]  # its end would be an error of its own
    with pytest.raises(InputError, match="a line of more than the limit"):
        read(tmp_path, content)


def test_a_sample_table_has_no_more_rows_than_there_can_be_samples(tmp_path):
    (tmp_path / "t.csv").write_text("sample,group\n" + "a,b\n" * (MAX_COLUMNS + 1))
    with pytest.raises(InputError, match="more than the limit of 250,000 rows"):
        open_samples(tmp_path / "t.csv")
