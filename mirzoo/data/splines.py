"""Cubic B-splines with a knot at every time, and curves smoothed with them."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from mirzoo.errors import InputError

ROUGHNESS_PENALTY = 0.01  # Parker and Wen's λ
_DEGREE = 3


class Splines:
    """The T + 2 cubic B-splines of T increasing positions."""

    def __init__(self, positions: np.ndarray) -> None:
        self.positions = np.asarray(positions, float)
        self.size = len(self.positions) + 2
        self._basis = BSpline(np.pad(self.positions, _DEGREE, mode="edge"), np.eye(self.size), _DEGREE)

    def __call__(self, at: np.ndarray | None = None, derivative: int = 0) -> np.ndarray:
        """Position × spline values, by default at the knots."""
        return self._basis(self.positions if at is None else at, derivative)

    def grid(self) -> np.ndarray:
        """Positions fine enough to draw a curve through, the knots among them."""
        knots = np.arange(len(self.positions))
        return np.interp(np.linspace(0, knots[-1], 20 * knots[-1] + 1), knots, self.positions)

    def gram(self, derivative: int = 0) -> np.ndarray:
        """The integrals of products of two splines' derivatives. Four Gauss points an interval make them exact."""
        nodes, weights = np.polynomial.legendre.leggauss(4)
        half = np.diff(self.positions)[:, None] / 2
        values = self((self.positions[:-1, None] + half * (nodes + 1)).ravel(), derivative)
        return values.T * (half * weights).ravel() @ values

    def smoother(self, penalty: float) -> np.ndarray:
        """The spline × position matrix that turns values into the coefficients of their smoothing spline."""
        basis = self()
        return np.linalg.solve(basis.T @ basis + penalty * self.gram(2), basis.T)

    def prior_covariance(self) -> np.ndarray:
        """The covariance, at the knots, of a curve whose coefficients and their second differences are small."""
        differences = np.diff(np.eye(self.size), 2, axis=0)
        return self() @ np.linalg.solve(differences.T @ differences + np.eye(self.size) / 4, self().T)


@dataclass(frozen=True, eq=False)
class Smoothed:
    """Curves as spline coefficients, one row a curve. Call it for their values, or with `derivative=1` their slopes."""

    splines: Splines
    coefficients: np.ndarray
    penalty: float

    def __call__(self, at: np.ndarray | None = None, derivative: int = 0) -> np.ndarray:
        return self.coefficients @ self.splines(at, derivative).T


def smooth(
    values: np.ndarray, positions: np.ndarray | None = None, penalty: float | str = ROUGHNESS_PENALTY
) -> Smoothed:
    """Fit a cubic smoothing spline to each row of curve × time `values`.

    Parameters
    ----------
    positions
        Where the times lie. By default they are equally spaced.
    penalty
        The weight of the integrated squared second derivative. `"gcv"` takes the one that minimises generalised
        cross-validation, pooled over the curves.

    Returns
    -------
    Smoothed
        Call it for the curves' values, or with `derivative=1` for their slopes.
    """
    values = np.asarray(values, float)
    splines = Splines(np.arange(values.shape[-1]) if positions is None else positions)
    if penalty == "gcv":
        penalty = _best_penalty(np.atleast_2d(values), splines)
    if isinstance(penalty, str) or not 0 < penalty < np.inf:
        raise InputError(f"The smoothing penalty is {penalty!r}. Give a number above 0 (or, in Python, 'gcv').")
    return Smoothed(splines, values @ splines.smoother(penalty).T, penalty)


def _best_penalty(values: np.ndarray, splines: Splines) -> float:
    def gcv(penalty: float) -> float:
        to_residuals = np.eye(values.shape[1]) - splines() @ splines.smoother(penalty)
        return np.square(values @ to_residuals.T).sum() / np.trace(to_residuals) ** 2

    return float(min(np.diff(splines.positions).mean() ** 3 * np.logspace(-4, 4, 81), key=gcv))
