"""Compiled passes over the edges, for regressions in which all targets of a miRNA share one effect.

Each works on a gene × sample `residual`: the data, plus `regressor[miRNA]` times the effect for every active edge.
`weighted` is `regressor` times the noise's precision matrix, and `square` the two's product for each miRNA. An edge
with effect λ then has the log Bayes factor -λ·d - λ²·square/2, where d is `weighted` times the residual without it.

The passes write into their first arrays: a copy of the residual would cost as much as the pass.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mirzoo.compiling import compiled

_pass = partial(compiled, allocates=False)


class Edges(NamedTuple):
    gene: np.ndarray
    mirna: np.ndarray
    first_of_gene: np.ndarray  # gene g has edges first_of_gene[g] to first_of_gene[g + 1]
    by_mirna: np.ndarray  # the edges, sorted by miRNA
    first_of_mirna: np.ndarray  # positions in by_mirna

    @classmethod
    def of(cls, gene: np.ndarray, mirna: np.ndarray) -> "Edges":
        """From index arrays that are sorted by gene and leave out no gene or miRNA."""
        gene, mirna = np.array(gene, np.int64), np.array(mirna, np.int64)
        first_of_gene, first_of_mirna = (np.r_[0, np.bincount(index).cumsum()] for index in (gene, mirna))
        return cls(gene, mirna, first_of_gene, np.argsort(mirna, kind="stable"), first_of_mirna)


class Regressors(NamedTuple):
    regressor: np.ndarray
    weighted: np.ndarray
    square: np.ndarray

    @classmethod
    def of(cls, regressor: np.ndarray, weighted: np.ndarray) -> "Regressors":
        regressor, weighted = np.ascontiguousarray(regressor), np.ascontiguousarray(weighted)
        return cls(regressor, weighted, np.einsum("kt,kt->k", regressor, weighted))


@partial(_pass, forceinline=True, fastmath={"reassoc"})  # summing in any order lets the processor use its vectors
def _dot(first: np.ndarray, row: int, second: np.ndarray, other_row: int) -> float:
    total = 0.0
    for column in range(first.shape[1]):
        total += first[row, column] * second[other_row, column]
    return total


@partial(_pass, forceinline=True)
def _add(table: np.ndarray, row: int, amount: float, rows: np.ndarray, other_row: int) -> None:
    if amount:
        for column in range(table.shape[1]):
            table[row, column] += amount * rows[other_row, column]


@_pass
def _summed_out(space: np.ndarray, row: int, count: int) -> float:
    """Σ log(1 + exp(x)) over a row of log odds. Each exp(-|x|) is left two rows further down."""
    total, product = 0.0, 1.0
    for i in range(count):
        odds = space[row, i]
        space[2 + row, i] = small = math.exp(-abs(odds))
        total, product = total + (odds if odds > 0 else 0.0), product * (1 + small)
        if product > 1e300:  # one logarithm serves many edges
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@_pass
def add_regulation(table: np.ndarray, edges: Edges, amount: np.ndarray, rows: np.ndarray) -> None:
    """Add each edge's `amount` times its miRNA's row to its gene's row."""
    for edge in range(len(amount)):
        _add(table, edges.gene[edge], amount[edge], rows, edges.mirna[edge])


@_pass
def draw_edges(
    residual: np.ndarray,
    active: np.ndarray,
    effect: np.ndarray,
    conditional: np.ndarray,
    space: np.ndarray,
    edges: Edges,
    design: Regressors,
    log_odds: np.ndarray,
    proposal: np.ndarray,
    threshold: np.ndarray,
    uniform: np.ndarray,
) -> None:
    """For each miRNA: a Metropolis step for its effect with its indicators summed out, then a draw of those.

    A `proposal` is taken if the log likelihood rises by more than `threshold`. `conditional` receives the edges' log
    odds, and `space` is four rows of working space.
    """
    for mirna in range(len(effect)):
        old, new, square = effect[mirna], proposal[mirna], design.square[mirna]
        first = edges.first_of_mirna[mirna]
        count = edges.first_of_mirna[mirna + 1] - first
        for i in range(count):  # a loop of its own, so that the processor can fetch many genes' rows at once
            edge = edges.by_mirna[first + i]
            d = _dot(design.weighted, mirna, residual, edges.gene[edge]) - active[edge] * old * square
            space[0, i] = log_odds[edge] - old * (d + 0.5 * old * square)
            space[1, i] = log_odds[edge] - new * (d + 0.5 * new * square)
        accepted = int(_summed_out(space, 1, count) - _summed_out(space, 0, count) > threshold[mirna])
        effect[mirna] = new if accepted else old
        for i in range(count):
            edge, odds, small = edges.by_mirna[first + i], space[accepted, i], space[2 + accepted, i]
            before, conditional[edge] = active[edge] * old, odds
            active[edge] = uniform[first + i] * (1 + small) < (1.0 if odds > 0 else small)
            _add(residual, edges.gene[edge], active[edge] * effect[mirna] - before, design.regressor, mirna)


@_pass
def swap_edges(
    residual: np.ndarray,
    active: np.ndarray,
    effect: np.ndarray,
    edges: Edges,
    design: Regressors,
    log_odds: np.ndarray,
    uniform: np.ndarray,
) -> None:
    """Offer each edge's state to another edge of its gene. Co-expressed miRNAs could hardly change places otherwise."""
    for edge in range(len(active)):
        gene = edges.gene[edge]
        place = uniform[edge] * (edges.first_of_gene[gene + 1] - edges.first_of_gene[gene])
        other = edges.first_of_gene[gene] + int(place)
        if active[edge] == active[other]:
            continue
        on, off = (edge, other) if active[edge] else (other, edge)
        leaving, entering = edges.mirna[on], edges.mirna[off]
        lost, gained = effect[leaving], effect[entering]
        change = (
            log_odds[off]
            - log_odds[on]
            + lost * (_dot(design.weighted, leaving, residual, gene) - 0.5 * lost * design.square[leaving])
            - gained * (_dot(design.weighted, entering, residual, gene) + 0.5 * gained * design.square[entering])
            + lost * gained * _dot(design.weighted, leaving, design.regressor, entering)
        )
        if place - int(place) < math.exp(change):  # what the choice left of the uniform is itself uniform
            active[on], active[off] = 0, 1
            _add(residual, gene, -lost, design.regressor, leaving)
            _add(residual, gene, gained, design.regressor, entering)


@_pass
def scan_edges(
    residual: np.ndarray,
    active: np.ndarray,
    uniform: np.ndarray,
    unregulated: np.ndarray,
    effect: np.ndarray,
    edges: Edges,
    design: Regressors,
    log_odds: np.ndarray,
    redraw: bool,
) -> float:
    """Take each gene's edges in turn, with its later ones off, and return the sum of the log normalisers.

    With `redraw`, the uniforms decide the indicators. Without, they are made into uniforms that would give the
    present ones. The result is the log of the indicators' unnormalised posterior over their chance in this scan.
    `residual` is one row of working space.
    """
    total = 0.0
    for gene in range(len(unregulated)):
        for column in range(unregulated.shape[1]):
            residual[0, column] = unregulated[gene, column]
        for edge in range(edges.first_of_gene[gene], edges.first_of_gene[gene + 1]):
            mirna = edges.mirna[edge]
            d = _dot(design.weighted, mirna, residual, 0)
            odds = log_odds[edge] - effect[mirna] * (d + 0.5 * effect[mirna] * design.square[mirna])
            small = math.exp(-abs(odds))
            probability = (1.0 if odds > 0 else small) / (1 + small)
            total += (odds if odds > 0 else 0.0) + math.log(1 + small)
            if redraw:
                active[edge] = uniform[edge] < probability
            elif active[edge]:
                uniform[edge] *= probability
            else:
                uniform[edge] = probability + uniform[edge] * (1 - probability)
            _add(residual, 0, active[edge] * effect[mirna], design.regressor, mirna)
    return total


@_pass
def update_edges(
    residual: np.ndarray,
    probability: np.ndarray,
    updated: np.ndarray,
    effect: np.ndarray,
    effect_square: np.ndarray,
    edges: Edges,
    design: Regressors,
    log_odds: np.ndarray,
) -> None:
    """Mean-field update of each edge's probability and `updated` log odds, given the effects' first two moments."""
    for edge in range(len(probability)):
        gene, mirna = edges.gene[edge], edges.mirna[edge]
        mean, square, before = effect[mirna], design.square[mirna], probability[edge]
        d = _dot(design.weighted, mirna, residual, gene) - before * mean * square
        updated[edge] = log_odds[edge] - mean * d - 0.5 * effect_square[mirna] * square
        probability[edge] = 1 / (1 + math.exp(-updated[edge]))
        _add(residual, gene, (probability[edge] - before) * mean, design.regressor, mirna)


@_pass
def update_effects(
    residual: np.ndarray,
    effect: np.ndarray,
    probability: np.ndarray,
    edges: Edges,
    design: Regressors,
    prior_mean: np.ndarray,
) -> None:
    """Mean-field update of each miRNA's exponential factor: its mean is the positive root of a·ν² + b·ν - 1."""
    for mirna in range(len(effect)):
        old, square = effect[mirna], design.square[mirna]
        start, stop = edges.first_of_mirna[mirna], edges.first_of_mirna[mirna + 1]
        a, b = 0.0, 1 / prior_mean[mirna]
        for position in range(start, stop):
            edge = edges.by_mirna[position]
            d = _dot(design.weighted, mirna, residual, edges.gene[edge]) - probability[edge] * old * square
            a, b = a + 2 * square * probability[edge], b + probability[edge] * d
        root = math.sqrt(b * b + 4 * a)
        effect[mirna] = 2 / (b + root) if b >= 0 else (root - b) / (2 * a)
        for position in range(start, stop):
            edge = edges.by_mirna[position]
            _add(residual, edges.gene[edge], probability[edge] * (effect[mirna] - old), design.regressor, mirna)
