"""The paper's overviews of an experiment: heat maps, clusters of profiles and multidimensional scaling."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from mirzoo.data.samples.columns import sample_column
from mirzoo.data.study import Study
from mirzoo.diagnostics.papers.chu.differential import log_tables
from mirzoo.diagnostics.plots.style import GREY, new_figure, nth_colour, plain, tidy
from mirzoo.errors import InputError

_MOST_ROWS = 2000  # of a heat map; more than it has pixels
_MOST_LINES = 40  # drawn for a cluster
_MARKERS = "os^Dv"


def _tables(study: Study, features: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """The varying rows of each kind that `features`, a table with `kind` and `name`, lists and has not deselected."""
    if features is not None and "selected" in features:
        features = features[features["selected"]]
    tables = {}
    for kind, table in log_tables(study).items():
        listed = True if features is None else table.index.isin(features["name"][features["kind"] == kind])
        if len(rows := table[(table.std(axis=1) > 0) & listed]):
            tables[kind] = rows
    if not tables:
        raise InputError("No feature is selected, so there is nothing to show. Leave `features` out to show all.")
    return tables


def _z_scores(table: pd.DataFrame) -> pd.DataFrame:
    return table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0)


def plot_heat_maps(study: Study, by: str, features: pd.DataFrame | None = None) -> Figure:
    """Standardised values of each kind, with like features together and the samples in the order of the column `by`."""
    tables, labels = _tables(study, features), sample_column(study.samples, by, "grouping").sort_values(kind="stable")
    figure = new_figure(3 * len(tables) + 0.6, 3.8)
    starts = np.flatnonzero(~labels.duplicated())
    for axes, (kind, table) in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True):
        z = _z_scores(table.loc[table.std(axis=1).nlargest(_MOST_ROWS).index, labels.index])
        order = leaves_list(linkage(z.fillna(0), "average")) if len(z) > 1 else [0]
        image = axes.imshow(z.iloc[order], aspect="auto", cmap="RdBu_r", vmin=-2.5, vmax=2.5, interpolation="nearest")
        shown = f"{len(z):,} most variable of " * (len(z) < len(table))
        tidy(axes, title=f"{kind}s ({shown}{len(table):,})", yticks=[], xlabel=plain(by))
        ticks = starts[:: 1 + len(starts) // 12]
        axes.set_xticks(ticks - 0.5, map(plain, labels.iloc[ticks]), fontsize=8, rotation=-45, ha="left")
    figure.colorbar(image, ax=figure.axes, label="sds from the mean", shrink=0.7)
    return figure


def cluster_profiles(
    study: Study, time: str, condition: str, features: pd.DataFrame | None = None, clusters: int = 3, seed: int = 0
) -> pd.DataFrame:
    """Standardised mean profiles by `condition` and `time`, under each feature's `kind`, k-means `cluster` and name."""
    from sklearn.cluster import KMeans

    cells = [sample_column(study.samples, condition, "condition"), sample_column(study.samples, time, "time")]
    found = []
    for kind, table in _tables(study, features).items():
        profiles = _z_scores(table.T.groupby(cells).mean().T).dropna(how="all")
        points = profiles.fillna(0).to_numpy()
        count = min(clusters, len(np.unique(points, axis=0)))
        cluster = 1 + KMeans(count, n_init=5, random_state=seed).fit_predict(points)
        found.append(profiles.set_axis(pd.MultiIndex.from_arrays([[kind] * len(cluster), cluster, profiles.index])))
    return pd.concat(found).rename_axis(["kind", "cluster", "name"])


def plot_clusters(profiles: pd.DataFrame) -> Figure:
    """The paper's Figure 2, from `cluster_profiles`: a column for each kind, a row for each cluster."""
    kinds, n_clusters = profiles.index.unique("kind"), profiles.index.get_level_values("cluster").max()
    figure = new_figure(2.8 * len(kinds), 1.7 * n_clusters + 0.7)
    grid = figure.add_gridspec(n_clusters, len(kinds))
    for (kind, cluster), members in profiles.groupby(["kind", "cluster"]):
        axes = figure.add_subplot(grid[cluster - 1, kinds.get_loc(kind)])
        for condition, colour, _ in _styles(profiles.columns.unique(0)):
            lines = members[condition]
            axes.plot(lines.columns, lines.head(_MOST_LINES).T, color=colour, alpha=0.15, linewidth=0.6)
            axes.plot(lines.columns, lines.mean(), color=colour, linewidth=2, label=plain(condition))
        tidy(axes, title=f"{kind} cluster {cluster} (n = {len(members):,})", ylim=(-2.6, 2.6))
    figure.supylabel("sds from the mean", fontsize=10)
    axes.set_xlabel(plain(profiles.columns.names[1]))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return figure


def scale_samples(table: pd.DataFrame) -> pd.DataFrame:
    """Classical multidimensional scaling of the samples' Euclidean distances, in two dimensions."""
    table = table.dropna(axis=1, how="all")
    _, lengths, directions = np.linalg.svd(table.sub(table.mean(axis=1), axis=0).fillna(0), full_matrices=False)
    return pd.DataFrame(directions[:2].T * lengths[:2], table.columns).reindex(columns=[0, 1], fill_value=0.0)


def plot_scaling(study: Study, by: str, features: pd.DataFrame | None = None) -> Figure:
    """The samples of each kind of data in two dimensions, marked by the column `by`."""
    tables, labels = _tables(study, features), sample_column(study.samples, by, "grouping")
    figure = new_figure(2.9 * len(tables), 3.3)
    for axes, (kind, table) in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True):
        points = scale_samples(table)
        for label, colour, marker in _styles(pd.Index(labels.dropna().unique()).sort_values()):
            axes.scatter(
                *points[labels[points.index] == label].T.to_numpy(), 16, colour, marker=marker, label=plain(label)
            )
        tidy(axes, title=f"{kind}s", xlabel="first dimension", ylabel="second dimension")
        axes.tick_params(colors=GREY, labelsize=8)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return figure


def _styles(labels: pd.Index) -> Iterator[tuple[object, str, str]]:
    return ((label, nth_colour(i), _MARKERS[i % len(_MARKERS)]) for i, label in enumerate(labels))
