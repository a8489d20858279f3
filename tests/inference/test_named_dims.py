"""Models written with `pymc.dims` are fitted like their plain equals."""

import warnings

import numpy as np
import pymc as pm
import pytest

import mirzoo as mz
from mirzoo.models.terms import expression, regulation
from tests.exact import inclusion, log_evidence
from tests.problems import FIXED, QUIET, SCORES, X, Y, probabilities, tiny_study

with warnings.catch_warnings(action="ignore"):  # that the module is experimental
    import pymc.dims as pmd


def test_a_whole_model_runs_on_the_sweep_and_matches_enumeration():
    with tiny_study(150).model() as model:
        x, y = expression()
        log_odds = pmd.Data("eta", -1.0) + pmd.as_xtensor(model["scores"][:, 0], dims=("edge",))
        active = pm.Bernoulli("active", logit_p=log_odds.values, dims="edge")
        effect = pmd.Exponential("effect", scale=0.4, dims="edge")
        slope = pmd.Deterministic("slope", -effect)
        mean, observed = (
            pmd.as_xtensor(each, dims=("gene", "sample")) for each in (regulation(active * slope.values, x), y)
        )
        pmd.Normal("mrna", mean, 0.5, observed=observed, dims=("gene", "sample"))
    fit = mz.fit(model, chains=2, tune=20, draws=100, **QUIET)
    evidence = log_evidence(X, Y, slab=lambda u, sd: -0.4 * np.log1p(-u), noise=lambda u, k: 0 * u + 0.5)
    assert fit.attrs["engine"] == "sweep"
    np.testing.assert_allclose(probabilities(fit), inclusion(evidence, SCORES - 1), atol=0.015)


def test_added_variables_and_potentials_count():
    with mz.models.stingo(tiny_study(), FIXED) as model:
        extra = pmd.Normal("extra", 0, 1, dims="sample")
        pmd.Potential("pull", 2 * extra)
        pmd.HalfNormal("spread", 1, dims="gene")
    fit = mz.fit(model, chains=2, tune=100, draws=300, **QUIET)
    assert fit["posterior"]["extra"].mean() == pytest.approx(2, abs=0.06)
    assert mz.draws(fit, "spread").mean() == pytest.approx((2 / np.pi) ** 0.5, abs=0.06)
    assert "Exponential(scale=c * noise)" in fit.attrs["priors"]


def test_a_transform_that_cannot_be_read_is_refused():
    with mz.models.stingo(tiny_study(), FIXED) as model:
        pmd.Normal("extra", 0, 1, dims="sample", transform=pmd.transforms.log_transform)
    with pytest.raises(mz.InputError, match=r"'extra' is a `pymc.dims` variable"):
        mz.fit(model, **QUIET)
