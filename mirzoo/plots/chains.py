"""Figures of convergence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import rankdata

from mirzoo.errors import InputError, examples
from mirzoo.inference.convergence import Scalar, judged_scalars, variable_table
from mirzoo.io.names.spelling import as_list
from mirzoo.plots.style import (
    COLOURS,
    GREY,
    LIGHT_GREY,
    NothingToPlotError,
    name_label,
    new_figure,
    nth_colour,
    panel_grid,
    tidy,
)

_SHOWN, _MOST_POINTS, _RANK_BINS = 6, 1000, 10


def plot_traces(fit: xr.DataTree, variables: str | Sequence[str] | None = None) -> Figure:
    """Each chain's draws of these variables, such as `"tau"`; by default, of the six values that converged worst."""
    figure, panels = _grid(fit, variables)
    for axes, scalar in panels:
        steps = np.arange(0, scalar.values.shape[1], 1 + scalar.values.shape[1] // _MOST_POINTS)
        position = steps * fit.attrs["draws"] / scalar.values.shape[1]  # thinned draws span the run too
        for chain, values in enumerate(scalar.values):
            axes.plot(position, values[steps], linewidth=0.5, alpha=0.8, **_of_chain(chain))
        axes.yaxis.set_major_locator(MaxNLocator(3))
    return _finished(figure, "draw", "value")


def plot_ranks(fit: xr.DataTree, variables: str | Sequence[str] | None = None) -> Figure:
    """Rank plots of the values that `plot_traces` shows: where each chain's draws fall among those of all chains."""
    figure, panels = _grid(fit, variables, sharey=True)
    bins = np.linspace(0, 1, _RANK_BINS + 1)
    for axes, scalar in panels:
        # Ties are broken at random, or a count that takes few values would pile up in some bins.
        order = np.random.default_rng(0).permutation(scalar.values.size)
        ranks = np.empty(scalar.values.size)
        ranks[order] = (rankdata(scalar.values.ravel()[order], "ordinal") - 0.5) / scalar.values.size
        axes.axhline(1 / _RANK_BINS, color=GREY, linewidth=0.8, linestyle="--")
        for chain, own in enumerate(ranks.reshape(scalar.values.shape)):
            axes.stairs(np.histogram(own, bins)[0] / len(own), bins, baseline=None, **_of_chain(chain))
    axes.set(xticks=[0, 0.5, 1], ylim=(0, max(axes.get_ylim()[1], 2 / _RANK_BINS)))
    axes.yaxis.set_major_locator(MaxNLocator(2))
    return _finished(figure, "rank among all chains' draws", "share of the chain's draws")


def plot_agreement(fit: xr.DataTree) -> Figure:
    """Each chain's probability of each pair, against the mean of all chains."""
    has_chains = "edges" in fit.children and "chain_probability" in fit["edges"] and fit["edges"].sizes["chain"] > 1
    if not has_chains:
        raise NothingToPlotError("This fit does not have the pairs' probabilities from two or more chains.")
    by_chain = fit["edges"]["chain_probability"].to_numpy()
    mean = by_chain.mean(axis=0)
    figure = new_figure(5.6, 3.4)
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color=LIGHT_GREY, linewidth=1, zorder=0)
    for chain, own in enumerate(by_chain):
        # Points that would lie on one another are drawn once.
        distinct = np.unique((mean * 300).astype(int) * 301 + (own * 300).astype(int), return_index=True)[1]
        axes.plot(mean[distinct], own[distinct], ".", markersize=3, alpha=0.6, **_of_chain(chain))
    axes.legend(frameon=False, fontsize=8, markerscale=3, loc="upper left")
    limits = -0.02, 1.02
    tidy(axes, xlabel="probability, from all chains", ylabel="probability, from one chain", xlim=limits, ylim=limits)
    return figure


def plot_bound(fit: xr.DataTree) -> Figure:
    """A variational fit's lower bound after each iteration."""
    if "variational" not in fit.children:
        raise NothingToPlotError("Only a variational fit has a bound.")
    bound = fit["variational"]["bound"].to_numpy()
    figure = new_figure(5.6, 2.6)
    axes = figure.subplots()
    axes.plot(np.arange(len(bound)) + 1, bound, ".-" if len(bound) < 50 else "-", color=COLOURS[0])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    tidy(axes, xlabel="iteration", ylabel="lower bound on the log evidence")
    return figure


def _of_chain(chain: int) -> dict[str, Any]:
    return {"color": nth_colour(chain), "label": f"chain {chain + 1}" if chain < len(COLOURS) else ""}


def _chosen(fit: xr.DataTree, variables: str | Sequence[str] | None) -> list[Scalar]:
    scalars = {scalar.label: scalar for scalar in judged_scalars(fit.children) if scalar.values.shape[1] > 1}
    if not scalars:
        raise NothingToPlotError("This fit has no chains of draws.")
    if variables is None:
        table = variable_table(fit.children)
        table = table.assign(excess=(table["r_hat"] - 1) / (table["r_hat_limit"] - 1))
        table = table.assign(excess=table["excess"].mask(table["ess_bulk"] == 0, np.inf))
        table = table[~table["thinned"] | (table["excess"] > 1) | table["thinned"].all()]
        return [scalars[label] for label in table.sort_values("excess", ascending=False).index[:_SHOWN]]
    names = as_list(variables)
    found = {name: [each for label, each in scalars.items() if name in (label, label.split("[")[0])] for name in names}
    if (unknown := [name for name in names if not found[name]]) or not names:
        raise InputError(f"The fit has no trace of {examples(unknown)}. It has: {examples(scalars, 40)}.")
    return [scalar for name in names for scalar in found[name]]


def _grid(
    fit: xr.DataTree, variables: str | Sequence[str] | None, sharey: bool = False
) -> tuple[Figure, list[tuple[Axes, Scalar]]]:
    scalars = _chosen(fit, variables)
    figure = new_figure(5.6, 1 + 1.1 * -(-len(scalars) // 2))
    panels = list(zip(panel_grid(figure, len(scalars), 2, sharex=True, sharey=sharey), scalars, strict=True))
    for axes, scalar in panels:
        tidy(axes, title=name_label(scalar.label, 32))
        axes.title.set_fontsize(9)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    return figure, panels


def _finished(figure: Figure, xlabel: str, ylabel: str) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    legend = figure.legend(handles, labels, frameon=False, fontsize=8, loc="outside upper center", ncols=len(COLOURS))
    for line in legend.get_lines():
        line.set_linewidth(1.5)
    figure.supxlabel(xlabel, fontsize=10)
    figure.supylabel(ylabel, fontsize=10)
    return figure
