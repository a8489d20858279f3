"""The edge table of a model without indicators."""

from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import mirzoo as mz
from mirzoo.inference import accumulators
from mirzoo.inference.accumulators import MirroredSlopes, slope_scores
from tests.problems import QUIET, tiny_study

SCALES = np.geomspace(1e-6, 1e6, 120)


def edges(slope, **options):
    with tiny_study(10).model() as model:
        pm.Deterministic("slope", SCALES * slope(), dims="edge")
    return mz.fit(model, chains=2, tune=100, draws=400, **options, **QUIET)["edges"].to_dataset()


def test_intervals_are_the_quantiles_of_skewed_draws_on_any_scale():
    found, exact = edges(lambda: pm.Gamma("size", 3, 1, dims="edge") - 2), stats.gamma(3, loc=-2)
    assert exact.cdf(found["effect_low"] / SCALES).mean() == pytest.approx(0.025, abs=0.005)
    assert exact.cdf(found["effect_high"] / SCALES).mean() == pytest.approx(0.975, abs=0.005)
    assert found["probability_negative"].mean() == pytest.approx(exact.cdf(0), abs=0.01)


@pytest.mark.parametrize("keep", [None, 5])
def test_an_interval_does_not_cross_the_bound_of_its_draws_however_few_are_kept(keep):
    found = edges(lambda: -pm.Gamma("size", 2, 1, dims="edge"), keep=keep)
    assert found["effect_high"].max() < 0
    covered = stats.gamma.cdf(-found["effect_low"] / SCALES, 2) - stats.gamma.cdf(-found["effect_high"] / SCALES, 2)
    assert covered.mean() == pytest.approx(0.95, abs=0.01)


def test_the_mirrored_score_is_that_of_the_opposite_data_under_the_same_prior(monkeypatch):
    # A prior of Normal(0.3, 1) and an estimate of 1 ± 1 give Normal(0.65, variance 0.5); -1 would give a mean of -0.35.
    graph = SimpleNamespace(n_edges=300, terms=lambda name: lambda point: [-((point[name] - 0.3) ** 2) / 2])
    monkeypatch.setattr(accumulators, "_signed_effect", lambda graph: "effect")
    kept, effects = MirroredSlopes(graph), np.random.default_rng(0).normal(0.65, 0.5**0.5, (200, 300))
    for effect in effects:
        kept.add(-effect, {"effect": effect})
    columns = slope_scores([kept], -effects.mean(axis=0), (effects**2).mean(axis=0))
    assert columns["score"].mean() == pytest.approx(0.65 * 2**0.5, abs=0.02)
    assert columns["mirrored_score"].mean() == pytest.approx(-0.35 * 2**0.5, abs=0.02)
