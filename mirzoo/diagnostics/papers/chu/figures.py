"""Figures of a fitted network."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from mirzoo.data.network.graph import LEVELS, MIRNA, MRNA, PROTEIN
from mirzoo.diagnostics.papers.chu.tables import LIKELY, network, support_of
from mirzoo.diagnostics.plots.style import BLUE, GREY, LIGHT_GREY, RED, new_figure, plain, tidy

_MOST_REGULATORS, _MOST_POINTS = 12, 5000
_FILLS = {MIRNA: "#fdebc8", MRNA: "#eeeeee", PROTEIN: "#d5efe6"}


def plot_network(fit: xr.DataTree, gene: str, least: float = LIKELY) -> Figure:
    """A gene's mRNA and protein with their likely regulators, miRNAs on the left and proteins on the right."""
    table = network(fit, gene)
    support, levels = support_of(table), [level for level in LEVELS if (table["target_kind"] == level).any()]
    table = table[table[support] >= least]
    sides = [table[table["regulator_kind"] == kind].head(_MOST_REGULATORS) for kind in (MIRNA, PROTEIN)]
    figure = new_figure(5.5, max(2.6, 1 + 0.36 * max(map(len, sides))))
    axes = figure.subplots()
    centres = {
        level: _node(axes, 0, y, f"{gene}\n{level}", level)
        for level, y in zip(LEVELS, (0.72, 0.28), strict=True)
        if level in levels
    }
    if len(centres) == 2:
        _arrow(axes, centres[MRNA], centres[PROTEIN], "-|>", GREY, 1.2)
    for x, kind, edges in zip((-1, 1), (MIRNA, PROTEIN), sides, strict=True):
        names = edges.sort_values("target_kind", kind="stable")["regulator"].unique()
        heights = np.linspace(1, 0, 2 * len(names) + 1)[1::2]
        nodes = {name: _node(axes, x, y, name, kind) for name, y in zip(names, heights, strict=True)}
        for _, edge in edges.iterrows():
            style, colour = ("-[, widthB=0.35, lengthB=0", BLUE) if edge["effect"] < 0 else ("-|>", RED)
            _arrow(
                axes, nodes[edge["regulator"]], centres[edge["target_kind"]], style, colour, 2.2 * edge[support] ** 2
            )
    hidden = len(table) - sum(map(len, sides))
    title = f"{support.capitalize()} of {least:g} or more" + f"; {hidden} more not shown" * (hidden > 0)
    axes.set(xlim=(-1.4, 1.4), ylim=(0, 1))
    axes.set_title(title, fontsize=10)
    axes.axis("off")
    for label, colour in [("lowers", BLUE), ("raises", RED)]:
        axes.plot([], [], color=colour, label=label)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _node(axes: Axes, x: float, y: float, label: str, kind: str) -> Text:
    box = {"boxstyle": "round, pad=0.4", "facecolor": _FILLS[kind], "edgecolor": LIGHT_GREY}
    return axes.text(x, y, plain(label), ha="center", va="center", fontsize=9, bbox=box)


def _arrow(axes: Axes, start: Text, end: Text, style: str, colour: str, width: float) -> None:
    patches = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
    line = {"arrowstyle": style, "color": colour, "linewidth": width, "shrinkB": 4} | patches
    axes.annotate("", end.get_position(), start.get_position(), arrowprops=line, zorder=4)


def _by_level(fit: xr.DataTree) -> tuple[pd.DataFrame, str]:
    table = network(fit)
    table, support = table[table["regulator_kind"] == MIRNA], support_of(table)
    table = table.assign(signed=table[support] * np.where(table["effect"] < 0, 1, -1))
    return table.pivot(index=["regulator", "target"], columns="target_kind", values="signed").reindex(
        columns=LEVELS
    ).dropna(), support


def plot_levels(fit: xr.DataTree) -> Figure:
    """Each pair's support for an edge into the mRNA, against that for an edge into the protein given the mRNA."""
    pairs, support = _by_level(fit)
    pairs = pairs.loc[pairs.abs().max(axis=1).nlargest(_MOST_POINTS).index]
    figure = new_figure(5.5, 4.4)
    axes = figure.subplots()
    falls, rises = pairs.max(axis=1) >= LIKELY, pairs.min(axis=1) <= -LIKELY
    axes.scatter(
        pairs[MRNA], pairs[PROTEIN], 12, np.select([falls, rises], [BLUE, RED], LIGHT_GREY), alpha=0.7, linewidths=0
    )
    for line in (axes.axhline, axes.axvline):
        line(LIKELY, color=GREY, linewidth=0.6, linestyle=":")
    counts = (pairs >= LIKELY).value_counts()
    for label, corner, x, y in [
        ("mRNA", (True, False), 1, -0.9),
        ("translation", (False, True), -0.55, 1.08),
        ("both", (True, True), 1, 1.08),
    ]:
        axes.text(x, y, f"{label}: {counts.get(corner, 0):,}", ha="right", fontsize=9, color=BLUE)
    labels = {f"{axis}label": f"raises ← {support}, {level} → lowers" for axis, level in zip("xy", LEVELS, strict=True)}
    tidy(axes, xlim=(-1.05, 1.05), ylim=(-1.05, 1.2), **labels)
    ticks = np.linspace(-1, 1, 5)
    for set_ticks in (axes.set_xticks, axes.set_yticks):
        set_ticks(ticks, [f"{abs(tick):g}" for tick in ticks])
    return figure
