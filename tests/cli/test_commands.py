import functools
import io
import subprocess
import sys

import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.cli import app

STUDY, TRUTH = mz.simulate_study("clean", samples=60, genes=150, mirnas=6, seed=2)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    STUDY.mrna.to_csv(folder / "mrna.csv")
    STUDY.mirna.to_csv(folder / "mirna.csv")
    STUDY.predictions.replace({"context": "[bold]context"}).to_csv(folder / "predictions.csv", index=False)
    pd.DataFrame({"day": [0, 2, 9] * 20}, STUDY.mrna.columns).to_csv(folder / "samples.csv")
    TRUTH[TRUTH["active"]].to_csv(folder / "truth.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def inputs(folder):
    return [f"--{name}={folder / name}.csv" for name in ("mrna", "mirna", "predictions", "samples")]


@pytest.fixture(scope="module")
def fitted(folder, inputs):
    return run("fit", *inputs, "--cores=1", "--chains=2", "--draws=100", "--out", folder / "out")


def test_help_loads_no_numerical_library():
    code = "import sys, mirzoo.cli; sys.exit(bool({'numpy', 'pandas', 'pymc'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert "--predictions" in run("fit", "--help").stdout


def test_check_says_what_was_read_and_prints_names_as_they_are(inputs):
    result = run("check", *inputs, "--direction", "conservation=lower", "--covariates", "day")
    assert result.exit_code == 0
    assert "[bold]context" in result.stdout and "lower is stronger" in result.stdout and "day (slope)" in result.stdout
    assert result.stderr.count("Warning:") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "--mrna", "[red]absent.csv"], "Cannot read [red]absent.csv"),
        (["fit", "--covariates", "batch"], "no column 'batch'"),
        (["fit", "--direction", "lower"], "needs a name and a value"),
        (["fit", "--priors", "absent.toml"], "absent.toml"),
        (["fit", "--engine", "steam"], "steam"),
        (["fit", "--model", "mbs", "--draws", "5"], "no chains to run"),
        (["sensitivity"], "nothing to vary"),
        (["sensitivity", "--vary", "eta=low"], "needs numbers"),
    ],
)
def test_bad_input_exits_2_with_a_message_and_no_files(inputs, tmp_path, arguments, message):
    result = run(arguments[0], *inputs, *arguments[1:], "--out", tmp_path / "out")
    assert result.exit_code == 2 and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_fit_prints_the_study_then_the_findings_and_writes_them(folder, fitted):
    assert fitted.exit_code == 0
    assert 0 <= fitted.stdout.index("Study") < fitted.stdout.index("Active miRNAs") < fitted.stdout.index("Pairs")
    files = {path.name for path in (folder / "out").iterdir()}
    assert files == {"report.html", "edges.csv", "mirnas.csv", "groups.csv", "activities.csv", "summary.txt", "fit.nc"}
    edges = pd.read_csv(folder / "out" / "edges.csv")
    pd.testing.assert_frame_equal(edges, mz.edges(mz.load(folder / "out" / "fit.nc")), rtol=1e-5, check_dtype=False)
    assert edges.query("q_value <= 0.1").merge(TRUTH, on=["mirna", "gene"])["active"].mean() > 0.7


def test_fit_keeps_earlier_results(folder, inputs, fitted):
    result = run("fit", *inputs, "--out", folder / "out")
    assert result.exit_code == 2 and "--overwrite" in result.stderr and not result.stdout


def test_a_partial_fit_is_saved_and_labelled(folder, inputs, fitted, tmp_path, monkeypatch):
    partial = mz.load(folder / "out" / "fit.nc").drop_nodes("controls")
    partial.attrs["stopped"] = "interrupted"
    monkeypatch.setitem(vars(mz), "analyze", lambda *_, **__: partial)
    assert run("fit", *inputs, "--out", tmp_path).exit_code == 130
    assert "INTERRUPTED" in (tmp_path / "summary.txt").read_text()
    assert mz.load(tmp_path / "fit.nc").attrs["stopped"] == "interrupted"


def test_evaluate_works_from_the_folder_alone(folder, fitted):
    held_out = [f"--held-out-{name}={folder / name}.csv" for name in ("mrna", "mirna")]
    result = run("evaluate", folder / "out", "--validated", folder / "truth.csv", *held_out, "--csv")
    table = pd.read_csv(io.StringIO(result.stdout), index_col="method")
    assert table.loc["model", "average_precision"] > 2 * table.loc["[bold]context", "average_precision"]
    assert table.loc["model", "held_out_z"] < -2 and "may not be new" in result.stderr
    assert run("evaluate", folder, "--validated", folder / "truth.csv").exit_code == 2


def test_sensitivity_tries_the_values_of_the_file_and_of_the_option(inputs, tmp_path):
    (tmp_path / "choices.toml").write_text("eta = [-8]")
    options = ["--choices", tmp_path / "choices.toml", "--vary", "eta=-2", "--no-controls", "--cores=1", "--chains=2"]
    result = run("sensitivity", *inputs, *options, "--draws=60", "--out", tmp_path)
    assert result.exit_code == 0 and "No controls were run" in result.stdout
    saved = xr.load_dataset(tmp_path / "sensitivity.nc")
    assert saved["n_calls"].sel(eta=-8) < saved["n_calls"].sel(eta=-2)
    table = pd.read_csv(tmp_path / "sensitivity.csv").drop_duplicates(["mirna", "gene"])
    assert all((table["lost_under"] != f"eta={eta}").sum() == saved["n_calls"].sel(eta=eta) for eta in (-8, -2))
    assert (tmp_path / "sensitivity.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_shows_the_truth_and_saves_files_that_can_be_read(tmp_path, monkeypatch):
    monkeypatch.setitem(vars(mz), "simulate_study", lambda seed: (STUDY, TRUTH))
    monkeypatch.setitem(vars(mz), "analyze", functools.partial(mz.analyze, cores=1, chains=2, draws=60, shuffles=3))
    result = run("demo", "--out", tmp_path)
    assert result.exit_code == 0 and f"the study has {TRUTH['active'].sum()} real pairs" in result.stdout
    study = mz.read_study(*(tmp_path / f"demo_{name}.csv" for name in ("mrna", "mirna", "predictions")))
    assert study.pairs.scores == pytest.approx(STUDY.pairs.scores, abs=1e-5)


def test_an_input_with_the_name_of_a_result_is_never_replaced(inputs, tmp_path):
    STUDY.mirna.to_csv(tmp_path / "mirnas.csv")
    result = run("fit", *inputs, "--mirna", tmp_path / "mirnas.csv", "--out", tmp_path, "--overwrite")
    assert result.exit_code == 2 and "would replace your input" in result.stderr
    assert (tmp_path / "mirnas.csv").read_text() == STUDY.mirna.to_csv()


def test_a_failed_report_keeps_the_fit_and_overwriting_removes_another_models_tables(inputs, tmp_path, monkeypatch):
    xr.DataTree(xr.Dataset(attrs={"tables": "network.csv"})).to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    for name in ("network.csv", "report.html", "genes.csv"):
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(mz, "report", lambda *_: 1 / 0, raising=False)
    result = run("fit", *inputs, "--engine=mode", "--no-controls", "--overwrite", "--out", tmp_path)

    assert result.exit_code == 0 and "the report could not be made" in result.stderr
    assert {path.name for path in tmp_path.iterdir() if path.suffix != ".csv"} == {"fit.nc", "summary.txt"}
    assert {path.stem for path in tmp_path.glob("*.csv")} == {"edges", "mirnas", "groups", "activities", "genes"}
