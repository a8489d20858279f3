"""Regulation that differs between conditions, against enumeration."""

from itertools import product

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import special, stats

import mirzoo as mz
from mirzoo.models.terms import expression, regulation
from tests.executors import Packing
from tests.problems import QUIET, SCORES, X, Y, tiny_study

IN_CONDITION = np.eye(2)[:, np.arange(8) % 2]
LOG_ODDS = np.array([-1.0, 0.0])[:, None, None] + SCORES
MEAN, SD, NOISE = -0.3, 0.2, 0.3


def by_condition(slope_dims, copies=100):
    with tiny_study(copies).model() as model:
        model.add_coord("condition", ["control", "treated"])
        x, y = expression()
        log_odds = pm.Normal("eta", [-1, 0], 1e-3, dims="condition")[:, None] + model["scores"][:, 0]
        active = pm.Bernoulli("active", logit_p=log_odds, dims=("condition", "edge"))
        slopes = active * pm.Normal("slope", MEAN, SD, dims=slope_dims)
        mean = sum(regulation(slopes[c], x * IN_CONDITION[c]) for c in range(2))
        pm.Normal("mrna", mean, NOISE, observed=y, dims=("gene", "sample"))
    return model


def exact(shared):
    """Each gene's probability of each pattern, the patterns, and the slopes' means given each."""
    patterns = np.array(list(product([0, 1], repeat=6))).reshape(-1, 2, 3)
    log_weights, means = np.einsum("cgm,pcm->gp", LOG_ODDS, patterns), []
    for column, pattern in enumerate(patterns):
        rows = pattern[:, :, None] * X * IN_CONDITION[:, None]
        rows = rows.sum(axis=0) if shared else rows.reshape(6, 8)
        centre, covariance = MEAN * rows.sum(axis=0), NOISE**2 * np.eye(8) + SD**2 * rows.T @ rows
        log_weights[:, column] += stats.multivariate_normal.logpdf(Y, centre, covariance)
        means.append(MEAN + SD**2 * (Y - centre) @ np.linalg.solve(covariance, rows.T))
    return special.softmax(log_weights, axis=1), patterns, np.array(means)


@pytest.mark.slow
@pytest.mark.parametrize("shared", [True, False], ids=["one slope", "a slope for each condition"])
def test_each_condition_matches_enumeration(shared):
    model = by_condition("edge" if shared else ("condition", "edge"))
    fit = mz.fit(model, chains=1, tune=60, draws=400, keep=10, **QUIET)
    assert fit.attrs["engine"] == "add_delete_swap"
    found = fit["edges"].to_dataset().drop_vars("chain_probability").to_dataframe()
    found = found.select_dtypes("number").groupby(np.arange(len(found)) % 12).mean()

    weights, patterns, means = exact(shared)
    expected = {"probability": patterns.max(axis=1), "probability_differs": np.ptp(patterns, axis=1)}
    expected |= {"probability_in_control": patterns[:, 0], "probability_in_treated": patterns[:, 1]}
    for column, values in expected.items():
        np.testing.assert_allclose(found[column], (weights @ values).ravel(), atol=0.02, err_msg=column)
    np.testing.assert_allclose(found["prior_probability"], 1 - special.expit(-LOG_ODDS).prod(axis=0).ravel(), atol=1e-3)
    if not shared:
        effect = np.einsum("gp,pm,pgm->gm", weights, patterns[:, 1], means[..., 3:]) / (weights @ patterns[:, 1])
        np.testing.assert_allclose(found["effect_in_treated"], effect.ravel(), atol=0.02)

    assert "probability_in_treated" in mz.edges(fit)
    assert set(mz.to_arviz(fit)["posterior"]["pair_effect"].dims) == {"chain", "draw", "condition", "pair"}


def test_the_rest_of_the_flow_takes_such_a_model(tmp_path):
    model, options = by_condition(("condition", "edge"), 2), {"chains": 2, "tune": 5, "draws": 12, **QUIET}
    fit = mz.fit(model, **options)
    xr.testing.assert_identical(mz.fit(model, executor=Packing(), **options), fit)
    mz.report(fit, tmp_path / "report.html")
    assert len(mz.plot_prior_predictive(mz.prior_predictive(model, 5)).axes) == 3
    with pytest.raises(mz.UnsupportedModelError, match="the indicators differ by 'condition'"):
        mz.fit(model, engine="sweep")
