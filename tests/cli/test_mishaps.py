"""Ctrl-C, edited and damaged files, absurd numbers, and what results say of the user's folders."""

import gc
import signal
from functools import cache
from pathlib import Path

import pytest
import xarray as xr
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.analysis.controls import Controls
from mirzoo.cli import app
from mirzoo.io import whole_files
from mirzoo.provenance import without_folders
from mirzoo.reporting import sections
from tests.paths import SAVED

STUDY = mz.simulate_study("clean", samples=20, genes=60, mirnas=3).study


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Runs `mirzoo fit` in a folder of its own, on files that lie outside it."""
    (data := tmp_path / "Jo Bloggs").mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(sections, "cards", lambda subject, make: [])
    for name in ("mrna", "mirna", "predictions"):
        getattr(STUDY, name).to_csv(data / f"{name}.csv", index=name != "predictions")
    inputs = [f"--mrna={data}/mrna.csv", "--mirna", data / "mirna.csv", "--predictions", f"site={data}/predictions.csv"]
    quick = ["--engine=mode", "--cores=1", "--shuffles=1", "--out", Path("o").absolute(), "--overwrite"]
    return lambda *more: run("fit", *inputs, *quick, *more)


def contents():
    return {path.name: path.read_bytes() for path in Path("o").iterdir()}


def interrupt(*_):
    raise KeyboardInterrupt


@cache
def stopped_while_sampling():
    result = mz.analyze(STUDY, engine="mode", controls=False, progress=False)
    result.attrs["stopped"] = "interrupted"
    return result


def test_interrupted_controls_are_saved_marked_and_replace_only_a_partial_result(fit, monkeypatch):
    monkeypatch.setattr(Controls, "run", interrupt)
    assert fit().exit_code == fit("--seed=7").exit_code == 130
    assert "INTERRUPTED: the controls" in Path("o/summary.txt").read_text()
    assert b"interrupted during its controls" in contents()["report.html"] and mz.load("o/fit.nc").attrs["seed"] == 7


@pytest.mark.parametrize("during", ["controls", "sampling"])
def test_a_partial_result_never_replaces_a_complete_one(fit, monkeypatch, during):
    assert fit().exit_code == 0
    complete = contents()
    if during == "controls":
        monkeypatch.setattr(Controls, "run", interrupt)
    else:
        partial = stopped_while_sampling()
        monkeypatch.setitem(vars(mz), "analyze", lambda *_, **__: partial)
    result = fit()
    assert result.exit_code == 130 and "were kept" in result.stderr and contents() == complete


def test_ctrl_c_as_the_files_move_in_gets_a_true_message(fit, monkeypatch):
    by_links = whole_files._by_links
    monkeypatch.setattr(whole_files, "_by_links", lambda *given: (by_links(*given), signal.raise_signal(2))[0])
    result = fit()
    assert result.exit_code == 130 and "had been saved whole" in result.stderr and "'edges.csv'" in result.stderr
    assert "edges.csv" in contents() and not any(path.is_symlink() for path in Path("o").iterdir())


def test_ctrl_c_while_the_drafts_are_written_saves_nothing_and_says_so(fit, monkeypatch):
    monkeypatch.setitem(vars(mz), "report", interrupt)
    result = fit()
    assert result.exit_code == 130 and "Nothing was saved" in result.stderr and not Path("o").exists()


def test_an_edited_fit_cannot_have_other_files_removed(fit):
    Path("o").mkdir()
    xr.Dataset(attrs={"tables": "notes.txt mine.csv network.csv"}).to_netcdf("o/fit.nc", engine="h5netcdf")
    for name in ("notes.txt", "mine.csv", "network.csv"):
        Path("o", name).touch()
    assert fit().exit_code == 0
    assert {"notes.txt", "mine.csv"} <= set(contents()) and "network.csv" not in contents()


def test_results_name_no_folder_outside_the_working_one(fit, tmp_path):
    assert fit().exit_code == 0
    assert not any(word.encode() in content for content in contents().values() for word in (tmp_path.name, "Bloggs"))
    command = mz.load("o/fit.nc").attrs["command"]
    assert "--mrna=.../mrna.csv" in command and "site=.../predictions.csv" in command and "--out o " in command


def test_only_paths_lose_their_folders(tmp_path, monkeypatch):
    (here := tmp_path / "my work").mkdir()
    (here / "data").mkdir()
    monkeypatch.chdir(here)
    text = f"Read '{here}/a.csv', {here}/data/*.tsv and {tmp_path}/b c.csv, in {here} of {tmp_path}"
    assert without_folders(text) == "Read 'a.csv', data/*.tsv and .../b c.csv, in . of ..."
    plain = "miR-29a/b/c-3p, I(age / 10), tcp://host:8786, ../data/a.csv and 1/2"
    assert without_folders(plain) == plain


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("kept", [0.05, 0.5])
def test_a_fit_whose_end_is_zeros_is_called_damaged(tmp_path, kept):
    content = (SAVED / "format_1.nc").read_bytes()
    (tmp_path / "fit.nc").write_bytes(content[: int(kept * len(content))].ljust(len(content), b"\0"))
    result = run("export", tmp_path / "fit.nc", tmp_path / "sets.gmt", "--top=5")
    assert result.exit_code == 2 and "is damaged" in result.stderr
    del result
    gc.collect()  # a file that was left half open would print a traceback now


@pytest.mark.parametrize("option", ["--shuffles=1000000000", "--draws=1000000000", "--chains=100000"])
def test_an_absurd_count_is_refused_before_anything_is_read(fit, option):
    result = fit(option)
    assert result.exit_code == 2 and option.partition("=")[0] in result.stderr and not result.stdout


def test_too_many_shuffles_are_refused_before_the_model_is_built():
    with pytest.raises(mz.InputError, match="from 1 to 10,000"):
        mz.analyze(STUDY, lambda study: pytest.fail("the work began"), shuffles=10**9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 5000 + "]" * 5000, "nested too deeply"),
        ('{distribution="Normal", mu=' * 100 + "0" + "}" * 100, "more than 5 deep"),
        ("0 #" + "x" * 2**20, "over 1 MB"),
    ],
    ids=["lists", "priors", "size"],
)
def test_an_oversized_file_of_priors_is_refused(fit, text, message):
    Path("priors.toml").write_text(f"eta = {text}")
    result = fit("--priors=priors.toml")
    assert result.exit_code == 2 and message in result.stderr
