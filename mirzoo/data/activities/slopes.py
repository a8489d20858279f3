"""Each pair's `effect`: a slope in the data's own units, which the model's whitened shifts are not."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri, stdtrit

from mirzoo.data.activities.estimate import Estimate
from mirzoo.data.study import Study


def slopes(found: Estimate, by_family: Study, association: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's weighted least-squares slope on its family's level, and half of its 95% interval."""
    if found.levels.changes is not None:
        return _ratios_of_changes(found, by_family)
    sites, whitened, df = found.sites, found.whitened, found.activities.df
    family, gene = sites.pairs.edge_mirna, sites.pair_gene
    is_measured = found.mirnas.any()
    directions = found.mirnas[sites.asked] if is_measured else found.directions.mean(axis=0)
    levels = whitened.transform(by_family.mirna.to_numpy()[sites.asked])
    length = np.vecdot(levels, directions)[family]
    products = whitened.genes @ directions.T.astype(np.float32)
    lacks_site = sites.strength[:, sites.asked] == 0
    spread = np.sqrt(np.sum(products**2 * lacks_site, axis=0) / lacks_site.sum(axis=0).clip(1))
    # An inferred activity is made of these very genes, so only the cross-fitted product is fair.
    product = products[gene, family] if is_measured else association
    square = np.vecdot(whitened.genes, whitened.genes)[gene]
    varies = (square > 0) & (length > 1e-9)
    unit = whitened.sd[gene] / np.where(varies, length, np.inf)
    error = np.sqrt(np.maximum(square - product**2, 0) / (df - 1)) * spread.clip(1)[family]
    return product * unit, np.where(varies, stdtrit(df - 1, 0.975) * error * unit, np.inf)


def _ratios_of_changes(found: Estimate, by_family: Study) -> tuple[np.ndarray, np.ndarray]:
    assert by_family.changes is not None
    sites = found.sites
    family = sites.asked[sites.pairs.edge_mirna]
    genes, mirnas = by_family.changes.genes.iloc[sites.pair_gene], by_family.changes.mirnas.iloc[family]
    step = np.where(found.mirnas[family, 0], mirnas["log_fold_change"], np.inf)
    slope = genes["log_fold_change"].to_numpy() / step
    error = np.hypot(genes["error"].to_numpy(), slope * np.nan_to_num(mirnas["error"]))  # of a ratio, to first order
    return slope, np.where(np.isfinite(step + error), ndtri(0.975) * error / np.abs(step), np.inf)
