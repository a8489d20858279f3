import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.interpolate import make_smoothing_spline

from mirzoo.data.splines import Splines, smooth
from mirzoo.errors import InputError

HOURS = np.array([4, 8, 16, 24, 32, 72, 120.0])
CURVE = np.array([-0.1, -0.3, -0.6, -0.8, -0.7, -1.2, -0.6])


@pytest.mark.parametrize(("positions", "penalty"), [(np.arange(7.0), 0.01), (HOURS, 300.0)], ids=["equal", "hours"])
def test_the_smoother_is_scipys_smoothing_spline(positions, penalty):
    ours, theirs = smooth(CURVE, positions, penalty), make_smoothing_spline(positions, CURVE, lam=penalty)
    grid = ours.splines.grid()
    for derivative in (0, 1):
        np.testing.assert_allclose(ours(grid, derivative), theirs(grid, derivative), atol=1e-10)


def test_the_defaults_give_the_reference_values():
    curve = smooth(CURVE)
    assert curve.splines.size == 9
    np.testing.assert_allclose(curve(), [-0.0984, -0.3040, -0.6027, -0.7767, -0.7477, -1.1533, -0.6172], atol=5e-5)
    slopes = [-0.1790, -0.2588, -0.2990, 0.0366, -0.2823, -0.0372, 0.8228]
    np.testing.assert_allclose(curve(derivative=1), slopes, atol=5e-5)
    assert np.trace(smooth(np.eye(7))()) == pytest.approx(6.48, abs=0.005)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.floats(0.5, 20), min_size=3, max_size=9), st.floats(-3, 3), st.floats(-2, 2))
def test_a_straight_line_is_reproduced_for_any_penalty(gaps, log_penalty, slope):
    positions = np.cumsum(gaps)
    line = smooth(1 + slope * positions, positions, 10**log_penalty)
    np.testing.assert_allclose(line(), 1 + slope * positions, atol=1e-6)
    np.testing.assert_allclose(line(derivative=1), slope, atol=1e-6)


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_gram_matrices_are_the_integrals(derivative):
    splines, grid = Splines(HOURS), np.linspace(4, 120, 2321)
    values = splines(grid, derivative)
    integrals = simpson(values[:, :, None] * values[:, None, :], x=grid, axis=0)
    np.testing.assert_allclose(splines.gram(derivative), integrals, atol=1e-6)


def test_gcv_smooths_noisier_curves_more_and_gets_nearer_the_truth():
    truth, noise = np.sin(np.arange(12) / 2), np.random.default_rng(0).normal(size=(200, 12))
    quiet, noisy = (smooth(truth + sd * noise, penalty="gcv") for sd in (0.02, 0.5))
    assert noisy.penalty > 10 * quiet.penalty
    assert np.std(noisy() - truth) < 0.8 * np.std(smooth(truth + 0.5 * noise)() - truth)


@pytest.mark.parametrize("penalty", [0, -1, "auto", np.nan])
def test_a_penalty_must_be_positive(penalty):
    with pytest.raises(InputError, match="above 0"):
        smooth(CURVE, penalty=penalty)
