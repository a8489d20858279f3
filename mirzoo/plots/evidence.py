"""Figures of the evidence that pairs share: how a miRNA's targets shift, and what each prediction source is worth."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mirzoo.data.experiment import Experiment
from mirzoo.data.linear_algebra import unit_rows
from mirzoo.errors import InputError, examples
from mirzoo.io.names.spelling import as_list
from mirzoo.plots.style import (
    BLUE,
    GREY,
    LIGHT_GREY,
    ORANGE,
    NothingToPlotError,
    name_label,
    new_figure,
    panel_grid,
    tidy,
)
from mirzoo.results.calls import distinct
from mirzoo.results.contents import adjusted, draws, group_of, profiles, removed_directions, study_data
from mirzoo.results.mirnas import mirnas as mirna_table

_LEADING = 6
_FEWEST_GENES = 20  # for a curve to compare with


class _Shift(NamedTuple):
    candidates: np.ndarray
    reference: np.ndarray
    measure: str
    reference_name: str = "other genes"


def plot_shift(fit: xr.DataTree, mirnas: str | Sequence[str] | None = None) -> Figure:
    """Plot each miRNA's candidates against other genes, by fold change or by association.

    `mirnas` are by default the six most active.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "edge_mirna" not in (data := study_data(fit)):
        raise NothingToPlotError("This fit does not hold its miRNAs' candidates.")
    known = data["mirna"].to_index()
    names = leading_mirnas(mirna_table(fit)) if mirnas is None else as_list(mirnas)
    if (unknown := [name for name in names if name not in known]) or not names:
        raise InputError(f"The fit has no miRNA {examples(unknown)}. Its miRNAs have names like {examples(known)}.")

    strength = data["scores"].to_numpy().sum(axis=1) if "scores" in data else np.zeros(data.sizes["edge"])
    predicted = data["source_has_score"].to_numpy().any(axis=1) if "source_has_score" in data else strength > 0
    n_rows = -(-len(names) // 3)
    figure = new_figure(5.6, 1.3 + 1.7 * n_rows)
    grid = panel_grid(figure, len(names), -(-len(names) // n_rows), sharex=True, sharey=True)
    ends, shift_of = [], _shifts(fit)
    for axes, name in zip(grid, names, strict=True):
        own = data["edge_mirna"].to_numpy() == known.get_loc(name)
        own = np.flatnonzero(own & predicted if (own & predicted).any() else own)
        own = own[np.unique(data["edge_gene"].to_numpy()[own], return_index=True)[1]]  # a protein repeats its gene
        shift = shift_of(known.get_loc(name), own)
        cumulative(axes, shift.reference, color=GREY, linestyle="--", linewidth=1, label=shift.reference_name)
        cumulative(axes, shift.candidates, color=BLUE, label="candidates")
        if len(own) >= 2 * _FEWEST_GENES and np.ptp(strength[own]):
            strongest = shift.candidates[np.argsort(-strength[own], kind="stable")[: len(own) // 4]]
            cumulative(axes, strongest, color=ORANGE, label="best-predicted quarter")
        ends += [np.nanquantile(values, [0.02, 0.98]) for values in shift[:2]]
        axes.xaxis.set_major_locator(MaxNLocator(4))
        tidy(axes, title=f"{name_label(name, 18)}\n{_change(fit, name)}{len(own):,} genes", yticks=[0, 0.5, 1])
        axes.title.set_fontsize(9)
    if (span := np.ptp(ends)) > 0:
        grid[0].set_xlim(np.min(ends) - 0.1 * span, np.max(ends) + 0.1 * span)
    entries = {line.get_label(): line for axes in grid for line in axes.lines}
    figure.legend(handles=list(entries.values()), frameon=False, fontsize=8, loc="outside upper center", ncols=3)
    figure.supxlabel(shift.measure, fontsize=10)
    figure.supylabel("cumulative share of genes", fontsize=10)
    return figure


def leading_mirnas(table: pd.DataFrame) -> list[str]:
    return distinct(table)["mirna"].head(_LEADING).tolist()


def cumulative(axes: Axes, values: np.ndarray, **line: Any) -> None:
    """Draw the values' empirical distribution function, in at most a few hundred steps."""
    values = np.sort(values[np.isfinite(values)])
    steps = np.unique(np.linspace(0, len(values) - 1, min(len(values), 400)).round().astype(int))
    if len(values):
        axes.step(values[np.r_[0, steps]], np.r_[0, steps + 1] / len(values), where="post", **line)


def _change(fit: xr.DataTree, mirna: str) -> str:
    """Which way the miRNA went in a designed experiment, since its targets should go the other."""
    way = dict(Experiment.of(fit).perturbed).get(mirna)
    if "mirna_log_fold_change" in (data := study_data(fit)):
        way = "up" if data["mirna_log_fold_change"].sel(mirna=mirna) > 0 else "down"
    return f"{way}; " if way else ""


def _shifts(fit: xr.DataTree) -> Callable[[int, np.ndarray], _Shift]:
    """From a miRNA and its edges to their shift, by the most direct measure that the fit holds."""
    data = study_data(fit)
    gene = data["edge_gene"].to_numpy()
    if "background_log_fold_change" in data:
        changes, background = (data[f"{whose}_log_fold_change"].to_numpy() for whose in ("gene", "background"))
        return lambda _, own: _Shift(changes[gene[own]], background, "log fold change of the gene", "all genes")
    if "null_association" in data:
        u, null = data["association"].to_numpy(), data["null_association"].to_numpy()
        return lambda _, own: _Shift(u[own], null, "association with the miRNA's activity (sds)", "background")
    tables = [profiles(fit, name).to_numpy() for name in ("mrna_expression", "mirna_expression")]
    if not all(table.size for table in tables):
        raise NothingToPlotError("This fit holds no expression values.")
    directions = removed_directions(fit)
    gene_rows, mirna_rows = (unit_rows(adjusted(table, directions)) for table in tables)
    measure = f"{'' if directions is None else 'adjusted '}correlation with the miRNA"

    def by_correlation(mirna: int, own: np.ndarray) -> _Shift:
        correlation = gene_rows @ mirna_rows[mirna]
        if len(others := np.delete(correlation, gene[own])) >= _FEWEST_GENES:
            return _Shift(correlation[gene[own]], others, measure)
        return _Shift(correlation[gene[own]], -correlation[gene[own]], measure, "mirror image")

    return by_correlation


def plot_sources(fit: xr.DataTree) -> Figure:
    """Plot the learned weight of each source of predictions: the median, and the 50% and 95% intervals.

    Returns
    -------
    matplotlib.figure.Figure
    """
    groups = [group_of(fit, name) for name in ("posterior", "complete")]
    names = [str(name) for group in groups for name in group if group[name].dims[2:] == ("source",)]
    if not names:
        raise NothingToPlotError("This model learned no weight for each prediction source.")
    weights = draws(fit, "tau" if "tau" in names else names[0])
    low, lower, median, upper, high = np.quantile(weights, [0.025, 0.25, 0.5, 0.75, 0.975], axis=(0, 1))
    rows = np.arange(len(median))
    figure = new_figure(5.6, 0.9 + 0.35 * len(rows))
    axes = figure.subplots()
    axes.axvline(0, color=LIGHT_GREY, linewidth=1)
    axes.hlines(rows, low, high, color=BLUE, linewidth=1.2)
    axes.hlines(rows, lower, upper, color=BLUE, linewidth=4)
    axes.plot(median, rows, "o", color=BLUE, markerfacecolor="white")
    axes.set_yticks(rows, map(name_label, weights["source"].to_numpy()))
    tidy(axes, xlabel=f"weight of the source ({name_label(weights.name)})", ylim=(len(rows) - 0.4, -0.6))
    return figure
