"""Functional data analysis of smoothed curves: registration, principal components and distances."""

from typing import NamedTuple

import numpy as np

from mirzoo.data.linear_algebra import principal_axes
from mirzoo.data.splines import Smoothed

LEAST_MEAN_FALL = 0.1


class Registered(NamedTuple):
    """`at_floor` marks the curves that fall too little on average to be scaled in full."""

    values: np.ndarray
    at_floor: np.ndarray


class Components(NamedTuple):
    """Functional principal components, largest first. `scores` is curve × harmonic."""

    mean: Smoothed
    harmonics: Smoothed
    variances: np.ndarray
    scores: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.variances / self.variances.sum()


def register(values: np.ndarray) -> Registered:
    """Scale each row of curve × time `values` to a mean of -1, so that only its shape is left.

    Returns
    -------
    Registered
        The scaled `values`, and `at_floor`, which marks the curves that were divided by 0.1 because they fall by less.
    """
    values = np.asarray(values, float)
    fall = -values.mean(axis=1)
    return Registered(values / np.maximum(fall, LEAST_MEAN_FALL)[:, None], fall < LEAST_MEAN_FALL)


def functional_pca(curves: Smoothed) -> Components:
    """Find the functional principal components of curves from `smooth`.

    Returns
    -------
    Components
        The `mean` curve, the `harmonics`, their `variances` and `shares`, and each curve's `scores`. The harmonics are
        orthonormal as functions, each with its largest swing upward.
    """
    splines, mean = curves.splines, curves.coefficients.mean(axis=0)
    root = np.linalg.cholesky(splines.gram())
    rotated = (curves.coefficients - mean) @ root
    variances, directions = principal_axes(rotated / np.sqrt(len(rotated)))
    harmonics = np.linalg.solve(root.T, directions).T
    values = harmonics @ splines(splines.grid()).T
    signs = np.sign(values[np.arange(len(values)), np.abs(values).argmax(axis=1)])
    return Components(
        Smoothed(splines, mean, curves.penalty),
        Smoothed(splines, signs[:, None] * harmonics, curves.penalty),
        variances.clip(0),
        rotated @ directions * signs,
    )


def slope_coordinates(curves: Smoothed) -> np.ndarray:
    """A point for each curve, whose squared distance to another is the integral of their slopes' squared difference."""
    sizes, directions = np.linalg.eigh(curves.splines.gram(1))
    return curves.coefficients @ directions[:, 1:] * np.sqrt(sizes[1:])  # the first is the constant, which has no slope
