"""The model of ordered stages as a user meets it. One form of model serves all, since preparing a form is slow."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.cli import app
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.provenance import record_of
from mirzoo.simulate.godsey import ORDER

SHORT = {"seed": 0, "chains": 1, "tune": 60, "draws": 300, "progress": False}
STUDY, TRUTH = mz.simulate_godsey(genes=150, mirnas=20, score_gain=1)
TRUTH = TRUTH.rename(columns={"effect": "true_effect", "trend": "true_trend"})
godsey = mz.papers.godsey


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    """Analysed in other units than were simulated, then saved and loaded."""
    path = tmp_path_factory.mktemp("godsey") / "fit.nc"
    study = STUDY.replace(mrna=7 + 3 * STUDY.mrna, mirna=5 + STUDY.mirna / 2)
    mz.save(mz.analyze(study, mz.models.godsey, order=ORDER, **SHORT), path)
    return mz.load(path)


@pytest.mark.slow
def test_recovers_effects_in_the_users_units(fit):
    pairs = TRUTH.merge(mz.edges(fit))
    assert fit.attrs["engine"] == "walk_gibbs"
    assert roc_auc_score(pairs["active"], pairs["score"]) > max(
        0.87, roc_auc_score(pairs["active"], -pairs["correlation"])
    )
    covered = (6 * pairs["true_effect"]).between(pairs["effect_low"], pairs["effect_high"])
    assert covered[pairs["active"]].mean() >= 0.9
    assert 0.88 <= covered.mean() < 0.995
    assert "probability" not in pairs and "mirrored_score" not in pairs
    assert (pairs["probability_negative"] > 0.975).eq(pairs["effect_high"] < 0).mean() > 0.98


def test_recovers_trends_and_score_weights(fit):
    mirnas = TRUTH.drop_duplicates("mirna").merge(godsey.trends(fit))
    assert (mirnas["true_trend"] / 2).between(mirnas["trend_low"], mirnas["trend_high"]).mean() >= 0.9
    assert (mirnas["trend_high"] - mirnas["trend_low"]).mean() < 1.5  # four steps with shifts of sd 0.5 give about 1.1
    weights = godsey.score_weights(fit).set_index("term")
    assert (weights.loc[["score of source1", "score of source2"], "weight_low"] > 0).all()


def test_calls_are_honest_and_say_what_they_assume(fit):
    calls = mz.edges(fit).query("q_value <= 0.1").merge(TRUTH)
    assert len(calls) > 50 and calls["active"].mean() > 0.87
    assert mz.control_table(fit).set_index("control")["runs"]["negated"] == 1
    assert len(mz.mirnas(fit)) == 20
    assert "IA > IIA > IIIA > IIIB, IA > PCL" in mz.summarize(fit) and "fixed at 0.25" in mz.summarize(fit)


def test_finds_nothing_without_effects():
    pairs = mz.edges(mz.fit(mz.models.godsey(mz.simulate_godsey(effects="none").study, order=ORDER), **SHORT))
    assert ((pairs["effect_low"] > 0) | (pairs["effect_high"] < 0)).mean() < 0.05


def test_the_variational_fit_is_a_ranking_that_shared_trends_do_not_fool():
    study = mz.simulate_godsey(genes=150, mirnas=20, effects="none", gene_trends=2).study
    found = mz.analyze(study, mz.models.godsey, order=ORDER, engine="variational", progress=False)
    pairs = mz.edges(found)
    assert found["variational"].attrs["converged"] and pairs["q_value"].min() > 0.1
    assert not {"effect_low", "probability", "probability_negative"} & set(pairs)
    assert list(godsey.trends(found)) == ["mirna", "direction", "trend", "score"]
    assert "uncalibrated" in godsey.panels(found)[0].caption


def test_the_papers_average_relative_ranks():
    ours = pd.Series([63, 229, 234, 273, 612])
    others = [341, 402, 819, 877, 893], [162, 195, 468, 568, 604], [311, 351, 846, 952]
    assert [round(godsey.average_relative_rank(ours, pd.Series(other)), 2) for other in others] == [0.41, 0.71, 0.35]


def test_the_papers_analyses(fit):
    real = TRUTH[TRUTH["active"]]
    ranks = godsey.relative_ranks(fit, real[["mirna", "gene"]])
    assert ranks["absolute correlation"] < ranks["negative correlation"] < 1

    pairs = mz.edges(fit)
    sets = {"best": pairs["gene"][:10], "unrelated": pairs["gene"].sample(10, random_state=0)}
    table = godsey.pathway_table({"fit": fit, "reversed": pairs[::-1]}, sets, top=20)
    assert list(table.index) == ["genes in the top 20", "best"]
    assert table["fit"].tolist() == [pairs["gene"][:20].nunique(), pairs["gene"][:10].nunique()]
    assert pd.isna(table["reversed"]["best"])

    [axes] = godsey.plot_top_network(fit).axes
    assert {text.get_text() for text in axes.texts} == {*pairs["mirna"][:10], *pairs["gene"][:10]}
    assert len(axes.lines) == 2 + len(pairs[:10][["mirna", "gene"]].merge(STUDY.predictions))
    assert len(godsey.panels(fit)) == 4
    assert godsey.panels(fit.drop_nodes("complete")) == []


@pytest.mark.slow
def test_the_command(tmp_path):
    study = mz.simulate_godsey(genes=30).study
    samples = study.samples.assign(other=study.samples["stage"].to_numpy()[::-1])
    for name, table in {"mrna": study.mrna, "mirna": study.mirna, "samples": samples}.items():
        table.to_csv(tmp_path / f"{name}.csv")
    study.predictions.to_csv(tmp_path / "predictions.csv", index=False)
    command = ["fit", "--model=godsey", f"--order={ORDER}", f"--out={tmp_path / 'out'}", "--no-controls"]
    command += [f"--{name}={tmp_path / name}.csv" for name in ("mrna", "mirna", "samples", "predictions")]
    command += ["--mrna-scale=log", "--mirna-scale=log", "--engine=variational", "--design=I-R", "--technical-sd=0.4"]
    refused = CliRunner().invoke(app, command)
    assert refused.exit_code == 2 and "--stage" in refused.output
    result = CliRunner().invoke(app, [*command, "--stage=stage"])
    assert result.exit_code == 0, result.output
    assert "Design I-R" in result.output and "fixed at 0.4" in result.output
    assert "Trends of miRNAs" in (tmp_path / "out" / "report.html").read_text()


def test_many_targets_cannot_outvote_a_mirna():
    model = mz.models.godsey(mz.simulate_godsey(genes=400, mirnas=1).study, order=ORDER)
    assert (model["gene_technical"].get_value(), model["mirna_technical"].get_value()) == (16, 64)
    assert "0.125 of a miRNA's sd" in record_of(model)["model_notes"]


def test_replicate_spots_enter_by_their_number_and_scatter():
    row = STUDY.mrna.iloc[:1]
    model = mz.models.godsey(STUDY, order=ORDER, mrna_spots=pd.concat([row - 1, row, row + 1]))
    assert list(model["gene_spots"].get_value()[:2]) == [3, 1]
    [scatter] = ModelGraph(model).values("gene_spot_scatter")({})
    assert scatter == pytest.approx(2 * 36 / row.var(axis=1).item())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "IO"}, "no design 'IO'"),
        ({"technical_sd": 1.5}, "between 0 and 1"),
        ({"technical_sd": np.nan}, "between 0 and 1"),
        ({"mrna_spots": STUDY.mrna}, "no replicates that differ"),
        ({"mirna_spots": STUDY.mirna.iloc[:, 1:]}, "lack the samples 'sample1'"),
        ({"mirna_spots": STUDY.mirna.mask(STUDY.mirna > 2)}, "not all numbers"),
    ],
    ids=["design", "large sd", "no sd", "single spots", "spots of fewer samples", "missing spots"],
)
def test_refuses_bad_options(options, message):
    with pytest.raises(mz.InputError, match=message):
        mz.models.godsey(STUDY, order=ORDER, **options)
