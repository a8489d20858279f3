"""Copies of a study in which no call can be right, for negative controls."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from mirzoo.data.associations.background import find_background
from mirzoo.data.linear_algebra import principal_axes, residuals, unit_rows
from mirzoo.data.names.spelling import natural_key
from mirzoo.data.samples.covariates import blocks, covariate_basis
from mirzoo.data.study import Study

# Of two candidates of one miRNA, where no samples show it, by whether the background is matched for UTR length.
# Both are from mock contrasts of real samples, in which RNA-seq libraries differed in their bias toward long genes.
CORRELATION_IF_MATCHED, CORRELATION_IF_UNMATCHED = 0.005, 0.05


def negated(study: Study) -> Study:
    """Each miRNA turned upside down about its mean, so that its abundance stays."""
    if study.changes is not None:
        mirnas = study.changes.mirnas
        flipped = mirnas.assign(log_fold_change=-mirnas["log_fold_change"], z=-mirnas["z"])
        return study.with_changes(study.changes._replace(mirnas=flipped))
    values = study.mirna.to_numpy(float)
    return study.with_mirna_values(2 * values.mean(axis=1, keepdims=True) - values)


def shuffled(study: Study, order: np.ndarray, covariates: str | None = None) -> Study:
    """The miRNAs' samples put in another order, with a contrast's labels. What the covariates explain stays put."""

    def moved(values: np.ndarray) -> np.ndarray:
        residual = _residual(values, study, covariates)
        return values - residual + residual[..., order]

    treatment = moved(study.treatment) if study.experiment.contrast else None
    return study.with_mirna_values(moved(study.mirna.to_numpy(float)), treatment)


def dealt(study: Study, rng: np.random.Generator) -> Study:
    """For a study with no samples to shuffle: the genes' fold changes dealt out again among similar genes.

    Genes do not change independently, so each miRNA's candidates are kept somewhat alike.
    """
    assert study.changes is not None
    background, genes = find_background(study), study.changes.genes
    weight, predicted = background.gene_weight, csr_array(~background.unpredicted, dtype=float)
    # How far a shift of each miRNA's candidates (columns) moves each miRNA's (rows) away from the background.
    reach = (predicted @ predicted.T).toarray() / predicted.sum(axis=1).clip(1)[:, None]
    reach -= predicted @ weight / weight.sum()
    correlation = CORRELATION_IF_MATCHED if background.matches_sites else CORRELATION_IF_UNMATCHED
    shift = rng.normal(0, np.sqrt(correlation * len(reach) / np.sum(reach**2)), len(reach))
    luck = rng.normal(size=len(genes)) + shift @ predicted
    kind = np.digitize(weight, np.quantile(weight, [0.25, 0.5, 0.75]))
    source = np.empty(len(genes), np.intp)
    source[np.lexsort((luck, kind))] = np.lexsort((genes["z"], kind))
    return study.with_changes(study.changes._replace(genes=genes.iloc[source].set_axis(genes.index)))


def decoy(study: Study, rng: np.random.Generator) -> Study:
    """Each miRNA's values put under another's candidates."""
    rows = rng.permutation(study.mirna.index.get_indexer(study.pairs.mirnas))
    source = np.arange(len(study.mirna))
    source[rows] = np.roll(rows, 1)
    if study.changes is not None:
        mirnas = study.changes.mirnas
        return study.with_changes(study.changes._replace(mirnas=mirnas.iloc[source].set_axis(mirnas.index)))
    return study.with_mirna_values(study.mirna.to_numpy(float)[source])


def chance_runs(
    study: Study, count: int, rng: np.random.Generator, covariates: str | None = None
) -> list[Callable[[Study], Study]]:
    """Up to `count` changes after which only chance joins miRNAs and genes: `shuffled`, or else `dealt`."""
    if study.changes is not None:
        return [partial(dealt, rng=each) for each in rng.spawn(count)]
    return [
        partial(shuffled, order=order, covariates=covariates) for order in sample_orders(study, count, rng, covariates)
    ]


def sample_orders(study: Study, count: int, rng: np.random.Generator, covariates: str | None = None) -> np.ndarray:
    """Up to `count` different permutations (rows), within the study's pairs or the covariates' blocks.

    Those that reproduce the miRNAs' main pattern, such as swaps within the groups of a 3-against-3 design, break
    nothing and are left out. With a contrast, each divides the samples in another way. A tiny study may so have fewer
    than `count`.
    """
    labels = study.treatment if study.experiment.contrast else np.arange(study.mrna.shape[1])
    values = labels[None] if study.experiment.contrast else study.mirna.loc[study.pairs.mirnas].to_numpy(float)
    pattern = principal_axes(unit_rows(_residual(values, study, covariates)))[1][:, 0]
    block = blocks(study, covariates)
    block = np.zeros(len(pattern), int) if block is None else block
    names = study.mrna.columns
    place = pd.Index(sorted(names, key=natural_key)).get_indexer(names)  # so that the columns' order plays no part
    home = np.lexsort((place, block))
    orders: dict[bytes, np.ndarray] = {}
    for _ in range(100 * count):
        order = np.empty_like(home)
        order[home] = np.lexsort((rng.random(len(block))[place], block))
        if pattern @ pattern[order] < 0.9:
            orders[labels[order].tobytes()] = order
        if len(orders) == count:
            break
    return np.array(list(orders.values()), int).reshape(len(orders), len(block))


def _residual(values: np.ndarray, study: Study, covariates: str | None) -> np.ndarray:
    return residuals(values, covariate_basis(study, covariates))
