import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from mirzoo.inference.kernels import sweep
from mirzoo.inference.kernels.hamiltonian import Hamiltonian
from mirzoo.inference.running import BatchMeans, Thinned


@settings(derandomize=True, deadline=None)
@given(st.floats(-200, 30))
def test_tail_ratio_is_accurate_in_both_tails(t):
    assert sweep._tail_ratio(t) == pytest.approx(np.sqrt(np.pi / 2) * special.erfcx(-t / np.sqrt(2)), rel=1e-9)


@pytest.mark.parametrize("t", [-40.0, -2.0, -0.2, 3.0])
def test_positive_normal_draws(t):
    rng = np.random.default_rng(0)
    draws = [sweep._positive_normal(t, rng) for _ in range(3000)]
    assert stats.kstest(draws, stats.truncnorm(-t, np.inf, loc=t).cdf).pvalue > 0.001


@pytest.mark.parametrize("n_groups", [1, 3])
def test_hamiltonian_tunes_itself_from_far_away(n_groups):
    sd, rng = np.array([0.001, 0.1, 5.0]), np.random.default_rng(0)
    group = np.arange(3) % n_groups
    kernel, position, draws = Hamiltonian(group, n_groups, tune=200), np.full(3, 20.0), []
    for _ in range(2200):
        position = kernel.move(position, lambda x: (np.bincount(group, -((x / sd) ** 2) / 2), -x / sd**2), rng)
        draws.append(position / sd)
    np.testing.assert_allclose(np.mean(draws[200:], axis=0), 0, atol=0.1)
    np.testing.assert_allclose(np.std(draws[200:], axis=0), 1, atol=0.1)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 400))
def test_running_summaries_stay_small_and_even(length):
    batches, thinned = BatchMeans(1), Thinned(["x"], 5)
    for step in range(length):
        batches.add(np.array([step]))
        thinned.add({"x": np.array(float(step))})
    means, kept = np.ravel(batches.means()), [float(point["x"]) for point in thinned.points]

    assert len(means) < 16
    np.testing.assert_allclose(means, np.arange(len(means) * batches.length).reshape(len(means), -1).mean(axis=1))
    assert min(length, 5) <= len(kept) < 10
    assert len(set(np.diff(kept))) <= 1
    assert kept[-1] >= 0.8 * (length - 1)
