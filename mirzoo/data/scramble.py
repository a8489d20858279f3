"""Copies of a study in which no call can be right, for negative controls."""

from __future__ import annotations

import numpy as np

from mirzoo.data.design import blocks, covariate_basis
from mirzoo.data.factors import principal_axes, unit_rows
from mirzoo.data.study import Study


def negated(study: Study) -> Study:
    """Each miRNA turned upside down about its mean, so that its abundance stays."""
    values = study.mirna.to_numpy(float)
    return study.with_mirna_values(2 * values.mean(axis=1, keepdims=True) - values)


def shuffled(study: Study, order: np.ndarray, covariates: str | None = None) -> Study:
    """The miRNAs' samples put in another order. What the covariates explain stays where it was."""
    residual = _residual(study, covariates)
    return study.with_mirna_values(study.mirna.to_numpy(float) - residual + residual[:, order])


def decoy(study: Study, rng: np.random.Generator) -> Study:
    """Each miRNA's values put under another's candidates."""
    rows = rng.permutation(study.mirna.index.get_indexer(study.pairs.mirnas))
    values = study.mirna.to_numpy(float, copy=True)
    values[rows] = values[np.roll(rows, 1)]
    return study.with_mirna_values(values)


def sample_orders(study: Study, count: int, rng: np.random.Generator, covariates: str | None = None) -> np.ndarray:
    """Up to `count` different permutations (rows), within pairs or blocks where the covariates have them.

    Those that reproduce the miRNAs' main pattern, such as swaps within the groups of a 3-against-3 design, break
    nothing and are left out. A tiny study may so have fewer than `count`.
    """
    residual = _residual(study, covariates)[study.mirna.index.get_indexer(study.pairs.mirnas)]
    pattern = principal_axes(unit_rows(residual))[1][:, 0]
    block = blocks(study, covariates)
    block = np.zeros(len(pattern), int) if block is None else block
    home = np.argsort(block, kind="stable")
    orders: dict[bytes, np.ndarray] = {}
    for _ in range(100 * count):
        order = np.empty_like(home)
        order[home] = np.lexsort((rng.random(len(block)), block))
        if pattern @ pattern[order] < 0.9:
            orders[order.tobytes()] = order
        if len(orders) == count:
            break
    return np.array(list(orders.values()), int).reshape(len(orders), len(block))


def _residual(study: Study, covariates: str | None) -> np.ndarray:
    values, basis = study.mirna.to_numpy(float), covariate_basis(study, covariates)
    return values - values @ basis @ basis.T
