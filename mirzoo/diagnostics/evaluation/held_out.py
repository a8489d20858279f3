"""The pairs' associations in samples that the fit has not seen."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mirzoo.data.candidates import Candidates
from mirzoo.data.linear_algebra import fisher_z, residuals
from mirzoo.data.names import Matches, References, match_genes, match_mirnas
from mirzoo.data.nuisance import nuisance_basis
from mirzoo.data.samples.covariates import MIN_SAMPLES_LEFT, covariate_basis
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples

_MOST_FACTORS = 4


def held_out_z(
    pairs: Candidates, study: Study, covariates: str | None, references: References, notes: list[str]
) -> np.ndarray:
    """Each pair's Fisher z, adjusted for covariates and hidden factors; NaN if it is not measured or does not vary."""
    study.require_mirnas()
    n_samples = study.mrna.shape[1]
    spare = n_samples - covariate_basis(study, covariates).shape[1] - MIN_SAMPLES_LEFT
    factors = min(_MOST_FACTORS, spare, n_samples // 4, len(study.mrna) // 10)
    basis = nuisance_basis(study, covariates, factors)
    genes = _unit_residuals(
        study.mrna, pairs.genes, match_genes(pairs.genes, study.mrna.index, None, references), basis
    )
    mirnas = _unit_residuals(
        study.mirna, pairs.mirnas, match_mirnas(pairs.mirnas, study.mirna.index, references), basis
    )
    correlation = (genes @ mirnas.T)[pairs.edge_gene, pairs.edge_mirna]
    z = fisher_z(correlation, n_samples - basis.shape[1])
    if np.isnan(z).all():
        raise InputError(
            f"No fitted pair varies in the held-out samples, which have names like {examples(study.mirna.index, 1)} "
            f"and {examples(study.mrna.index, 1)}. Use the fit's: {examples(pairs.mirnas, 1)} and "
            f"{examples(pairs.genes, 1)}."
        )
    notes.append(
        f"{np.isfinite(z).sum():,} pairs vary in the {n_samples} held-out samples, less {factors} hidden factors"
    )
    return z


def _unit_residuals(table: pd.DataFrame, names: pd.Index, matches: Matches, basis: np.ndarray) -> np.ndarray:
    rows = table.reindex([matches.spelling.get(name, name) for name in names]).to_numpy(float)
    left = residuals(rows, basis)
    length = np.linalg.norm(left, axis=1)
    return left / np.where(length > 1e-10 * np.linalg.norm(rows, axis=1), length, np.nan)[:, None]
