"""The classifiers of Parker and Wen (2009): a kernel discriminant on the curves' slopes, and LDA to compare it with."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from mirzoo.data.curves import Curves, time_curves
from mirzoo.data.gene_labels import UNKNOWN, Labels, assign_folds
from mirzoo.data.splines import ROUGHNESS_PENALTY, smooth
from mirzoo.data.study import Study
from mirzoo.methods import functional
from mirzoo.methods.result import method_result
from mirzoo.provenance import described, record_notes

_NEIGHBOURS = (3, 5, 7, 10, 15, 20, 30, 40, 60, 80, 160, 320)
_LEAST_PROBABILITY = 1e-12
_TIE_BREAK = 1e-6  # the weight of the widest kernel, which orders the genes whose k neighbours all agree

type Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (labels, mask of genes) → those genes' log odds


@described
def npfda(
    study: Study,
    *,
    labels: Labels | None = None,
    register: bool = True,
    penalty: float | str = ROUGHNESS_PENALTY,
    **options: Any,
) -> xr.DataTree:
    """A gene's probability of being a direct target is the kernel-weighted share of direct targets among the labelled
    genes whose smoothed fold changes have the most similar slopes (nonparametric functional discriminant analysis).

    The probabilities reflect the share of direct targets among the labels. Further options are those of `time_curves`.

    Parameters
    ----------
    register
        Scale each curve to a mean of -1 first, so that only its shape counts.
    penalty
        How strongly the curves are smoothed. `"gcv"` chooses it by generalised cross-validation.

    Returns
    -------
    xarray.DataTree
        A fit without a posterior. `mirzoo.genes` gives each gene's probability, learnt without its own label.

    References
    ----------
    Parker BJ, Wen J (2009). Predicting microRNA targets in time-series microarray experiments via functional data
        analysis. BMC Bioinformatics 10(Suppl 1): S32.
    """
    curves = time_curves(study, labels, **options).require_labels()
    return _result("a kernel discriminant on slopes", curves, npfda_predictor(curves, register, penalty), register)


@described
def lda(study: Study, *, labels: Labels | None = None, register: bool = True, **options: Any) -> xr.DataTree:
    """A gene's probability of being a direct target comes from linear discriminant analysis of its fold changes.

    The options are those of `npfda`.

    Returns
    -------
    xarray.DataTree
        A fit without a posterior. `mirzoo.genes` gives each gene's probability, learnt without its own label.

    References
    ----------
    Parker BJ, Wen J (2009). Predicting microRNA targets in time-series microarray experiments via functional data
        analysis. BMC Bioinformatics 10(Suppl 1): S32.
    """
    curves = time_curves(study, labels, **options).require_labels()
    return _result("linear discriminant analysis", curves, lda_predictor(curves, register), register)


def npfda_predictor(curves: Curves, register: bool = True, penalty: float | str = ROUGHNESS_PENALTY) -> Predictor:
    points = functional.slope_coordinates(smooth(_values(curves, register), curves.positions, penalty))
    return _predictor(points, _kernel_log_odds)


def lda_predictor(curves: Curves, register: bool = True) -> Predictor:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return _predictor(
        _values(curves, register),
        lambda x, label, new: LinearDiscriminantAnalysis().fit(x, label).decision_function(new),
    )


def logistic_predictor(curves: Curves) -> Predictor:
    """A baseline: logistic regression on the fold changes as they are."""
    from sklearn.linear_model import LogisticRegression

    return _predictor(
        curves.change.to_numpy(),
        lambda x, label, new: LogisticRegression(max_iter=1000).fit(x, label).decision_function(new),
    )


def out_of_fold(predict: Predictor, label: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each gene's log odds, learnt without its fold's labels. The fold -1 holds the unlabelled genes."""
    score = np.empty(len(label))
    for each in np.unique(fold):
        score[fold == each] = predict(np.where(fold == each, UNKNOWN, label), fold == each)
    return score


def _values(curves: Curves, register: bool) -> np.ndarray:
    return functional.register(curves.change.to_numpy()).values if register else curves.change.to_numpy()


def _predictor(points: np.ndarray, classify: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Predictor:
    def predict(label: np.ndarray, asked: np.ndarray) -> np.ndarray:
        known = label != UNKNOWN
        if known.sum() < 3 or not np.ptp(label[known]):  # too few labels, or only one class, outside the fold
            return np.zeros(asked.sum())
        return classify(points[known], label[known], points[asked])

    return predict


def _kernel_log_odds(points: np.ndarray, label: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    counts = [k for k in _NEIGHBOURS if k <= len(points) / 2] or [1]
    search = NearestNeighbors(n_neighbors=counts[-1] + 1, algorithm="brute").fit(points)
    distance, nearest = search.kneighbors()  # each point's neighbours but itself
    labels = label[nearest]
    k = min(counts, key=lambda k: np.mean((_kernel_share(distance, labels, k) - label) ** 2))
    distance, nearest = search.kneighbors(new)
    share, widest = (_kernel_share(distance, label[nearest], each) for each in (k, counts[-1]))
    return logit((share + _TIE_BREAK * (widest - share)).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _kernel_share(distance: np.ndarray, label: np.ndarray, k: int) -> np.ndarray:
    """The share of direct targets under a quadratic kernel that ends midway between neighbours k and k + 1."""
    bandwidth = distance[:, k - 1 : k + 1].mean(axis=1, keepdims=True)
    weight = 1 - (distance[:, :k] / np.where(bandwidth > 0, bandwidth, 1)) ** 2 + 1e-12
    return np.einsum("gk,gk->g", weight, label[:, :k]) / weight.sum(axis=1)


def _result(description: str, curves: Curves, predict: Predictor, registered: bool) -> xr.DataTree:
    if registered and (count := functional.register(curves.change.to_numpy()).at_floor.sum()):
        least = functional.LEAST_MEAN_FALL
        note = f"Registration: {count:,} genes fall by less than {least} on average, so were divided by {least}"
        curves = replace(curves, about={**curves.about, "notes": [*curves.about["notes"], note]})
    data, fold = curves.dataset(), assign_folds(curves.label)
    score = out_of_fold(predict, curves.label, fold)
    columns = {"score": score, "probability": expit(score), "label": curves.label, "fold": fold}
    genes = xr.Dataset({name: ("gene", values) for name, values in columns.items()}, {"gene": data["gene"]})
    result = method_result(
        description, 0, genes=genes.assign_attrs(curves=json.dumps(curves.about)), constant_data=data
    )
    record_notes(result, curves.about["notes"])
    return result
