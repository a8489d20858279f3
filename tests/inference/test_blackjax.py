"""blackjax on users' own models, against closed forms. `test_summing_out.py` has it on summed-out indicators."""

import numpy as np
import pymc as pm
import pytest

import mirzoo as mz
from tests.problems import QUIET, Y, tiny_study

COVARIANCE = np.array([[1.0, 0.6], [0.6, 2.0]])


@pytest.mark.slow
def test_a_model_of_genes_with_multivariate_and_custom_terms(caplog):
    with tiny_study().gene_model() as model:
        level = pm.CustomDist("level", 0.5, logp=lambda value, mu: -((value - mu) ** 2) / 2, dims="gene")
        pm.Potential("shrink", -3 * (level**2).sum() / 2)
        pm.Normal("mrna", level[:, None], 2, observed=model["mrna_expression"] + 1, dims=("gene", "sample"))
        pm.MvNormal("pair", np.zeros(2), COVARIANCE)
        pm.LKJCorr("correlation", n=3, eta=2)
        pm.Dirichlet("shares", np.array([2.0, 3.0, 5.0]))
    fit = mz.fit(model, engine="blackjax", chains=2, draws=700, **QUIET)
    posterior = fit["posterior"]

    np.testing.assert_allclose(posterior["level"].mean(("chain", "draw")), (0.5 + (Y + 1).sum(1) / 4) / 6, atol=0.04)
    np.testing.assert_allclose(posterior["level"].std(("chain", "draw")), 6**-0.5, atol=0.04)
    np.testing.assert_allclose(np.cov(posterior["pair"].to_numpy().reshape(-1, 2).T), COVARIANCE, atol=0.25)
    np.testing.assert_allclose(posterior["shares"].mean(("chain", "draw")), [0.2, 0.3, 0.5], atol=0.015)
    assert posterior["correlation"][..., 1, 0].std() == pytest.approx(6**-0.5, abs=0.03)  # Beta(2.5, 2.5) on (-1, 1)
    assert set(fit["sample_stats"]) == {"diverging", "energy", "n_steps", "step_size", "nuts_acceptance"}
    assert mz.diagnose(fit).converged
    assert "NumPy" not in caplog.text


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:SplineWrapper should implement")
def test_a_function_that_jax_lacks_and_scales_that_must_be_learned(caplog, monkeypatch):
    monkeypatch.setattr("mirzoo.inference.engines.laplace._MOST_DIMENSIONS", 0)  # as for a model of many dimensions
    scales = np.array([0.05, 0.2, 1, 5])
    with tiny_study().gene_model() as model:
        pm.Normal("level", 0, scales, dims="gene")
        pm.Interpolated("tent", np.array([0.0, 1.0, 4.0]), np.array([0.0, 1.0, 0.0]))
    fit = mz.fit(model, engine="blackjax", chains=2, cores=2, tune=200, draws=400, **QUIET)

    assert fit["posterior"]["tent"].mean() == pytest.approx(5 / 3, abs=0.1)
    np.testing.assert_allclose(fit["posterior"]["level"].std(("chain", "draw")), scales, rtol=0.15)
    assert fit["sample_stats"]["n_steps"].mean() < 15, "without a learned metric it takes about a hundred"
    assert "evaluates this model with NumPy" in caplog.text
