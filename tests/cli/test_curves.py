import pandas as pd
import pytest
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.cli import app
from mirzoo.results.measures import auc

STUDY, TRUTH = mz.simulate_parker(60, 60, 40, seed=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The simulated series as the library `polya`, beside another library in which the genes are mixed up."""
    folder = tmp_path_factory.mktemp("curves")
    mixed = STUDY.mrna[::-1].set_axis(STUDY.mrna.index).add_prefix("ribo_")
    STUDY.mrna.join(mixed).to_csv(folder / "mrna.csv")
    samples = STUDY.samples.assign(time=STUDY.samples["time"].map("{}h".format), library="polya")
    pd.concat([samples, samples.assign(library="ribo").set_axis(mixed.columns)]).to_csv(folder / "samples.csv")
    TRUTH["label"].to_csv(folder / "labels.csv")
    pd.DataFrame({"mirna": "miR-124", "gene": TRUTH.index[TRUTH["active"]]}).to_csv(folder / "pairs.csv", index=False)
    return folder


def curves(folder, out, *arguments):
    files = [f"--{name}={folder / name}.csv" for name in ("mrna", "samples")]
    arguments = [argument.format(folder) for argument in arguments]
    return CliRunner().invoke(app, ["curves", *files, f"--out={out}", *arguments], catch_exceptions=False)


@pytest.mark.slow
def test_curves_writes_the_genes_the_fit_and_the_report(folder, tmp_path):
    options = "--labels={}/labels.csv", "--subset=library=polya", "--engine=mode", "--no-controls"
    result = curves(folder, tmp_path, *options)
    assert result.exit_code == 0 and "out-of-fold AUC is 0.9" in result.stdout and "120 h" in result.stdout
    table = pd.read_csv(tmp_path / "genes.csv", index_col="gene").reindex(TRUTH.index)
    assert auc(table["probability"], TRUTH["active"]) > 0.9 and table["label"].equals(TRUTH["label"])
    assert mz.load(tmp_path / "fit.nc").attrs["command"].startswith("mirzoo curves")
    report = (tmp_path / "report.html").read_text()
    assert all(text in report for text in ["Phase plane", "Agreement with the labels", "Parker BJ"])


def test_predictions_can_give_the_labels_to_a_method(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(mz, "report", lambda fit, path: path.touch(), raising=False)
    options = "--predictions={}/pairs.csv", "--subset=library=polya", "--model=npfda", "--no-controls"
    assert "60 direct, 60 not, 0 unknown" in curves(folder, tmp_path, *options).stdout
    evaluated = CliRunner().invoke(app, ["evaluate", str(tmp_path)], catch_exceptions=False)
    assert "fall_at_24" in evaluated.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--subset library=polya"),
        (["--labels={}/labels.csv", "--predictions={}/pairs.csv"], "Give one of them"),
        (["--subset=library=polya"], "No gene is labelled"),
        (["--model=svm"], "npfda"),
        (["--subset=library=polya", "--labels={}/absent.csv"], "absent.csv"),
    ],
    ids=["two series", "two kinds of label", "no labels", "model", "missing file"],
)
def test_bad_input_gets_a_message_and_no_files(folder, tmp_path, arguments, message):
    result = curves(folder, tmp_path / "out", *arguments)
    assert result.exit_code == 2 and message in result.stderr and not (tmp_path / "out").exists()
