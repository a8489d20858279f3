"""What moves a family's candidates without being its activity, and can be recognised.

A factor that moves one family's candidates and no other gene cannot be told from that family's activity.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import chdtri
from scipy.stats import skew

from mirzoo.data.activities.regression import Activities
from mirzoo.data.activities.sites import Sites
from mirzoo.data.linear_algebra import principal_axes, residuals, unit_rows

_MOST_SHARED, _FEWEST_FAMILIES_TO_SHARE = 3, 10
_SHARED_ABOVE_CHANCE, _LEAST_TYPICAL_LOADING = 1.3, 1.5
_MOST_WEIGHT = 1.5  # of one family, against the typical one: a dominant activity is no shared bias
_LEAST_MODULE_VARIANCE, _MOST_MODULES_SOUGHT, _POWER_ITERATIONS = 1.4, 30, 5
_LEAST_SKEW, _SUSPECT_SKEW, _LEAST_ENRICHMENT = 0.5, 0.2, 0.2
_SAME_AS_MIRNA = 0.7
_FEWEST_COMPONENTS = 10


def without_shared_bias(activities: Activities, mirnas: np.ndarray) -> Activities:
    """Remove the directions along which the activities of most families vary, whatever their miRNAs do.

    Such a direction is a bias of the target sets, above all in GC content. `mirnas` are the families' own directions.
    """
    n_families = len(activities.values)
    for _ in range(_MOST_SHARED * (n_families >= _FEWEST_FAMILIES_TO_SHARE)):
        if activities.df < _FEWEST_COMPONENTS:
            break
        own = unit_rows(activities.cleared(mirnas))
        apart = activities.values - np.vecdot(activities.values, own)[:, None] * own
        length = np.linalg.norm(apart, axis=1, keepdims=True).clip(1e-9)
        variance, axes = principal_axes(apart * np.minimum(_MOST_WEIGHT * np.median(length) / length, 1))
        is_large = np.sqrt(variance[0]) > _SHARED_ABOVE_CHANCE * (np.sqrt(activities.df) + np.sqrt(n_families))
        if not is_large or 1.48 * np.median(np.abs(apart @ axes[:, 0])) < _LEAST_TYPICAL_LOADING:
            break
        activities = activities.without(axes[:, 0])
    return activities


def without_modules(activities: Activities, sites: Sites, mirnas: np.ndarray, variance: np.ndarray) -> Activities:
    """Find the module, if any, that is enriched in each family's candidates, and take it out of that family's activity.

    A module is a set of genes that move together for a reason of their own, and would pass for repression. Its other
    members give it away: they skew the genes without a site. It is sought among the components that had a large
    `variance` before whitening.
    """
    modules, leading = np.zeros_like(activities.modules), np.flatnonzero(variance > _LEAST_MODULE_VARIANCE)
    size = np.sum(activities.values[:, leading] ** 2, axis=1) * sites.has_background
    genes = activities.residual[:, leading]
    for family in np.argsort(-size)[: min(np.count_nonzero(size), _MOST_MODULES_SOUGHT)]:
        has_site = sites.strength[:, family] > 0
        modules[family, leading] = _module(genes[has_site], genes[~has_site], -activities.values[family, leading])
    modules = unit_rows(residuals(modules, activities.removed))
    modules *= (np.abs(np.vecdot(modules, mirnas)) < _SAME_AS_MIRNA)[:, None]  # or these are unpredicted targets
    found = replace(activities, modules=modules)
    return replace(found, values=found.cleared(found.values))


def _module(candidates: np.ndarray, background: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """The direction near `factor` in which the background is most skewed, if candidates follow it; or zeros."""
    candidates, background = candidates - background.mean(axis=0), background - background.mean(axis=0)
    for _ in range(_POWER_ITERATIONS):
        rises = np.maximum(background @ unit_rows(factor), 0)
        factor = unit_rows(np.square(rises) * rises @ background)
    loadings = background @ factor
    if not loadings.any():
        return 0 * factor
    by_chance = np.sqrt(6 * chdtri(len(factor), 0.01) / len(background))
    enrichment = np.mean(candidates @ factor) / loadings.std()
    is_enriched = enrichment > max(_LEAST_ENRICHMENT, 2 * np.sqrt(1 / len(candidates) + 1 / len(background)))
    return factor * (is_enriched and skew(loadings) > max(_LEAST_SKEW, by_chance))


def hints_at_module(activities: Activities, sites: Sites, families: np.ndarray) -> np.ndarray:
    """Whether the genes without each family's sites are skewed along its activity, as if by a weak module."""
    falls, skewed = -activities.values[families] @ activities.residual.T, np.zeros(len(families), bool)
    for position, (family, own) in enumerate(zip(families, falls, strict=True)):
        background = own[sites.strength[:, family] == 0]
        skewed[position] = skew(background) > max(_SUSPECT_SKEW, 3 * np.sqrt(6 / len(background)))
    return skewed
