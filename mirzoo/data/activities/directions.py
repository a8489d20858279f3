"""The direction in which each family represses: its level and its targets' activity, each as far as it is sure."""

from __future__ import annotations

import numpy as np

from mirzoo.data.activities.regression import Activities
from mirzoo.data.linear_algebra import unit_rows

_FEWEST_FOLDS, _MOST_FOLDS, _MOST_VALUES = 4, 40, 8_000_000
_LEAST_MIRNA_WEIGHT, _LEAST_EXCESS = 0.3, 0.02


def count_folds(n_families: int, n_components: int, n_genes: int) -> int:
    """As many as there is room for, since each fold's genes are lost to the activities that judge them."""
    affordable = _MOST_VALUES // (n_families * max(n_families, n_components))
    return min(max(affordable, _FEWEST_FOLDS), _MOST_FOLDS, n_genes)


def cross_fitted(
    activities: Activities, mirnas: np.ndarray, reliability: np.ndarray, uses_targets: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Fold × family × component, of length 1. Each fold's directions leave out its own genes, which they will judge.

    `mirnas` has each family's measured direction, or zeros. Only the families in `uses_targets` add their activity.
    """
    directions = np.repeat(mirnas[None].astype(np.float32), fold.max() + 1, axis=0)
    for number, own in enumerate(directions if uses_targets.any() else ()):
        left_out = activities.weights[:, fold == number]
        values = activities.cleared(activities.values - left_out @ activities.residual[fold == number])
        values /= np.sqrt(np.maximum(1 - np.vecdot(left_out, left_out), 1e-6))[:, None]
        values[uses_targets] = _expected(values[uses_targets], mirnas[uses_targets], reliability, activities.df)
        own[uses_targets] = unit_rows(activities.cleared(values))[uses_targets]
    return directions


def _expected(values: np.ndarray, mirnas: np.ndarray, reliability: np.ndarray, df: int) -> np.ndarray:
    """The true activities' posterior means, with priors that are fitted to each family."""
    along = np.vecdot(values, mirnas)[:, None]
    apart = values - along * mirnas
    # The variance beyond that of noise is real. It lies mostly in the components along which genes vary most.
    excess = np.square(apart) @ reliability / reliability.mean() / (df - 1) - 1
    effective_df = reliability.sum() ** 2 / np.sum(reliability**2)
    excess = _shrunk(excess, along[:, 0] ** 2 + 1, effective_df) if mirnas.any() else excess.clip(_LEAST_EXCESS)
    real = excess[:, None] * reliability * effective_df / reliability.sum()
    return (np.maximum(along, 0) ** 3 / (along**2 + 2) + _LEAST_MIRNA_WEIGHT) * mirnas + real / (1 + real) * apart


def _shrunk(excess: np.ndarray, size: np.ndarray, df: float) -> np.ndarray:
    """What the miRNA misses of an activity is mostly its error of measurement, and so in proportion to its `size`.

    That proportion, and each family's departure from it, count only as far as they exceed chance.
    """
    expected = max(np.median(excess / size), 0) * size
    variance = 2 / df * (1 + expected) ** 2
    expected *= max(1 - 2 * variance.mean() / len(excess) / max(expected.mean(), 1e-9) ** 2, 0)
    departure = excess - expected
    return (expected + departure * np.maximum(1 - 4 * variance / (departure**2 + 1e-12), 0)).clip(0)
