"""How associations are distributed without repression, and how repression shifts them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

# Tails are heavy, so a wide slab would take a very *positive* association for repression. Above this, all count alike.
CEILING = 3.0
MOST_DF = 30.0


class Null(NamedTuple):
    """A centred Student-t."""

    df: float
    scale: float

    def log_density(self, u: np.ndarray) -> np.ndarray:
        return _log_student(u, self.df, self.scale)

    def size_log_bayes_factors(self, u: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Evidence for repression of each size (the last axis) against none."""
        u = np.minimum(u, CEILING)[..., None]
        return _log_student(u + sizes, self.df, self.scale * np.sqrt(1 + (sizes / 3) ** 2)) - self.log_density(u)


def fit_null(u: np.ndarray, weights: np.ndarray) -> Null:
    """The Student-t of greatest weighted likelihood, found by EM on a histogram for a grid of degrees of freedom."""
    step = 0.02
    mass = np.bincount((np.minimum(np.abs(u), 40) / step).astype(np.intp).ravel(), weights.ravel())
    filled = np.flatnonzero(mass)
    size, mass = (filled + 0.5) * step, mass[filled] / mass.sum()
    df = np.geomspace(2, MOST_DF, 20)[:, None]
    variance = np.ones_like(df)
    for _ in range(15):
        precision = mass / (df + size**2 / variance)
        variance = (precision @ size**2 / precision.sum(axis=1))[:, None]
    best = np.argmax(_log_student(size, df, np.sqrt(variance)) @ mass)
    return Null(float(df[best, 0]), float(np.sqrt(variance[best, 0])))


def effect_sizes(u: np.ndarray) -> np.ndarray:
    """1, 2, 4, 8 and, where associations lie far beyond that, further doublings.

    Sizes below 1 are left out: many tiny effects fit as well as a few small ones, and would inflate every count.
    """
    sizes = [1.0, 2.0, 4.0, 8.0]
    while u.min() < -2 * sizes[-1]:
        sizes.append(2 * sizes[-1])
    return np.array(sizes)


def _log_student(x: np.ndarray, df: float | np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    constant = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(scale * np.sqrt(np.pi * df))
    return constant - (df + 1) / 2 * np.log1p((x / scale) ** 2 / df)
