"""Measures of a ranking."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from mirzoo.errors import InputError


def average_precision(scores: pd.Series, known: np.ndarray) -> float:
    """Tied pairs enter together, and unranked pairs last."""
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(known, scores.rank(na_option="top")))


def check_top(top: float) -> None:
    if not top > 0 or (top >= 1 and top % 1 != 0):
        raise InputError(f"`top` is {top}. Give a share of the pairs, such as 0.02, or a whole number of them.")


def mean_of_top(scores: pd.Series, values: np.ndarray, top: float) -> float:
    """The mean of `values` over the best-scored pairs."""
    return float(np.average(values, weights=_top_weights(scores, top)))


def _top_weights(scores: pd.Series, top: float) -> np.ndarray:
    """1 for the best-scored pairs and 0 for the rest. Pairs tied at the cut share the places left."""
    size = top_size(top, len(scores))
    first, last = (scores.rank(method=end, ascending=False, na_option="bottom") for end in ("min", "max"))
    return ((size - first + 1) / (last - first + 1)).clip(0, 1).to_numpy()


def average_relative_rank(ranks: pd.Series, other: pd.Series) -> float:
    """Godsey et al. (2012): the mean ratio of two sorted lists of ranks, the longer cut to its best.

    Returns
    -------
    float
        Below 1 favours the first ranking.
    """
    first, second = np.sort(ranks.dropna()), np.sort(other.dropna())
    shared = min(len(first), len(second))
    return float(np.mean(first[:shared] / second[:shared])) if shared else np.nan


def top_size(top: float, pairs: int) -> int:
    return min(pairs, max(1, round(top * pairs if top < 1 else top)))


def auc(score: np.ndarray, label: np.ndarray) -> float:
    """The chance that a gene labelled 1 outranks one labelled 0; NaN without both. Other genes are ignored."""
    known = np.isin(label, (0, 1))
    ranks, direct = rankdata(np.asarray(score)[known]), np.asarray(label)[known] == 1
    return (
        float((ranks[direct].mean() - (direct.sum() + 1) / 2) / (~direct).sum())
        if 0 < direct.sum() < len(direct)
        else np.nan
    )


def top_overlap(first: pd.Series, second: pd.Series, top: float) -> float:
    """The share of one ranking's top that is in the other's. Ties at the cut are taken as broken at random."""
    return mean_of_top(first, _top_weights(second, top), top)
