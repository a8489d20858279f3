import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit

import mirzoo as mz
from mirzoo.analysis.controls import ranking_engine
from mirzoo.errors import NothingLeftError
from mirzoo.results.calls import q_values


def gullible(study, two_sided=0):
    """A method that takes any negative correlation for repression."""
    pairs = study.pairs
    matrix = np.corrcoef(study.mrna.loc[pairs.genes], study.mirna.loc[pairs.mirnas])
    correlation = matrix[pairs.edge_gene, len(pairs.genes) + pairs.edge_mirna]
    score = 30 * ((np.abs(correlation) if two_sided else -correlation) - 0.3)
    names = {name: ("edge", column.to_numpy()) for name, column in pairs.names().items()}
    data = {"score": ("edge", score), "probability": ("edge", expit(score))}
    return xr.DataTree.from_dict({"edges": xr.Dataset(data, names, {"two_sided": two_sided})})


def test_the_negated_control_refutes_a_model_that_confounding_fools():
    study, truth = mz.simulate_study("confounded", genes=400)
    fit = mz.analyze(study, gullible, progress=False)
    table = mz.edges(fit).merge(truth, on=["mirna", "gene"])
    assert table.active[table.bayes_fdr <= 0.1].mean() < 0.5
    assert (table.q_value <= 0.1).sum() < 0.1 * (table.bayes_fdr <= 0.1).sum()
    assert "failed (miRNA values turned upside down" in mz.summarize(fit)


def test_a_controls_estimate_is_its_calls_over_the_real_ones():
    study = mz.simulate_study("confounded", 20, 100, 5).study
    real = np.sort(gullible(study)["edges"]["score"].to_numpy())[::-1]
    negated = gullible(study.replace(mirna=-study.mirna))["edges"]["score"].to_numpy()
    expected = [(negated >= score).sum() / (rank + 1) for rank, score in enumerate(real)]
    np.testing.assert_allclose(mz.controls(gullible, study)["fdr"].sel(estimate="negated"), expected)


def test_shuffles_refute_chance_where_negation_does_not_apply():
    study = mz.simulate_study("clean", 6, 400).study
    fit = mz.analyze(study, lambda study: gullible(study, two_sided=1), shuffles=9, progress=False)
    assert not (mz.edges(fit).q_value <= 0.1).any()
    for words in ("does not apply: this model's effects may have either sign", "shuffled samples do not rule out"):
        assert words in mz.summarize(fit)


@pytest.mark.parametrize(("arguments", "why"), [({"mirnas": 1}, "only one miRNA"), ({"predictions": False}, "no pred")])
def test_a_decoy_that_does_not_apply_says_why(arguments, why):
    table = mz.control_table(mz.controls(gullible, mz.simulate_study("clean", 10, 50, **arguments).study))
    assert why in table.set_index("control").note["decoy"]


def test_controls_depend_on_the_seed_and_not_on_the_cores():
    study = mz.simulate_study("clean", 20, 100, 4).study
    one, two, other = (
        mz.controls(mz.models.robust, study, shuffles=3, seed=seed, cores=cores)
        for seed, cores in [(0, 1), (0, 2), (1, 1)]
    )
    xr.testing.assert_identical(one, two)
    assert not one.equals(other)


@pytest.mark.slow
def test_a_sampled_model_gets_one_shuffle_and_the_same_tables():
    study = mz.simulate_study("clean", 40, 300, 4).study
    fit = mz.analyze(study, mz.models.stingo, draws=50, tune=50, chains=2, progress=False)
    assert mz.control_table(fit).runs.tolist() == [1, 1, 1, 1]
    assert (mz.edges(fit).q_value <= 0.1).any()
    assert mz.mirnas(fit).candidates.sum() == len(study.pairs)
    assert mz.groups(fit).empty


def test_mistakes_are_explained():
    study = mz.simulate_study("clean", 10, 50, 3).study
    with pytest.raises(mz.InputError, match="must be a function of the study"):
        mz.controls(mz.models.robust(study), study)
    with pytest.raises(mz.InputError, match="'gullible' cannot be called"):
        mz.analyze(study, gullible, covariates="batch")
    with pytest.raises(mz.InputError, match="from 1 to 10,000"):
        mz.controls(gullible, study, shuffles=0)
    fit = gullible(study)
    fit["controls"] = mz.controls(gullible, study.subset(mirnas=["miR-1"]))
    with pytest.raises(mz.InputError, match="The controls were run on"):
        mz.edges(fit)


@given(arrays(float, (2, 12), elements=st.floats(0, 3)))
def test_a_q_value_is_the_best_that_any_list_with_the_row_achieves(estimates):
    expected = [min(1, estimates.max(axis=0)[row:].min()) for row in range(12)]
    assert q_values(*estimates).tolist() == expected


def test_a_sampler_that_replaces_a_presets_engine_also_runs_the_controls():
    study, sampled = mz.simulate_genmir(10, 3).study, xr.DataTree(xr.Dataset(attrs={"engine": "gibbs"}))
    assert ranking_engine(mz.models.genmir(study, preset="paper"), sampled) == "gibbs"
    assert ranking_engine(mz.models.genmir(study), sampled) is None


def test_three_against_three_does_not_fool_stingo():
    study, truth = mz.simulate_experiment("two groups", samples=6, genes=150, mirnas=8, seed=2)
    fit = mz.analyze(study, mz.models.stingo, chains=1, tune=100, draws=200, cores=1, progress=False)

    def is_too_false():
        real = mz.edges(fit).query("q_value <= 0.1").merge(truth, on=["mirna", "gene"])["active"]
        return (~real).sum() > 0.15 * len(real)

    assert not is_too_false()
    fit["controls"] = fit["controls"].to_dataset().drop_sel(estimate="mirrored")
    assert is_too_false()


def test_a_control_with_nothing_left_to_fit_is_not_passed():
    def filtering(study):
        if study.is_control:
            raise NothingLeftError("No pair is left.")
        return gullible(study)

    with pytest.warns(UserWarning, match="no q-values"):
        fit = mz.analyze(mz.simulate_study("clean", 20, 50, 4).study, filtering, cores=1, progress=False)
    assert mz.diagnose(fit).controls_passed is None and "q_value" not in mz.edges(fit)
    assert "filter leaves no pair" in mz.summarize(fit)


def test_a_control_that_a_filter_thinned_is_counted_as_a_share_of_its_pairs():
    def thinning(study):
        return gullible(study).isel(edge=slice(None, None, 4 if study.is_control else 1))

    study = mz.simulate_study("clean", 20, 50, 4).study
    assert mz.controls(thinning, study, cores=1)["fdr"].sel(estimate="negated")[-1] > 0.9


def test_a_method_of_your_own_gets_a_verdict():
    study = mz.simulate_study("confounded", genes=400).study
    assert mz.diagnose(gullible(study)).converged
    verdict = mz.diagnose(mz.analyze(study, gullible, progress=False))
    assert verdict.controls_passed is False and "a method of your own" in verdict.headline
