"""Models and data on which a sampler can go wrong without any sign."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import mirzoo as mz
from benchmarks.edits import INDICATOR, LIKELIHOOD, edited
from tests.exact import PATTERNS, inclusion, log_evidence
from tests.problems import FIXED, QUIET, SCORES, X, Y, probabilities, tiny_study

SHORT = {"chains": 2, "tune": 150, "draws": 300, **QUIET}
SLOPE = 'slope = pm.Deterministic("slope", -effect, dims="edge")'
EFFECT = 'effect = prior("effect", effect, "fall of the gene per unit of the miRNA", dims="edge", support="positive")'
LOG_ODDS = -1 + SCORES


def strong_study(slope, duplicate=False, samples=200):
    """Twenty copies of one gene that the first of two miRNAs represses."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, samples))
    x[1] = x[0] if duplicate else x[1]
    y = np.tile(slope * x[0] + rng.normal(0, 0.5, samples), (20, 1))
    return mz.Study(pd.DataFrame(y).rename(index="g{}".format), pd.DataFrame(x, ["first", "second"]))


def of_first(fit, column):
    return fit["edges"][column].to_numpy()[::2]


def test_an_effect_beyond_the_end_of_a_bounded_slab_is_found():
    priors = {"effect": mz.Prior("Uniform", lower=0, upper=1)}
    fit = mz.fit(mz.models.stingo(strong_study(-2), priors), **SHORT)
    assert fit.attrs["engine"] == "sweep"
    assert of_first(fit, "probability").min() > 0.999
    np.testing.assert_allclose(of_first(fit, "effect"), -0.993, atol=0.005)


@pytest.mark.slow
def test_a_slab_with_most_of_its_mass_at_zero():
    exact = inclusion(log_evidence(X, Y, slab=lambda u, sd: stats.gamma.ppf(u, 0.1, scale=10)), LOG_ODDS)
    model = mz.models.stingo(tiny_study(150), FIXED | {"effect": mz.Prior("Gamma", alpha=0.1, beta=0.1)})
    for engine in ("sweep", "add_delete_swap"):
        np.testing.assert_allclose(probabilities(mz.fit(model, engine=engine, **SHORT)), exact, atol=0.02)


def test_identical_mirnas_share_a_strong_effect():
    priors = {"eta": -1, "noise": 0.5, "effect": mz.Prior("Exponential", scale=1)}
    fit = mz.fit(mz.models.stingo(strong_study(-2, duplicate=True, samples=500), priors), **SHORT)
    # The sum of two exponential effects has density b × exp(-b) at b, against exp(-b) for one.
    both = np.exp(-1) * 2
    np.testing.assert_allclose(of_first(fit, "probability"), (1 + both) / (2 + both), atol=0.08)


@pytest.mark.parametrize(("cap", "slope"), [(2, -3), (1e6, -2e6)])
def test_a_cap_far_from_the_priors_centre_is_not_ignored(cap, slope):
    capped = edited({SLOPE: [f'slope = pm.Deterministic("slope", -pm.math.minimum(effect, {cap}), dims="edge")']})
    fit = mz.fit(capped(strong_study(slope)), **SHORT | {"draws": 20})
    assert fit.attrs["engine"] == "add_delete_swap"
    assert np.nanmin(of_first(fit, "effect")) >= -cap * (1 + 1e-9)


@pytest.mark.parametrize("engine", ["sweep", "add_delete_swap"])
def test_an_impossible_edge_stays_off_whatever_the_data_say(engine):
    forbidden = edited({INDICATOR: ['active = pm.Bernoulli("active", 0.1 * model["edge_mirna"], dims="edge")']})
    fit = mz.fit(forbidden(strong_study(-30), {"noise": 0.5}), engine=engine, **SHORT | {"draws": 20})
    assert (of_first(fit, "probability") == 0).all()


def test_a_hard_constraint_finds_a_start():
    limit = 'pm.Potential("limit", pm.math.switch(count_per_gene(active) > 1, -np.inf, 0), dims="gene")'
    fit = mz.fit(edited({INDICATOR: [INDICATOR, limit]})(tiny_study(150), FIXED), **SHORT)
    evidence = np.where(PATTERNS.sum(axis=1) > 1, -np.inf, log_evidence(X, Y))
    np.testing.assert_allclose(probabilities(fit), inclusion(evidence, LOG_ODDS), atol=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    "slab",
    [
        'pm.Normal("size", 0, 0.5, dims="edge", transform=pm.distributions.transforms.log, initval=np.ones(1800))',
        'pm.CustomDist("size", logp=lambda v: -2 * v**2, default_transform=pm.distributions.transforms.log, '
        'dims="edge", initval=np.ones(1800))',
    ],
)
def test_slabs_that_cannot_be_drawn_from(slab):
    fit = mz.fit(edited({EFFECT: [f"effect = {slab}"]})(tiny_study(150), FIXED), **SHORT)
    exact = inclusion(log_evidence(X, Y, slab=lambda u, sd: stats.halfnorm.ppf(u, scale=0.5)), LOG_ODDS)
    np.testing.assert_allclose(probabilities(fit), exact, atol=0.02)


def test_a_variable_whose_centre_is_its_bound_moves():
    with mz.models.stingo(tiny_study(), FIXED) as model:
        pm.Truncated("spare", pm.Logistic.dist(0, 1), lower=0)
    assert mz.fit(model, **SHORT)["posterior"]["spare"].mean() == pytest.approx(2 * np.log(2), abs=0.25)


def test_chains_in_different_modes_of_a_per_edge_variable_do_not_pass():
    with tiny_study(4).model() as model:
        pm.NormalMixture("slope", w=[0.5, 0.5], mu=[0, -1], sigma=0.02, dims="edge")
    assert "disagree on slope[" in repr(mz.diagnose(mz.fit(model, **SHORT | {"draws": 100})))


@pytest.mark.slow
def test_a_slope_per_mirna_reaches_the_table():
    shared = edited({SLOPE: ['slope = pm.Normal("slope", -0.3, 0.2, dims="mirna")[model["edge_mirna"]]']})
    fit = mz.fit(shared(tiny_study(), FIXED), **SHORT)
    means = fit["posterior"]["slope"].mean(("chain", "draw"))
    np.testing.assert_allclose(fit["edges"]["effect"][:3], means, atol=0.1)


def test_log_likelihood_of_a_multivariate_likelihood_is_per_gene():
    joint = edited({LIKELIHOOD: ['pm.MvNormal("mrna", mean, np.eye(8) / 4, observed=y, dims=("gene", "sample"))']})
    model = joint(tiny_study(2), FIXED)
    fit = mz.fit(model, chains=1, tune=5, draws=5, **QUIET)
    mean = -(fit["complete"]["active"] * fit["complete"]["effect"]).to_numpy().reshape(1, 5, 8, 3) @ X
    pointwise = mz.log_likelihood(model, fit)["log_likelihood"]["mrna"]
    assert pointwise.dims == ("chain", "draw", "gene")
    np.testing.assert_allclose(pointwise, stats.norm.logpdf(np.tile(Y, (2, 1)), mean, 0.5).sum(axis=-1), atol=1e-3)


def test_with_many_samples_a_short_warm_up_finds_the_noise():
    """It starts at its prior's centre, 0.2, which is over a hundred posterior sds below the truth."""
    study = mz.simulate_study("clean", samples=3000, genes=10, mirnas=4).study
    fit = mz.fit(mz.models.stingo(study), seed=0, tune=15, draws=10, chains=2, progress=False)
    np.testing.assert_allclose(mz.draws(fit, "noise"), 1, atol=0.08)
