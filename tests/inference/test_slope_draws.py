from types import SimpleNamespace

import numpy as np
import pytest

from mirzoo.inference import accumulators as slope_draws
from mirzoo.inference.accumulators import Histograms, SlopeDraws, slope_columns


@pytest.mark.parametrize("n_draws", [20, 1000])
def test_histograms_give_the_pooled_quantiles_of_skewed_draws_on_any_scale(n_draws):
    rng = np.random.default_rng(0)
    draws = rng.gamma(2, size=(2, n_draws, 200)) * np.geomspace(1e-6, 1e6, 200)
    draws[1] += draws[0].std(axis=0)  # chains that disagree
    parts = [Histograms(), Histograms()]
    for part, chain in zip(parts, draws, strict=True):
        for values in chain:
            part.add(values)
    for share, found in zip((0.025, 0.975), Histograms.quantiles(parts, 0.025, 0.975), strict=True):
        assert np.abs((draws <= found).mean(axis=(0, 1)) - share).max() < 0.005 + 1 / n_draws


def test_an_interval_does_not_cross_the_bound_of_its_draws():
    part = Histograms()
    for values in np.random.default_rng(0).gamma(0.5, size=(500, 100)):
        part.add(values)
    assert Histograms.quantiles([part], 0.025)[0].min() > 0


def test_the_mirrored_score_is_that_of_the_opposite_data_under_the_same_prior(monkeypatch):
    # A prior of Normal(0.3, 1) and an estimate of 1 ± 1 give Normal(0.65, variance 0.5); -1 would give a mean of -0.35.
    graph = SimpleNamespace(n_edges=300, terms=lambda name: lambda point: [-((point[name] - 0.3) ** 2) / 2])
    monkeypatch.setattr(slope_draws, "_signed_effect", lambda graph: "effect")
    kept, effects = SlopeDraws(graph), np.random.default_rng(0).normal(0.65, 0.5**0.5, (200, 300))
    for effect in effects:
        kept.add(-effect, {"effect": effect})
    columns = slope_columns([kept], -effects.mean(axis=0), (effects**2).mean(axis=0), (effects < 0).mean(axis=0))
    assert columns["score"].mean() == pytest.approx(0.65 * 2**0.5, abs=0.02)
    assert columns["mirrored_score"].mean() == pytest.approx(-0.35 * 2**0.5, abs=0.02)
    assert columns["probability_negative"].mean() == pytest.approx(0.821, abs=0.01)
