"""The preprocessing of Godsey et al.: quantile normalisation, and a filter for features that differ between groups."""

import numpy as np
import pandas as pd
from scipy import stats

from mirzoo.data.stages import Ordering
from mirzoo.data.study import Study
from mirzoo.errors import InputError, NothingLeftError

LEVEL = 0.05  # of the ANOVA


def quantile_normalized(table: pd.DataFrame) -> pd.DataFrame:
    """Each sample given the samples' mean distribution. Tied values stay tied."""
    values = table.to_numpy(float)
    ranks = stats.rankdata(values, axis=0) - 1
    common = np.interp(ranks, np.arange(len(values)), np.sort(values, axis=0).mean(axis=1))
    return pd.DataFrame(common, table.index, table.columns)


def differs(table: pd.DataFrame, ordering: Ordering) -> np.ndarray:
    """Whether each row's one-way ANOVA over the groups has an unadjusted p below `LEVEL`."""
    values, sizes = table.to_numpy(float), np.bincount(ordering.of_sample)
    between_df, within_df = len(sizes) - 1, sizes.sum() - len(sizes)
    if not within_df:
        raise InputError(
            "The paper's ANOVA filter needs replicates, but every group has one sample. Leave the preset out."
        )
    fitted = (values @ np.eye(len(sizes))[ordering.of_sample] / sizes)[:, ordering.of_sample]
    between, within = fitted.var(axis=1) / between_df, (values - fitted).var(axis=1) / within_df
    return (between > stats.f.isf(LEVEL, between_df, within_df) * within) & (np.ptp(values, axis=1) > 0)


def normalized_and_filtered(study: Study, ordering: Ordering) -> Study:
    """Each table quantile normalised, and the candidates limited to genes and miRNAs that differ between groups."""
    study.require_mirnas()
    mrna, mirna, pairs = quantile_normalized(study.mrna), quantile_normalized(study.mirna), study.pairs
    gene_passes, mirna_passes = differs(mrna.loc[pairs.genes], ordering), differs(mirna.loc[pairs.mirnas], ordering)
    if not (gene_passes[pairs.edge_gene] & mirna_passes[pairs.edge_mirna]).any():
        raise NothingLeftError(
            f"No candidate pair is left by the paper's filter: {gene_passes.sum():,} of {len(gene_passes):,} genes and "
            f"{mirna_passes.sum():,} of {len(mirna_passes):,} miRNAs differ between the groups at p < {LEVEL}. "
            "Leave the preset out."
        )
    return study.replace(
        mrna=mrna, mirna=mirna, only_genes=pairs.genes[gene_passes], only_mirnas=pairs.mirnas[mirna_passes]
    )
