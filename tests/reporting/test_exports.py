import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import mirzoo as mz
from mirzoo.reporting import exports
from tests import fits


def calls():
    return mz.edges(fits.found()).query("q_value <= 0.1")


def test_the_workbook_holds_the_tables_and_names_stay_text(tmp_path):
    path = mz.export(fits.found(), tmp_path / "results.XLSX")
    book = openpyxl.load_workbook(path)
    assert {"Pairs", "miRNAs", "Controls", "About"} <= set(book.sheetnames)
    odd = [cell for cell in book["Pairs"]["B"] if cell.value in fits.ODD_GENES]
    assert {cell.value for cell in odd} == set(fits.ODD_GENES)
    assert {(cell.data_type, cell.number_format) for cell in odd} == {("s", "@")}
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    table = pd.read_excel(path, "Pairs")
    assert table.pop("called").sum() == len(calls())
    pd.testing.assert_frame_equal(table, mz.edges(fits.found()), check_dtype=False)


def test_a_workbook_that_is_cut_short_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "USUAL_ROWS", 5)
    with pytest.warns(UserWarning, match="best 5 of 12"):
        sheets = pd.read_excel(mz.export(fits.synthetic(4, 3, 5), tmp_path / "results.xlsx"), None)
    assert len(sheets["Pairs"]) == 5 and "The best 5 of 12." in set(sheets["About"]["text"])


def test_graphml_and_gmt_hold_the_calls(tmp_path):
    expected = {(pair.mirna, pair.gene): pair.q_value for pair in calls().itertuples()}
    graph = nx.read_graphml(mz.export(fits.found(), tmp_path / "network.graphml"))
    assert (
        nx.get_edge_attributes(graph, "q_value")
        == expected
        == nx.get_edge_attributes(mz.network(fits.found()), "q_value")
    )
    assert graph.is_directed() and (graph.nodes[fits.ODD_MIRNA]["kind"], graph.nodes["=1+1"]["kind"]) == (
        "miRNA",
        "mRNA",
    )
    sets = [line.split("\t") for line in mz.export(fits.found(), tmp_path / "sets.gmt").read_text().splitlines()]
    assert {(mirna, gene) for mirna, _, *genes in sets for gene in genes} == set(expected)


def test_one_name_may_be_a_mirna_an_mrna_and_a_protein_and_hold_any_character(tmp_path):
    fit = fits.synthetic(3, 1, 5)
    ends = {"mirna": ("edge", ["A"] * 3), "gene": ("edge", ["A", "A", "B\x07\tC"])}
    edges = fit["edges"].to_dataset().assign_coords(ends)
    fit["edges"] = edges.assign(target_kind=("edge", ["mRNA", "protein", "mRNA"]), effect=("edge", [np.inf, np.nan, 1]))
    graph = nx.read_graphml(mz.export(fit, tmp_path / "network.graphml", top=3))
    assert set(graph["A"]) == {"A (gene)", "A (protein)", "B\\x07\tC"}
    assert list(nx.get_edge_attributes(graph, "effect").values()) == [1]
    assert mz.export(fit, tmp_path / "sets.gmt", top=3).read_text().count("\t") == 3
    assert len(pd.read_excel(mz.export(fit, tmp_path / "results.xlsx"))) == 3


def test_no_calls_are_never_passed_off_as_an_empty_result():
    with pytest.warns(UserWarning, match="No pair is called"):
        assert not mz.network(fits.nothing_found())
    with pytest.raises(mz.InputError, match="ran no controls"):
        mz.network(fits.found().drop_nodes("controls"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("mine.gmt", {}, "already exists"), ("a.csv", {}, "End its name in"), ("a.gmt", {"top": 0}, "top must be")],
)
def test_a_refused_export_leaves_the_folder_as_it_was(tmp_path, name, options, message):
    (tmp_path / "mine.gmt").write_text("mine")
    with pytest.raises(mz.InputError, match=message):
        mz.export(fits.found(), tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
