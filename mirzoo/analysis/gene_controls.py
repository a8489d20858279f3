"""The negative control of a classifier of genes: the same analysis with the labels shuffled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.curves import Curves
from mirzoo.data.gene_labels import FEWEST_OF_A_CLASS, UNKNOWN
from mirzoo.inference.labelled import LabelledGraph
from mirzoo.inference.progress import progress_bar
from mirzoo.methods.discriminants import Predictor
from mirzoo.parallel import Executor, parallel_map
from mirzoo.results.measures import auc

_FOLDS, _ENOUGH_SCORED, _MOST_LABELS = 5, 100, 2500


def judges_genes(built: Any) -> bool:
    """Whether a model, or a result, classifies genes."""
    return "genes" in built.children if isinstance(built, xr.DataTree) else LabelledGraph.is_for(built)


def model_predictor(graph: LabelledGraph) -> Predictor:
    """The model at its mode."""
    return lambda label, asked: graph.quick_log_odds(label)[asked]


def shuffled_labels(
    built: Any,
    relabel: Callable[..., Any],
    shuffles: int,
    seed: int | None,
    cores: int | None,
    executor: Executor | None,
    progress: bool,
) -> xr.Dataset:
    """The held-out AUC with the real labels, and after each shuffle. `relabel` runs a method again with other labels.

    Each run holds out fifths of the labels in turn until 100 genes are scored, and uses at most 2,500 labels.
    """
    if isinstance(built, xr.DataTree):
        curves = Curves.of(built)
        label = curves.label

        def predict(label: np.ndarray, asked: np.ndarray) -> np.ndarray:
            result = relabel(labels=pd.Series(label, curves.change.index).loc[label != UNKNOWN])
            return result["genes"]["score"].to_numpy()[asked]
    else:
        graph = LabelledGraph(built)
        label, predict = graph.label, model_predictor(graph)  # type: ignore[assignment]
    if min(np.sum(label == 0), np.sum(label == 1)) <= FEWEST_OF_A_CLASS:
        return xr.Dataset(attrs={"labels_skipped": "there are too few labels to hold any out"})

    rng = np.random.default_rng(seed)
    labellings = [label, *(_shuffled(label, rng) for _ in range(shuffles))]
    with progress_bar("Shuffling the labels", len(labellings), progress) as advance:
        jobs = zip(labellings, rng.spawn(len(labellings)), strict=True)
        real, *shuffled = parallel_map(lambda job: _held_out_auc(predict, *job), jobs, cores or 1, executor, advance)
    return xr.Dataset({"real_auc": real, "shuffled_auc": ("shuffle", shuffled)})


def _shuffled(label: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    other = label.copy()
    other[label != UNKNOWN] = rng.permutation(label[label != UNKNOWN])
    return other


def _held_out_auc(predict: Predictor, label: np.ndarray, rng: np.random.Generator) -> float:
    classes = [rng.permutation(np.flatnonzero(label == each)) for each in (0, 1)]
    share = _MOST_LABELS / sum(map(len, classes))
    used = np.concatenate([genes[: max(round(share * len(genes)), _ENOUGH_SCORED)] for genes in classes])
    fold, score = np.full(len(label), -1), np.full(len(label), np.nan)
    fold[used] = np.arange(len(used)) % _FOLDS
    for each in range(_FOLDS):
        score[fold == each] = predict(np.where((fold < 0) | (fold == each), UNKNOWN, label), fold == each)
        scored = np.where(np.isnan(score), UNKNOWN, label)
        if min(np.sum(scored == 0), np.sum(scored == 1)) >= _ENOUGH_SCORED / 2:
            break
    return auc(score, scored)
