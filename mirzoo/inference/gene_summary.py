"""The `genes` group of a fit: each gene's probability of its class, which never uses the gene's own label."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import xarray as xr
from scipy.special import expit, log_expit

from mirzoo.data.gene_labels import assign_folds
from mirzoo.inference.graph.model_graph import Point
from mirzoo.inference.labelled import LabelledGraph
from mirzoo.inference.progress import progress_bar
from mirzoo.inference.result import point_of
from mirzoo.parallel import Executor, parallel_map

_PAIRS_OF_DRAWS = 50
_MOST_DRAWS = 1000


def summarize_genes(
    graph: LabelledGraph, fit: xr.DataTree, cores: int | None, executor: Executor | None, progress: bool
) -> xr.Dataset:
    """Unlabelled genes average over the fit's draws. Each fold of the others gets a refit without that fold's labels.

    A refit is the normal approximation around the mode, or just the mode if the fit is one.
    """
    fold, sampled = assign_folds(graph.label), fit.attrs["engine"] != "mode"
    moments, complete = np.zeros((4, graph.n_genes)), fit["complete"].to_dataset()
    if (fold < 0).any():
        draws = list(np.ndindex(complete.sizes["chain"], complete.sizes["draw"]))
        points = (point_of(graph, complete, *draw) for draw in draws[:: -(-len(draws) // _MOST_DRAWS)])
        moments[:, fold < 0] = _moments(graph, points, fold < 0)

    members = [fold == each for each in range(fold.max() + 1)]
    with progress_bar("Refitting without each gene's own label", len(members), progress) as advance:
        refits = parallel_map(partial(_refit, graph, sampled), members, cores or 1, executor, advance)
    for held_out, (own_moments, _) in zip(members, refits, strict=True):
        moments[:, held_out] = own_moments

    log_on, log_off, mean, sd = moments
    columns = {"score": log_on - log_off, "probability": expit(log_on - log_off)}
    if sampled:
        low, high = (expit(mean + side * 1.96 * sd) for side in (-1, 1))
        columns["probability_low"] = np.minimum(low, columns["probability"])
        columns["probability_high"] = np.maximum(high, columns["probability"])
    columns |= {"label": graph.label, "fold": fold}
    without_mode = sum(not found for _, found in refits)
    return xr.Dataset(
        {name: ("gene", values) for name, values in columns.items()},
        {"gene": fit["constant_data"]["gene"]},
        {
            **getattr(graph.model["label"].tag, "about", {}),
            "refits_without_mode": without_mode,
        },
    )


def _refit(graph: LabelledGraph, sampled: bool, held_out: np.ndarray) -> tuple[np.ndarray, bool]:
    """The held-out genes' moments, and whether a mode was found."""
    blind = graph.relabelled(np.where(held_out, -1, graph.label))
    return _moments(graph, _near_mode(blind, sampled), held_out), blind.block() is None or blind.peak.found


def _near_mode(graph: LabelledGraph, sampled: bool) -> Iterable[Point]:
    if (block := graph.block()) is None:
        return [graph.example]
    normals = np.random.default_rng(0).standard_normal((_PAIRS_OF_DRAWS, block.size))
    normals = np.vstack([normals, -normals]) if sampled else np.zeros((1, block.size))
    return map(partial(block.point, rest=graph.example), graph.peak.position + normals @ graph.peak.spread.T)


def _moments(graph: LabelledGraph, points: Iterable[Point], genes: np.ndarray) -> np.ndarray:
    """The logs of the sums of p and of 1 - p, and the mean and sd of the log odds."""
    log_odds, count = graph.log_odds_function(), 0
    on, off, total, squares = np.outer([-np.inf, -np.inf, 0, 0], np.ones(genes.sum()))
    for point in points:
        values = log_odds(point)[0][genes].clip(-700, 700)
        on, off = np.logaddexp(on, log_expit(values)), np.logaddexp(off, log_expit(-values))
        total, squares, count = total + values, squares + values**2, count + 1
    return np.array([on, off, total / count, np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))])
