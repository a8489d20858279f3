"""Small operations on tables whose rows are features and whose columns are samples."""

import numpy as np


def residuals(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What is left of each row once the orthonormal columns of `basis` are regressed out."""
    return rows - rows @ basis @ basis.T


def centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(axis=1, keepdims=True)


def standardized(rows: np.ndarray) -> np.ndarray:
    """Rows with the mean 0 and the sd 1. A constant row becomes 0."""
    spread = rows.std(axis=1, keepdims=True)
    return centred(rows) / np.where(spread > 0, spread, 1)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A row with nothing left stays 0."""
    length = np.sqrt(np.vecdot(rows, rows))[..., None]
    return rows / np.where(length > 1e-5, length, np.inf).astype(rows.dtype)


def fisher_z(correlation: np.ndarray, n: float) -> np.ndarray:
    """Close to standard normal for unrelated rows with `n` degrees of freedom."""
    return np.arctanh(np.clip(correlation, -0.999999, 0.999999)) * (n - 2) ** 0.5


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances and axes (columns) of the rows' principal components, largest first."""
    return axes_of_gram(rows.T @ rows)


def axes_of_gram(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variance, axes = np.linalg.eigh(gram.astype(float))
    return variance[::-1], axes[:, ::-1].astype(gram.dtype)


def complement(directions: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span everything but the given, independent, columns."""
    return np.linalg.qr(directions, mode="complete").Q[:, directions.shape[1] :]
