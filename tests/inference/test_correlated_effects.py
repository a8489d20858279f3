"""Two correlated miRNAs that both repress a gene: their effects lie on a narrow ridge."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import mirzoo as mz
from benchmarks.edits import SLAB, edited
from tests.problems import QUIET

RNG, SD, GENES = np.random.default_rng(0), 0.2, 20
X = RNG.normal(size=(2, 300))
X[1] = 0.995 * X[0] + 0.1 * X[1]
X -= X.mean(axis=1, keepdims=True)
Y = SD * RNG.normal(size=300) - [0.9, 0.7] @ X
STUDY = mz.Study(pd.DataFrame(np.tile(Y, (GENES, 1))).rename(index="g{}".format), pd.DataFrame(X, ["a", "b"]))


def exact(slab):
    """The two effects' means and sds, on a grid along and across the ridge. Both edges are certain."""
    along, across = (each.ravel() for each in np.meshgrid(np.linspace(-0.75, 0.75, 601), np.linspace(0.76, 0.84, 161)))
    effects = np.array([across + along, across - along])
    squares = 2 * (X @ Y) @ effects + np.sum(effects * (X @ X.T @ effects), axis=0)
    weights = special.softmax(slab.logpdf(effects).sum(axis=0) - squares / (2 * SD**2))
    return effects @ weights, np.sqrt(effects**2 @ weights - (effects @ weights) ** 2)


@pytest.mark.parametrize(
    ("prior", "slab"),
    [
        ('"Exponential", scale=0.3', stats.expon(scale=0.3)),
        ('"LogNormal", mu=-1, sigma=0.3', stats.lognorm(0.3, scale=np.exp(-1))),
        ('"Normal", mu=0, sigma=0.3', stats.norm(0, 0.3)),
    ],
    ids=["exponential", "log-normal", "normal"],
)
def test_the_sweep_mixes_along_the_ridge_and_matches_quadrature(prior, slab):
    model = edited({SLAB: [f"effect = Prior({prior})"]})(STUDY, {"eta": 30, "noise": SD})
    fit = mz.fit(model, chains=2, tune=50, draws=250, **QUIET)
    assert fit.attrs["engine"] == "sweep" and mz.diagnose(fit)
    draws = fit["complete"]["effect"].to_numpy().astype(float)
    assert az.ess(draws, chain_axis=0, draw_axis=1).min() > 80
    mean, sd = exact(slab)
    np.testing.assert_allclose(draws.reshape(-1, 2).mean(axis=0), mean, atol=0.005)
    np.testing.assert_allclose(draws.reshape(-1, 2).std(axis=0), sd, rtol=0.04)


def test_more_correlated_regulators_than_move_together_match_the_normal_posterior():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(30, 200)) + 2 * rng.normal(size=200)
    x -= x.mean(axis=1, keepdims=True)
    y = rng.normal(size=200) - np.full(30, 0.3) @ x
    study = mz.Study(
        pd.DataFrame(np.tile(y, (GENES, 1))).rename(index="g{}".format), pd.DataFrame(x).rename(index="m{}".format)
    )
    model = edited({SLAB: ['effect = Prior("Normal", mu=0, sigma=1)']})(study, {"eta": 30, "noise": 1})
    fit = mz.fit(model, chains=1, tune=50, draws=250, **QUIET)
    rows = x[[int(name[1:]) for name in fit["edges"]["mirna"].values[:30]]]
    draws, covariance = fit["complete"]["effect"].to_numpy().reshape(-1, 30), np.linalg.inv(rows @ rows.T + np.eye(30))
    np.testing.assert_allclose(draws.mean(axis=0), -covariance @ rows @ y, atol=0.01)
    np.testing.assert_allclose(draws.std(axis=0), np.diag(covariance) ** 0.5, rtol=0.07)


@pytest.mark.parametrize("keep", [None, 1])
def test_effects_that_have_not_mixed_fail_the_verdict_and_keep_the_run_going(keep):
    model = mz.models.stingo(STUDY, {"eta": 30, "noise": SD, "effect": mz.Prior("Exponential", scale=0.3)})
    fit = mz.fit(model, engine="add_delete_swap", chains=2, tune=100, max_draws=100, keep=keep, **QUIET)
    assert fit.attrs["stopped"] == "limit" and fit["complete"].sizes["draw"] == (keep or 100)
    [problem] = mz.diagnose(fit).problems
    assert problem.finding.startswith(("The chains disagree on effect[a → g", "The chains disagree on effect[b → g"))
    assert mz.plot_traces(fit).axes[0].get_title().startswith("effect[")
