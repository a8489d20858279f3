import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mirzoo as mz
from tests.problems import QUIET, tiny_study

SHORT = {"draws": 200, "tune": 100, "chains": 2, **QUIET}


def calls(fit, truth):
    table = mz.edges(fit).merge(truth, on=["mirna", "gene"], suffixes=("", "_true"))
    return table, table[table["bayes_fdr"] <= 0.1]


@pytest.mark.slow
def test_recovers_its_own_simulation():
    study, truth = mz.simulate_stingo(genes=1000, mirnas=10, samples=40, tau=(2, 0.5))
    priors = {"eta": mz.Prior("Normal", mu=-2, sigma=2), "c": mz.Prior("LogNormal", mu=0, sigma=1)}
    fit = mz.fit(mz.models.stingo(study, priors), **SHORT)
    table, called = calls(fit, truth)

    for name, value in {"eta": -3, "tau": [2, 0.5], "c": 0.7}.items():
        draws = fit["posterior"][name]
        assert (abs(draws.mean(("chain", "draw")) - value) < 3 * draws.std(("chain", "draw"))).all(), name
    assert roc_auc_score(table["active"], table["score"]) > 0.85
    assert 1 - called["active"].mean() == pytest.approx(0.1, abs=0.04)
    real = called[called["active"]]
    assert real["effect_true"].between(real["effect_low"], real["effect_high"]).mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("adjustment", [{"covariates": "batch"}, {"factors": 1}])
def test_adjustment_removes_calls_made_by_a_batch(adjustment):
    study, truth = mz.simulate_stingo(genes=400, mirnas=6, samples=30, eta=-2, tau=(1,))
    batch, rng = np.arange(30) % 2, np.random.default_rng(0)
    study = study.replace(
        mrna=study.mrna + np.outer(rng.normal(0, 1.5, 400), batch),
        mirna=study.mirna + np.outer(rng.normal(0, 1.5, 6), batch),
        samples=pd.DataFrame({"batch": np.where(batch, "a", "b")}, study.mrna.columns),
    )
    _, naive = calls(mz.fit(mz.models.stingo(study, {"eta": -2}), **SHORT), truth)
    _, adjusted = calls(mz.fit(mz.models.stingo(study, {"eta": -2}, **adjustment), **SHORT), truth)

    assert naive["active"].mean() < 0.5
    assert adjusted["active"].mean() > 0.82
    assert len(adjusted) > 100


def test_candidates_are_the_predicted_pairs_or_all():
    study = tiny_study()
    study = study.replace(predictions=study.predictions[study.predictions["score"] > 0.3])
    assert len(mz.models.stingo(study).coords["edge"]) == 8
    assert len(mz.models.stingo(study, candidates="all").coords["edge"]) == 12


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sweep", "add_delete_swap"])
def test_one_pair_and_no_predictions(engine):
    study = tiny_study().replace(predictions=None).subset(genes=["g1"], mirnas=["m2"])
    table = mz.edges(mz.fit(mz.models.stingo(study), engine=engine, **SHORT))
    assert table[["mirna", "gene"]].values.tolist() == [["m2", "g1"]]
    assert table["prior_probability"][0] == pytest.approx(0.0474, abs=1e-4)
    assert table["log_bayes_factor"][0] > 0


def test_standardizing_makes_units_irrelevant():
    study = tiny_study()
    rescaled = study.replace(mrna=study.mrna * 3 + 7, mirna=study.mirna / 2)
    first, second = (
        mz.fit(mz.models.stingo(s, {"tau": 1}, preprocess="standardize"), **SHORT) for s in (study, rescaled)
    )
    np.testing.assert_allclose(first["edges"]["probability"], second["edges"]["probability"], atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"factors": 7}, {"factors": "auto"}, {"preprocess": "scale"}, {"time": "day"}, {"preset": "x"}]
)
def test_bad_options(options):
    with pytest.raises(mz.InputError, match=next(iter(options))):
        mz.models.stingo(tiny_study(), **options)


@pytest.mark.slow
def test_recovers_changes_with_time():
    study, truth = mz.simulate_stingo(genes=500, mirnas=4, samples=90, eta=-1, tau=(1,), eta_b=0.2, zeta=2)
    priors = {"eta": -1, "tau": 1, "eta_b": mz.Prior("Beta", alpha=1, beta=1), "zeta": mz.Prior("LogNormal", sigma=1)}
    fit = mz.fit(mz.models.stingo(study, priors, time="time"), draws=200, tune=100, chains=1, **QUIET)
    table, called = calls(fit, truth)

    assert fit.attrs["engine"] == "sweep"
    for name, value in {"eta_b": 0.2, "zeta": 2}.items():
        assert abs(fit["posterior"][name].mean() - value) < 3 * fit["posterior"][name].std(), name
    assert 1 - called["active"].mean() == pytest.approx(0.1, abs=0.04)
    changed = table["effect_at_2_true"] != table["effect_true"]
    assert changed[table["change_probability_at_2"] > 0.8].mean() > 0.9
    sure = (fit["edges"]["probability"] > 0.9).to_numpy() & truth["active"]
    low, high = (fit["later"][f"effect_{end}"].sel(later="2").to_numpy() for end in ("low", "high"))
    assert truth["effect_at_2"].between(low, high)[sure].mean() == pytest.approx(0.95, abs=0.03)


def test_the_preset_pairs_every_mirna_with_every_predicted_gene():
    study = tiny_study()
    study = study.replace(predictions=study.predictions.query("gene != 'g1' and mirna != 'm0'"))
    model = mz.models.stingo(study, time="time", preset="paper")
    assert (model.coords["gene"], model.coords["mirna"]) == (("g0", "g2", "g3"), ("m0", "m1", "m2"))
    assert len(model.coords["edge"]) == 9
    assert not model["later_centring"].get_value()


def test_too_many_times_are_refused():
    study = mz.simulate_stingo(genes=2, mirnas=2, samples=30).study
    with pytest.raises(mz.InputError, match="30 different times"):
        mz.models.stingo(study.replace(samples=study.samples.assign(age=range(30))), time="age")


def test_a_transfection_is_left_to_the_default_model():
    with pytest.raises(mz.InputError, match=r"perturbed miRNA.*robust"):
        mz.models.stingo(mz.simulate_experiment("transfection", genes=200).study)
