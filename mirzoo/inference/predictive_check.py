"""The summary of simulated data that a fit keeps, so that its report needs no model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import xarray as xr

from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.result import complete_points

_STATISTICS = ("mean", "sd", "lowest 1%", "highest 1%", "leading component")
_MOST_SIMULATIONS, _FEWEST_SIMULATIONS, _SIMULATED_VALUES = 30, 3, 6_000_000
_MOST_COMPARED = 200_000  # values of each simulation
_MOST_GENES, _MOST_SAMPLES = 300, 60  # for the leading component
_BINS = 40


def simulations(
    graph: ModelGraph, fit: xr.DataTree, names: Sequence[str], seed: int | None, most: int | None = None
) -> Iterator[list[np.ndarray]]:
    """These observed variables, simulated from each of the fit's complete draws, or from at most so many."""
    simulate, rng = graph.draws(*names), np.random.default_rng(seed)
    return (simulate(point, rng) for point in complete_points(graph, fit, most))


def add_predictive_check(graph: ModelGraph, fit: xr.DataTree) -> None:
    """Add the group `predictive_check`, if the fit has posterior draws and anything to simulate."""
    if fit.attrs["draws"] < 2 or fit.attrs["stopped"] == "interrupted":
        return
    if names := [name for name in graph.structure.observed if fit["observed_data"][name].size and graph.can_draw(name)]:
        observed = fit["observed_data"].to_dataset()[names]
        affordable = _SIMULATED_VALUES // sum(values.size for values in observed.values())
        most = int(np.clip(affordable, _FEWEST_SIMULATIONS, _MOST_SIMULATIONS))
        fit["predictive_check"] = summarize_simulations(
            observed, simulations(graph, fit, names, fit.attrs["seed"], most)
        )


def summarize_simulations(
    observed: xr.Dataset, simulated: Iterable[Sequence[np.ndarray]], bins: Sequence[np.ndarray] = ()
) -> xr.Dataset:
    """Histograms and statistics of each variable. `dataset` 0 is the observed one, and the rest are simulated."""
    real, rng = [values.to_numpy() for values in observed.values()], np.random.default_rng(0)
    compared = [np.flatnonzero(np.isfinite(values)) for values in real]
    compared = [rng.choice(where, min(len(where), _MOST_COMPARED), replace=False) for where in compared]
    bins = bins or [histogram_bins(values.ravel()[where]) for values, where in zip(real, compared, strict=True)]

    def summarised(arrays: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        for array, variable, where, edges in zip(arrays, observed.values(), compared, bins, strict=True):
            values = array.ravel()[where].astype(float)
            together = _leading_share(array) if variable.dims == ("gene", "sample") else np.nan
            statistics = [values.mean(), values.std(), *np.quantile(values, [0.01, 0.99]), together]
            yield np.r_[statistics, np.histogram(values, edges)[0] / len(values)]

    with np.errstate(all="ignore"):  # a heavy-tailed model may simulate infinities
        rows = [list(summarised(arrays)) for arrays in chain([real], simulated)]
    statistics, shares = np.split(np.array(rows), [len(_STATISTICS)], axis=2)
    return xr.Dataset(
        {
            "value": (("dataset", "observed", "statistic"), statistics),
            "share": (("dataset", "observed", "bin"), shares),
            "bin_edges": (("observed", "bin_edge"), bins),
        },
        {"observed": np.array(list(observed), object), "statistic": np.array(_STATISTICS, object)},
    )


def histogram_bins(values: np.ndarray) -> np.ndarray:
    values = values[np.isfinite(values)]
    low, high = np.quantile(values.astype(float), [0.002, 0.998])
    if (values % 1 == 0).all():  # each bin holds equally many whole numbers
        return np.floor(low) - 0.5 + np.ceil((high - low + 1) / _BINS) * np.arange(_BINS + 1)
    margin = 0.15 * (high - low) or 0.5
    return np.linspace(low - margin, high + margin, _BINS + 1)


def _leading_share(table: np.ndarray) -> float:
    """How far genes move together: the share of their standardised variance that one pattern over samples holds."""
    table = table[:: 1 + len(table) // _MOST_GENES, :: 1 + table.shape[1] // _MOST_SAMPLES]
    table = (table - table.mean(axis=1, keepdims=True)) / table.std(axis=1, keepdims=True)
    table = table[np.isfinite(table).all(axis=1)]
    return float(np.linalg.eigvalsh(table.T @ table)[-1] / table.size) if len(table) > 1 else np.nan
