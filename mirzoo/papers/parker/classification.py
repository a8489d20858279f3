"""How well curves tell the classes apart: repeated cross-validation, and each time on its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from scipy.stats import binomtest

from mirzoo.analysis.gene_controls import model_predictor
from mirzoo.data.curves import Curves
from mirzoo.data.gene_labels import UNKNOWN
from mirzoo.errors import InputError, examples
from mirzoo.inference.labelled import LabelledGraph
from mirzoo.methods.discriminants import lda_predictor, npfda_predictor
from mirzoo.results.measures import auc


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The result of `cross_validate`, with `.table()` and `.mcnemar()`.

    `scores` holds each method's out-of-fold log odds, as repeat × labelled gene.
    """

    scores: dict[str, np.ndarray]
    label: np.ndarray

    def __repr__(self) -> str:
        return self.table().to_string(float_format="%.3f")

    def table(self) -> pd.DataFrame:
        """The paper's Table 1: accuracy and AUC, with their standard deviations over the repeats."""
        rows = {}
        for method, scores in self.scores.items():
            accuracy = pd.Series(((scores > 0) == self.label).mean(axis=1))
            area = pd.Series([auc(score, self.label) for score in scores])
            rows[method] = accuracy.mean(), accuracy.std(), area.mean(), area.std()
        columns = ["accuracy", "accuracy_sd", "auc", "auc_sd"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("method")

    def mcnemar(self, first: str = "npfda", second: str = "lda") -> float:
        """The exact p-value that two methods are equally accurate. From the first repeat: all share their genes."""
        if absent := {first, second} - self.scores.keys():
            raise InputError(f"There is no method {examples(absent)}. Choose from {examples(self.scores)}.")
        one, other = ((self.scores[method][0] > 0) == self.label for method in (first, second))
        differing = int(np.sum(one != other))
        return float(binomtest(int(np.sum(one & ~other)), differing).pvalue) if differing else 1.0


def cross_validate(
    source: Curves | xr.DataTree,
    *,
    model: pm.Model | None = None,
    register: bool = True,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
) -> CrossValidation:
    """Cross-validate `npfda`, `lda` and a `model` at its mode, on the same repeated stratified folds (Table 1).

    Returns
    -------
    CrossValidation
    """
    from sklearn.model_selection import RepeatedStratifiedKFold

    curves = Curves.of(source)
    label = require_labels(curves)
    known = np.flatnonzero(label != UNKNOWN)
    if repeats < 1 or not 2 <= folds <= np.bincount(label[known]).min():
        raise InputError(
            f"Cross-validation needs 1 or more repeats, and from 2 folds to as many as the smaller class has labels "
            f"({np.bincount(label[known]).min()}), not {repeats} and {folds}."
        )
    predictors = {"npfda": npfda_predictor(curves, register), "lda": lda_predictor(curves, register)}
    if model is not None:
        if not LabelledGraph.is_for(model) or list(model.coords["gene"]) != list(curves.change.index):
            raise InputError("`model` must be a model of the same curves, such as `mirzoo.models.parker(study, ...)`.")
        predictors["model"] = model_predictor(LabelledGraph(model))

    scores = {method: np.empty((repeats, len(known))) for method in predictors}
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    for number, (_, held_out) in enumerate(splitter.split(known, label[known])):
        asked = np.isin(np.arange(len(label)), known[held_out])
        for method, predict in predictors.items():
            scores[method][number // folds, held_out] = predict(np.where(asked, UNKNOWN, label), asked)
    return CrossValidation(scores, label[known])


def single_times(source: Curves | xr.DataTree) -> pd.Series:
    """Measure how well each time alone tells the labelled classes apart.

    Returns
    -------
    pandas.Series
        The AUC of the fall at each time.
    """
    curves = Curves.of(source)
    label = require_labels(curves)
    return curves.change.apply(lambda change: auc(-change.to_numpy(), label)).rename("auc")


def require_labels(curves: Curves) -> np.ndarray:
    if curves.about["labels_from"] != "given":
        raise InputError("These curves have no labels to be checked against. Give `labels=`.")
    return curves.label
