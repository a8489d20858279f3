"""Signs of trouble in a study: things that are allowed, but that its owner should look at before a fit."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd

from mirzoo.data.linear_algebra import centred, principal_axes
from mirzoo.errors import examples

CHECK = "Check: "  # starts a note that the summary lists apart
_MOST_ROWS, _MOST_SAMPLES_COMPARED = 1000, 1000
_FEWEST_ROWS, _FEWEST_SAMPLES = 10, 6
_FAR = 2.0
_SWAP_LOG_ODDS = 7.0
_MOST_COMPONENTS, _SUSPECTS, _MOST_SWAPS = 15, 40, 5


def few_shared_samples(shared: int, mrna: int, mirna: int) -> list[str]:
    if 2 * shared > min(mrna, mirna):
        return []
    return [
        f"{CHECK}only {shared} samples are in both tables, of {mrna} mRNA and {mirna} miRNA samples. If more should "
        "be, give them the same names"
    ]


def odd_samples(logs: dict[str, pd.DataFrame]) -> list[str]:
    """Outlying, duplicated and swapped samples, from the `mRNA` table and any `miRNA` table with its columns."""
    names = logs["mRNA"].columns
    tables = {kind: rows for kind, table in logs.items() if len(rows := _centred_rows(table)) >= _FEWEST_ROWS}
    if len(names) < _FEWEST_SAMPLES:
        return []
    notes, usual = [], np.ones(len(names), bool)
    for kind, table in tables.items():
        nearest, distance, between_any = _nearest(table)
        typical = np.median(distance)
        if len(twins := np.flatnonzero(distance <= 1e-4 * np.sqrt(np.mean(table**2)))):
            pairs = dict.fromkeys(" and ".join(sorted(names[[one, nearest[one]]])) for one in twins)
            notes.append(f"{CHECK}{kind} samples with the same values: {examples(pairs)}. Was one copied by mistake?")
        # The only sample of its kind is far from the rest too, but no farther than one kind is from another.
        far = distance > max(_FAR * typical, typical + 8 * np.median(np.abs(distance - typical)), 1.25 * between_any)
        if typical > 0 and far.any():
            listed = examples(names[far][np.argsort(-distance[far])], 5)
            notes.append(
                f"{CHECK}{far.sum()} outlying {kind} samples, up to {distance.max() / typical:.1f} times as far from "
                f"any other as is usual: {listed}. Such a sample sways the results. Leave it out if it failed, but "
                "not if it is the height of a response"
            )
            usual &= ~far
    if len(tables) == 2 and usual.sum() >= _FEWEST_SAMPLES:
        for first, second in _swaps(*(table[:, usual] for table in tables.values())):
            notes.append(
                f"{CHECK}{names[usual][first]!r} and {names[usual][second]!r} may be swapped in one table: the mRNAs "
                "of each fit the miRNAs of the other. Look at their labels"
            )
    return notes


def _centred_rows(table: pd.DataFrame) -> np.ndarray:
    """The rows that vary most, among the better expressed where there are many."""
    values = table.to_numpy()
    if len(values) > 4 * _MOST_ROWS:
        values = values[np.argsort(-values.mean(axis=1))[: 4 * _MOST_ROWS]]
    spread = values.std(axis=1)
    values = values[np.argsort(-spread)[: min(_MOST_ROWS, np.count_nonzero(spread > 1e-9))]]
    return centred(values)


def _nearest(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each sample's nearest other, the root mean square of their difference, and its median for any two."""
    compared = np.arange(0, table.shape[1], -(-table.shape[1] // _MOST_SAMPLES_COMPARED))
    square = np.sum(table**2, axis=0)
    distance = square[:, None] + square[compared] - 2 * table.T @ table[:, compared]
    distance = np.sqrt(distance.clip(0) / len(table))
    distance[compared, np.arange(len(compared))] = np.inf
    return compared[distance.argmin(axis=1)], distance.min(axis=1), float(np.median(distance[np.isfinite(distance)]))


def _swaps(mrna: np.ndarray, mirna: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of samples whose exchange makes the two tables' principal components agree far better than by chance.

    Agreement is the likelihood of a regression of one set of components on the other.
    """
    samples = mrna.shape[1]
    count = min(max(1, samples // 5), _MOST_COMPONENTS, len(mrna) // 2, len(mirna) // 2)
    genes, mirnas = _components(mrna, count), _components(mirna, count)
    needed = np.log(samples * (samples - 1) / 2) + _SWAP_LOG_ODDS
    found: list[tuple[int, int]] = []

    def likelihood(cross: np.ndarray) -> np.ndarray:
        unexplained = 1 - np.linalg.svd(cross, compute_uv=False) ** 2
        return -(samples - count - 2) / 2 * np.log(unexplained.clip(1e-3)).sum(axis=-1)

    while len(found) < _MOST_SWAPS:
        cross = genes.T @ mirnas
        residual = mirnas - genes @ cross
        misfit = np.sum(residual @ np.linalg.pinv(residual.T @ residual) * residual, axis=1)
        first, second = np.array(list(combinations(np.argsort(-misfit)[:_SUSPECTS], 2))).T
        change = (genes[first] - genes[second])[:, :, None] * (mirnas[first] - mirnas[second])[:, None, :]
        gain = likelihood(cross - change) - likelihood(cross)
        if gain.max() < needed:
            break
        pair = sorted([first[gain.argmax()], second[gain.argmax()]])
        mirnas[pair] = mirnas[pair[::-1]]
        found.append((pair[0], pair[1]))
    return found


def _components(table: np.ndarray, count: int) -> np.ndarray:
    """Samples × components, each of length 1."""
    if table.shape[1] <= len(table):
        return principal_axes(table)[1][:, :count]
    scores = table.T @ principal_axes(table.T)[1][:, :count]
    return scores / np.linalg.norm(scores, axis=0)
