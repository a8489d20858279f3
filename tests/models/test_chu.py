"""The network model and the searches, as a user meets them: tables, controls, files, the report and the command."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.cli import app

ROW = ["mirna", "gene", "target_kind"]


@pytest.fixture(scope="module")
def simulation():
    return mz.simulate_chu(12, 8, 64, seed=1)


@pytest.fixture(scope="module", params=["chu", "mbs"])
def fit(request, simulation, tmp_path_factory):
    options = {"model": mz.models.chu, "draws": 100, "tune": 100, "chains": 2, "keep": 3}
    options = options if request.param == "chu" else {"model": mz.methods.mbs, "resamples": 15}
    result = mz.analyze(simulation.study, progress=False, **options)
    mz.save(result, path := tmp_path_factory.mktemp("chu") / "fit.nc")
    return mz.load(path)


@pytest.mark.slow
def test_calls_are_true_repression_at_the_right_level(fit, simulation):
    table = mz.edges(fit).merge(simulation.truth, on=ROW, suffixes=("", "_true"))
    calls = table[table["q_value"] <= 0.1]
    assert len(table) == 8 * 12 * 2 and set(calls["target_kind"]) == {"mRNA", "protein"}
    assert len(calls) > table["active"].sum() / 2 and calls["active"].mean() >= 0.87 and (calls["effect"] < 0).all()
    assert np.median(calls["effect"][calls["active"]] / calls["effect_true"][calls["active"]]) == pytest.approx(
        1, abs=0.15
    )
    assert mz.control_table(fit).set_index("control")["runs"]["negated"] == 1


def test_other_tables_count_a_pair_once_and_hold_no_protein(fit, simulation):
    table = mz.mirnas(fit)
    assert set(table["mirna"]) == set(simulation.study.mirna.index) and (table["candidates"] == 12).all()
    true_pairs = simulation.truth.query("active").dropna()[["mirna", "gene"]]
    scores = mz.evaluate(fit, true_pairs)
    assert "of 96 candidate pairs" in scores.attrs["notes"][0]
    assert scores["average_precision"]["model"] > scores["average_precision"]["pearson"] + 0.1
    assert "target_kind" in mz.summarize(fit)


def test_the_report_gets_the_networks_panels(fit):
    titles = [panel.title for panel in mz.papers.chu.panels(fit)]
    assert titles[0] == "On the mRNA or on translation?" and titles[-1] == "Proteins as regulators"
    assert set(mz.papers.chu.network(fit, "gene3")["target"]) == {"gene3"}


def test_a_model_that_ignores_proteins_says_so(simulation):
    def ranking(study):
        return mz.methods.mbsmrn(study, resamples=1).drop_nodes(["constant_data", "links"])

    with pytest.warns(UserWarning, match="does not use the protein table"):
        result = mz.analyze(simulation.study, ranking, controls=False)
    assert "protein table" in result.attrs["notes"] and mz.papers.chu.panels(result) == []


def test_the_command_runs_the_searches_and_writes_the_network(simulation, tmp_path):
    arguments = ["fit", "--model=mbs", "--resamples=2", "--no-controls", f"--out={tmp_path / 'out'}"]
    for name in ("mrna", "mirna", "protein"):
        getattr(simulation.study, name).to_csv(tmp_path / f"{name}.csv")
        arguments.append(f"--{name}={tmp_path / name}.csv")
    (tmp_path / "factors.txt").write_text("gene1\ngene2\n")
    result = CliRunner().invoke(app, [*arguments, f"--protein-regulators={tmp_path / 'factors.txt'}"])
    assert result.exit_code == 0, result.output
    network = pd.read_csv(tmp_path / "out" / "network.csv")
    assert set(network.query("regulator_kind == 'protein'")["regulator"]) == {"gene1", "gene2"}
