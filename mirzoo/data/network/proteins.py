"""Protein levels as a network uses them: on the log scale, with a stated treatment of missing values."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mirzoo.data.samples.columns import sample_column
from mirzoo.data.samples.covariates import MIN_SAMPLES_LEFT
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples

_UNEVEN_TOTALS = 2


def with_measured_samples(study: Study, notes: list[str]) -> Study:
    """The study without the samples in which no protein was measured."""
    if study.protein is None:
        raise InputError("A miRNA-mRNA-protein network needs protein levels. Give them with `protein=` (--protein).")
    measured = study.protein.notna().any()
    if measured.all():
        return study
    notes.append(
        f"Left out {(~measured).sum():,} samples without protein values: {examples(measured.index[~measured])}."
    )
    return study.subset(samples=measured.index[measured])


def usable_proteins(table: pd.DataFrame, genes: pd.Index, n_covariates: int, notes: list[str]) -> pd.Index:
    """The proteins of these genes that vary, and were measured in at least half of the samples."""
    fewest = max(-(-table.shape[1] // 2), n_covariates + MIN_SAMPLES_LEFT)
    faults = {
        "whose mRNA is absent or constant": ~table.index.isin(genes),
        f"measured in fewer than {fewest} of the {table.shape[1]} samples": table.count(axis=1).to_numpy() < fewest,
        "that are constant": (table.max(axis=1) == table.min(axis=1)).to_numpy(),
    }
    usable = np.ones(len(table), bool)
    reasons = []
    for fault, has_it in faults.items():
        if len(names := table.index[usable & has_it]):
            reasons.append(f"Left out {len(names):,} proteins {fault}: {examples(names)}.")
        usable &= ~has_it
    if not usable.any():
        raise InputError(f"No protein can be used. {' '.join(reasons)} Name the proteins as their genes are named.")
    notes += reasons
    return genes[genes.isin(table.index[usable])]


def log_library_sizes(study: Study, column: str | None, notes: list[str]) -> np.ndarray:
    """Each sample's offset in a count regression: the centred natural log of its library size, or 0."""
    assert study.protein is not None
    if column is None:
        totals = study.protein.sum()
        if study.protein_scale == "counts" and totals.quantile(0.9) > _UNEVEN_TOTALS * totals.quantile(0.1):
            notes.append(
                f"The samples' protein counts add up to between {totals.min():,.0f} and {totals.max():,.0f}, and were "
                "not scaled. If that is depth, name a column of library sizes with `library_size=` (--library-size)."
            )
        return np.zeros(len(totals))
    if study.protein_scale != "counts":
        raise InputError("`library_size` (--library-size) applies to protein counts, but these are log values.")
    sizes = pd.to_numeric(sample_column(study.samples, column, "library size"), errors="coerce").astype(float)
    if len(bad := sizes.index[~(np.isfinite(sizes) & (sizes > 0))]):
        raise InputError(f"The library size {column!r} is not a positive number for {examples(bad)}. Correct it.")
    offset = np.log(sizes.to_numpy())
    return offset - offset.mean()


def filled(levels: np.ndarray, mrna: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each protein's missing values predicted from its own mRNA and the covariates, and so from no miRNA."""
    levels = levels.copy()
    for row in np.flatnonzero(np.isnan(levels).any(axis=1)):
        seen, design = np.isfinite(levels[row]), np.column_stack([basis, mrna[row] - mrna[row].mean()])
        centre = levels[row, seen].mean()
        levels[row, ~seen] = centre + design[~seen] @ np.linalg.lstsq(design[seen], levels[row, seen] - centre)[0]
    return levels
