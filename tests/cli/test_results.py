import pandas as pd
import pytest

from mirzoo.cli.results import ResultFolder, write_csv
from mirzoo.errors import InputError

NAMES = ["a.csv", "b.csv"]


def write(folder, text, overwrite=False, then=lambda: None):
    with ResultFolder(folder, NAMES, overwrite).staged() as stage:
        for name in NAMES:
            (stage / name).write_text(text)
        then()


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def interrupt():
    raise KeyboardInterrupt


def test_results_are_replaced_only_on_request_and_other_files_never(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, "old")
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path, "new", then=lambda: pytest.fail("the work began"))
    write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"a.csv": "new", "b.csv": "new", "notes.txt": "mine"}


def test_results_that_appear_during_the_work_are_kept(tmp_path):
    with pytest.raises(InputError, match="already holds"):
        write(tmp_path, "slow", then=lambda: write(tmp_path, "quick"))
    assert contents(tmp_path) == dict.fromkeys(NAMES, "quick")


def test_a_failed_run_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "new" / "folder", "new", then=interrupt)
    assert contents(tmp_path) == {}


def test_nothing_is_written_until_the_work_is_done(tmp_path):
    ResultFolder(tmp_path / "new" / "folder", NAMES, False)
    assert contents(tmp_path) == {}


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="Cannot write results"):
        write(tmp_path / "out", "new")


def test_names_that_look_like_formulas_stay_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"gene": ["=1+1", "@x", "-y", "miR-1"], "+effect": -0.5})
    assert write_csv(table).split() == ["gene,'+effect", "'=1+1,-0.5", "'@x,-0.5", "'-y,-0.5", "miR-1,-0.5"]


def test_tables_are_written_as_pandas_would_write_them(tmp_path):
    table = pd.DataFrame({"gene": ["x,y", 'Δ"', None], "q": [1 / 3, None, 1e-9], "n": [1, 2, 10**7], "real": True})
    table = pd.concat([table] * 7_000)
    write_csv(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text("utf-8") == table.to_csv(index=False, float_format="%.6g")
