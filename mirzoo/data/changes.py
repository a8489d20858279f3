"""How each gene and miRNA differs between two conditions, whether read from tables or worked out from samples."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from mirzoo.data.experiment import SIGNS, Experiment
from mirzoo.data.linear_algebra import residuals
from mirzoo.data.moderation import abundance_classes, trended_variance_prior
from mirzoo.data.samples.covariates import covariate_basis
from mirzoo.data.validation import CHANGE_COLUMNS

if TYPE_CHECKING:
    from mirzoo.data.study import Study

CHANGED_Z = 1.96  # a miRNA nearer to 0 than this has not been shown to change, nor in which direction
_SMALLEST_P = 1e-300


class Changes(NamedTuple):
    """Two tables with the columns `log_fold_change` (treated against control), `z`, `error` and `abundance`.

    `z` is the normal score of the change's test, `error` its standard error, and `abundance` the mean log expression.
    The last two are NaN where they are not known.
    """

    genes: pd.DataFrame
    mirnas: pd.DataFrame


def find_changes(study: Study, covariates: str | None = None) -> Changes:
    """The study's own tables, or least-squares changes adjusted for pairs and covariates, with a moderated test."""
    if study.changes is not None:
        return study.changes
    basis = covariate_basis(study, covariates)
    genes = _measured(study.mrna, study.treatment, basis)
    if study.experiment.perturbed:
        return Changes(genes, perturbed_changes(study.experiment))
    return Changes(genes, _measured(study.mirna, study.treatment, basis))


def perturbed_changes(experiment: Experiment) -> pd.DataFrame:
    """The perturbed miRNAs' rows: one unit up or down, for certain."""
    sign = np.array([SIGNS[way] for _, way in experiment.perturbed])
    return pd.DataFrame({"log_fold_change": sign, "z": z_from_p(0, sign), "error": 0.0}, experiment.mirnas)


def z_from_p(p: np.ndarray | float, sign: np.ndarray) -> np.ndarray:
    """The normal score with this two-sided p-value."""
    return -np.sign(sign) * ndtri(np.maximum(p, _SMALLEST_P) / 2)


def response(mirnas: pd.DataFrame) -> np.ndarray:
    """How much each miRNA changes, from 0 (not clearly at all) through a half (surely two-fold) toward 1."""
    size = mirnas["log_fold_change"].abs() * (1 - (CHANGED_Z / mirnas["z"].abs().clip(CHANGED_Z)) ** 2)
    return (size / (1 + size)).to_numpy()


def _measured(table: pd.DataFrame, treatment: np.ndarray, basis: np.ndarray) -> pd.DataFrame:
    values = table.to_numpy(float)
    abundance = values.mean(axis=1)
    values = values - values[:, :1]  # so that a constant row is exactly 0
    values, treatment = residuals(values, basis), residuals(treatment, basis)
    weight, n = max(treatment @ treatment, 1e-12), len(basis) - basis.shape[1] - 1
    change = values @ treatment / weight
    square = np.maximum(np.vecdot(values, values) - weight * change**2, 0)
    prior_df, prior_square = trended_variance_prior(square, n, abundance_classes(abundance))
    error = np.sqrt((square + prior_square) / (n + prior_df) / weight)
    z = z_from_p(2 * stdtr(n + prior_df, -np.abs(change) / error), change)
    columns = [change, z, error * values.any(axis=1), abundance]
    return pd.DataFrame(np.column_stack(columns), table.index, CHANGE_COLUMNS)
