"""Which miRNAs, mRNAs and proteins differ between conditions: how the paper chooses the genes of its networks."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

from mirzoo.data.network.graph import MIRNA, MRNA, PROTEIN
from mirzoo.data.network.proteins import log_library_sizes
from mirzoo.data.samples.covariates import MIN_SAMPLES_LEFT, covariate_basis
from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.methods.stepwise import Response, regress

FDR, LEAST_MEAN_COUNT = 0.05, 2


def log_tables(study: Study) -> dict[str, pd.DataFrame]:
    """The study's tables by kind, with protein counts as log2(1 + count)."""
    tables = {MIRNA: study.mirna, MRNA: study.mrna}
    if study.protein is not None:
        tables[PROTEIN] = np.log2(1 + study.protein) if study.protein_scale == "counts" else study.protein
    return {kind: table.astype(float) for kind, table in tables.items() if len(table)}


def differential_expression(
    study: Study, conditions: str, covariates: str | None = None, *, library_size: str | None = None
) -> pd.DataFrame:
    """One row a feature: `kind`, `name`, `mean`, and the `p_value` and `q_value` of the formula `conditions`.

    The test is a likelihood ratio, after `covariates`, in a normal or, for protein counts, a negative binomial
    regression. It is referred to the F distribution, which is exact for normal values. `q_value` is Benjamini and
    Hochberg's, within each kind. `selected` marks those at 5% that, if they are counts, have a mean of at least 2.
    """
    full = covariate_basis(study, f"{covariates} + {conditions}" if covariates else conditions)
    reduced = covariate_basis(study, covariates)
    if full.shape[1] == reduced.shape[1]:
        raise InputError(f"The conditions {conditions!r} add nothing to the covariates, so there is nothing to test.")
    offset = np.zeros(len(full)) if study.protein is None else log_library_sizes(study, library_size, [])
    results = []
    for kind, table in log_tables(study).items():
        is_count = kind == PROTEIN and study.protein_scale == "counts"
        values = (study.protein if is_count and study.protein is not None else table).astype(float)
        p_value = _p_values(values.to_numpy(), full, reduced, offset if is_count else None)
        q_value, tested = np.full(len(table), np.nan), np.isfinite(p_value)
        q_value[tested] = stats.false_discovery_control(p_value[tested])
        mean = values.mean(axis=1).to_numpy()
        selected = (q_value <= FDR) & (mean >= (LEAST_MEAN_COUNT if is_count else -np.inf))
        columns = {"mean": mean, "p_value": p_value, "q_value": q_value, "selected": selected}
        results.append(pd.DataFrame({"kind": kind, "name": table.index} | columns).sort_values("p_value"))
    return pd.concat(results, ignore_index=True)


def _p_values(values: np.ndarray, full: np.ndarray, reduced: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    """NaN for a row that is constant or has too few values. Rows are counts if there is an offset."""
    p_value = np.full(len(values), np.nan)
    patterns, pattern_of = np.unique(np.isfinite(values), axis=0, return_inverse=True)
    for pattern, seen in enumerate(patterns):
        designs = [np.ascontiguousarray(basis[seen].T) for basis in (reduced, full)]
        ranks = [np.linalg.matrix_rank(design) if design.size else 0 for design in designs]
        n, tested, left = seen.sum(), ranks[1] - ranks[0], seen.sum() - ranks[1]
        if not tested or left < MIN_SAMPLES_LEFT:
            continue
        rows = [row for row in np.flatnonzero(pattern_of == pattern) if np.ptp(values[row, seen])]
        ratio = np.empty(len(rows))
        for i, row in enumerate(rows):
            response = Response(values[row, seen], np.zeros(n) if offset is None else offset[seen], offset is not None)
            small, large = (regress(design, np.arange(len(design)), response, 10.0).deviance for design in designs)
            ratio[i] = small - large
        p_value[rows] = stats.f.sf(np.expm1(ratio / n) * left / tested, tested, left)
    return p_value
