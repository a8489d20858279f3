"""Samples in a partial order: their groups, which group follows which, and the stages that a design makes of them."""

import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.data.samples import label_of, labels_of, require_table, sample_column
from mirzoo.data.study import Study
from mirzoo.data.times import sample_times
from mirzoo.errors import InputError, examples

_DESIGNS = ("I-O", "G-O", "I-R")
_MOST_STAGES = 1000
_EXAMPLE = '"IA>IIA>IIIA, IA>PCL"'

type Order = str | Iterable[Sequence[object]]


class Ordering(NamedTuple):
    """Groups of samples, and which follows which."""

    groups: list[str]
    of_sample: np.ndarray  # each sample's position in `groups`
    follows: np.ndarray  # child × parent: whether the one comes directly after the other
    column: str  # of the sample table

    def __str__(self) -> str:
        chains: list[list[int]] = []
        for child, parent in np.argwhere(self.follows):
            open_chain = next((chain for chain in chains if chain[-1] == parent), None)
            if open_chain is None:
                chains.append(open_chain := [parent])
            open_chain.append(child)
        return ", ".join(" > ".join(self.groups[group] for group in chain) for chain in chains)


class Stages(NamedTuple):
    """A stage is a set of samples that share one true level. A link is a set of steps that share one distance."""

    names: list[str]
    of_sample: np.ndarray  # each sample's position in `names`
    groups: list[str]
    members: np.ndarray  # group × stage: 1 where the stage belongs to the group
    link: np.ndarray  # stage × parent stage: the position in `links`, or -1 if that is no parent
    links: list[str]

    @property
    def has_replicates(self) -> bool:
        return len(self.of_sample) > len(self.names)


def order_samples(
    study: Study, order: Order | None = None, stage: str | None = None, time: str | None = None
) -> Ordering:
    """Group and order the samples, by `order` over the column `stage`, or by the column `time`.

    `order` is text, "IA>IIA>IIIA, IA>PCL", or such chains as lists. `stage` may be left out if only one column has
    those labels, and all three if a column is named "time".
    """
    table = require_table(study.samples, "Ordered stages need", "a column for its stage or time")
    if time is not None and (order is not None or stage is not None):
        raise InputError("A time column orders the samples by itself. Give either `time`, or `order` and `stage`.")
    if order is not None:
        return _by_order(table, _steps(order), stage)
    if stage is None and time is None:
        time = next((name for name in table if name.casefold() == "time"), None)
    if time is None:
        raise InputError(
            f"The order of the samples is not given. State it with `order` (--order {_EXAMPLE}), or name a column "
            f"of times with `time` (--time). The sample table has the columns {examples(table.columns, 20)}."
        )
    times = sample_times(study, time)
    return Ordering(times.labels, times.index, np.eye(len(times.labels), k=-1, dtype=bool), time)


def make_stages(ordering: Ordering, samples: Sequence[str], design: str = "I-O", tied: bool = True) -> Stages:
    """The stages of a design. With `tied`, all steps between the same two groups share a link."""
    if design not in _DESIGNS:
        raise InputError(
            f"There is no design {design!r}. Choose 'I-O' (each sample follows those of the group before), "
            "'G-O' (a group's samples are replicates) or 'I-R' (each sample follows those of the first group)."
        )
    follows, n_groups = ordering.follows, len(ordering.groups)
    if design == "I-R":
        has_parent = follows.any(axis=1)
        follows = np.outer(has_parent, ~has_parent)
    if design == "G-O":
        names, group, of_sample = ordering.groups, np.arange(n_groups), ordering.of_sample
    else:
        names, group, of_sample = list(samples), ordering.of_sample, np.arange(len(samples))
    if len(names) > _MOST_STAGES:
        raise InputError(
            f"{len(names):,} stages are more than the limit of {_MOST_STAGES:,}. Use fewer samples, or put them in "
            "fewer groups and use the design 'G-O'."
        )

    owners, owner = (ordering.groups, group) if tied else (names, np.arange(len(names)))
    is_step = follows[np.ix_(group, group)]
    keys, position = np.unique((owner[:, None] * len(owners) + owner)[is_step], return_inverse=True)
    link = np.full(is_step.shape, -1)
    link[is_step] = position
    links = [f"{owners[key % len(owners)]}>{owners[key // len(owners)]}" for key in keys]
    return Stages(names, of_sample, ordering.groups, np.eye(n_groups)[:, group], link, links)


def _steps(order: Order) -> list[tuple[str, str]]:
    """The (parent, child) pairs of groups that the order names."""
    written = re.split(r"[,;\n]", order) if isinstance(order, str) else list(order)
    steps: list[tuple[str, str]] = []
    for chain in written:
        parts = re.split(r"->|>|→", chain) if isinstance(chain, str) else chain
        labels = [label_of(part) for part in parts] if isinstance(parts, Iterable) else [label_of(parts)]
        if labels != [""] and (len(labels) < 2 or "" in labels):
            raise InputError(
                f"The order has {str(chain).strip()!r}, which does not lead from one group to another. Write each "
                f"chain from early to late, with commas between chains: {_EXAMPLE}."
            )
        steps += pairwise(labels)
    if not steps:
        raise InputError(f"The order is empty. Write it from early to late, as in {_EXAMPLE}.")
    return steps


def _by_order(table: pd.DataFrame, steps: list[tuple[str, str]], column: str | None) -> Ordering:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for parent, child in steps:
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError as error:
        raise InputError(f"The order goes in a circle: {' > '.join(error.args[1])}. Remove one step.") from None

    groups = list(dict.fromkeys(label for step in steps for label in step))
    labels = {name: labels_of(table[name].dropna()) for name in table}
    column = _find_column(labels, groups) if column is None else column
    column = str(sample_column(table, column, "stage", complete=True).name)
    label = labels[column]
    if empty := [group for group in groups if group not in set(label)]:
        raise InputError(
            f"The order names {examples(empty)}, but no sample has that in the column {column!r}, which holds "
            f"{examples(label.unique(), 20)}. Correct the order."
        )
    if len(unplaced := label[~label.isin(groups)]):
        raise InputError(
            f"The order does not place {examples(unplaced.unique())} ({len(unplaced)} samples in the column "
            f"{column!r}). Add a step such as '{groups[0]}>{unplaced.iloc[0]}', or leave out those samples."
        )
    position = pd.Index(groups).get_indexer
    parents, children = zip(*steps, strict=True)
    follows = np.zeros((len(groups), len(groups)), bool)
    follows[position(children), position(parents)] = True
    return Ordering(groups, position(label), follows, column)


def _find_column(labels: dict[str, pd.Series], groups: list[str]) -> str:
    """The column with most of the groups' names."""
    found = {name: len(set(label) & set(groups)) for name, label in labels.items()}
    best = [name for name, count in found.items() if count == max(found.values()) > 0]
    if not best:
        raise InputError(
            f"No column of the sample table holds the order's groups, {examples(groups, 20)}. "
            f"Its columns are {examples(labels, 20) or 'none'}. Write the order with the labels of one of them."
        )
    if not all(labels[name].equals(labels[best[0]]) for name in best):
        raise InputError(
            f"The order's groups are in several columns: {examples(best, 20)}. Name one with `stage` (--stage)."
        )
    return best[0]
