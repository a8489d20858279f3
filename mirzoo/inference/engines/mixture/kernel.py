"""The compiled sweeps for regressions with unit noise whose slab is a mixture of normals.

The state is each edge's effect, which is 0 where the edge is off. An edge is drawn with its component and its effect in
one step, from products of the regressors, so nothing here depends on the number of samples.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mirzoo.compiling import compiled

_MOST_EXPONENT = 300.0
_TABLE_END, _TABLE_STEPS = 6, 64  # in sds, and for each sd. The error of interpolating is below one in a million
_LEAST_RIVALRY = 0.3  # the correlation from which two edges of a gene are also drawn together
_CLEAR = 2.0  # in sds: weaker effects do not keep single edges from mixing


class Design(NamedTuple):
    first_edge: np.ndarray  # gene g has edges first_edge[g] to first_edge[g + 1]
    mirna: np.ndarray  # of each edge
    row: np.ndarray  # of each edge: the number of its regressor
    gram: np.ndarray  # regressor × miRNA: its products with the regressors of its fold
    cross: np.ndarray  # of each edge: its regressor times its gene's values
    mean: np.ndarray  # of each component
    variance: np.ndarray
    usual_square: float  # of a regressor
    rivals: np.ndarray  # rows of a gene and two of its edges, whose regressors are correlated


class Prior(NamedTuple):
    p: np.ndarray  # of each edge
    weights: np.ndarray  # of each component
    table: np.ndarray  # for regressors of the usual length: the slab's Bayes factor, as a cubic in each cell of a grid


def design(
    first_edge: np.ndarray,
    mirna: np.ndarray,
    row: np.ndarray,
    gram: np.ndarray,
    cross: np.ndarray,
    mean: np.ndarray,
    sd: np.ndarray,
) -> Design:
    usual = float(gram[row, mirna].max())
    made = Design(first_edge, mirna, row, gram, cross, mean, sd**2, usual or 1.0, np.zeros((0, 3), int))
    return made._replace(rivals=_find_rivals(made))


def component_tables(design: Design) -> np.ndarray:
    """Cell × power × component. Times the components' weights, it is a `Prior`'s table."""
    length, mean, variance = math.sqrt(design.usual_square), design.mean, design.variance
    z = np.linspace(-_TABLE_END, _TABLE_END, 2 * _TABLE_END * _TABLE_STEPS + 1)[:, None] * length
    shrink = 1 / (1 + design.usual_square * variance)
    value = np.sqrt(shrink) * np.exp(shrink * (z * (mean + variance * z / 2) - design.usual_square * mean**2 / 2))
    slope, rise = value * shrink * (mean + variance * z) * length / _TABLE_STEPS, np.diff(value, axis=0)
    cubic = [value[:-1], slope[:-1], 3 * rise - 2 * slope[:-1] - slope[1:], slope[:-1] + slope[1:] - 2 * rise]
    return np.stack(cubic, axis=1)


def correlations(design: Design) -> np.ndarray:
    """miRNA × miRNA, between their regressors."""
    gram = design.gram.reshape(-1, design.gram.shape[1], design.gram.shape[1])
    length = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))
    scale = (length[:, :, None] * length[:, None]).sum(axis=0)
    return gram.sum(axis=0) / np.maximum(scale, 1e-300)


_inner = partial(compiled, allocates=False, forceinline=True, fastmath={"contract", "arcp"})


@_inner
def _factor(design: Design, square: float, z: float, k: int) -> float:
    """The log Bayes factor of component k. z is the regressor times the residual, and `square` that times itself."""
    mean, variance = design.mean[k], design.variance[k]
    shrink = 1 / (1 + square * variance)
    return math.log(shrink) / 2 + shrink * (z * (mean + variance * z / 2) - square * mean * mean / 2)


@_inner
def _slab_factor(design: Design, prior: Prior, square: float, z: float) -> float:
    """The Bayes factor of the whole slab. Every visit needs it, and the table is ten times as fast as the formula."""
    place = (z / math.sqrt(design.usual_square) + _TABLE_END) * _TABLE_STEPS
    if 0 <= place < len(prior.table) and square > (1 - 1e-9) * design.usual_square:
        cell = np.uint64(place)
        x = place - cell
        return prior.table[cell, 0] + x * (prior.table[cell, 1] + x * (prior.table[cell, 2] + x * prior.table[cell, 3]))
    total, excess = 0.0, _excess(design, square, z)
    for k in range(len(design.mean) if square else 0):
        total += prior.weights[k] * math.exp(_factor(design, square, z, k) - excess)
    return total + 1e-300 if square else 1.0


@_inner
def _excess(design: Design, square: float, z: float) -> float:
    """What to take off all components' log Bayes factors to keep them finite. The edge is then on in any case."""
    top = _MOST_EXPONENT
    if z * z > 2 * _MOST_EXPONENT * square:
        for k in range(len(design.mean)):
            top = max(top, _factor(design, square, z, k))
    return top - _MOST_EXPONENT


@_inner
def _square(design: Design, edge: int) -> float:
    return design.gram[design.row[edge], design.mirna[edge]]


@_inner
def _move(design: Design, gene: int, edge: int, change: float, left: np.ndarray) -> None:
    """Keep `left`, each regressor times the residual, up to date when an edge's effect changes."""
    products = design.gram[design.row[edge]]
    # Unsigned indices need no test for being negative.
    for other in range(np.uint64(design.first_edge[gene]), np.uint64(design.first_edge[gene + 1])):
        left[other] -= products[np.uint64(design.mirna[other])] * change


@_inner
def _draw_effect(
    design: Design, prior: Prior, square: float, z: float, uniform: float, rng: np.random.Generator
) -> float:
    """Of an edge that is on. `uniform` lies between 0 and the slab's Bayes factor."""
    k, excess = 0, _excess(design, square, z)
    while k < len(design.mean) - 1:
        uniform -= prior.weights[k] * math.exp(_factor(design, square, z, k) - excess)
        if uniform < 0:
            break
        k += 1
    if uniform >= 0 and prior.weights[k] * math.exp(_factor(design, square, z, k) - excess) < uniform:
        k = 0  # the table's rounding must not pick a component that the data rule out
    precision = square + 1 / design.variance[k]
    return (z + design.mean[k] / design.variance[k]) / precision + rng.standard_normal() / math.sqrt(precision)


@_inner
def _visit(
    design: Design, prior: Prior, gene: int, edge: int, effect: np.ndarray, left: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Draw an edge with its effect. Return its regressor times the residual without it, and the slab's Bayes factor."""
    square, p = _square(design, edge), prior.p[edge]
    z = left[edge] + square * effect[edge]
    factor = _slab_factor(design, prior, square, z)
    uniform = rng.random() * (1 - p + p * factor)
    new = _draw_effect(design, prior, square, z, uniform / p, rng) if uniform < p * factor else 0.0
    if new != effect[edge]:
        _move(design, gene, edge, new - effect[edge], left)
        effect[edge] = new
    return z, factor


@compiled
def unexplained(design: Design, effect: np.ndarray) -> np.ndarray:
    """For each edge, its regressor times its gene's residual."""
    left = design.cross.copy()
    for gene in range(len(design.first_edge) - 1):
        for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
            if effect[edge]:
                _move(design, gene, edge, effect[edge], left)
    return left


@compiled
def bayes_factors(design: Design, effect: np.ndarray) -> np.ndarray:
    """Component × edge: each edge's, given the effects of its gene's other edges."""
    factors, left = np.empty((len(design.mean), len(effect))), unexplained(design, effect)
    for edge in range(len(effect)):
        square = _square(design, edge)
        z = left[edge] + square * effect[edge]
        excess = _excess(design, square, z)
        for k in range(len(design.mean)):
            factors[k, edge] = math.exp(_factor(design, square, z, k) - excess)
    return factors


@compiled
def sweep(design: Design, prior: Prior, effect: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Update `effect` in place, and return four rows of conditional probabilities.

    They are those of each edge being on; being off; being on if its gene's residual had the other sign; and being on
    if the gene had no other edge.
    """
    left, summary = unexplained(design, effect), np.empty((4, len(effect)))
    _draw_rivals(design, prior, effect, left, rng)
    for gene in range(len(design.first_edge) - 1):
        for edge in range(np.uint64(design.first_edge[gene]), np.uint64(design.first_edge[gene + 1])):
            z, summary[0, edge] = _visit(design, prior, gene, edge, effect, left, rng)
            summary[2, edge] = _slab_factor(design, prior, _square(design, edge), -z)
            summary[3, edge] = _slab_factor(design, prior, _square(design, edge), design.cross[edge])
    for edge in range(len(effect)):
        p = prior.p[edge]
        summary[1, edge] = (1 - p) / (1 - p + p * summary[0, edge])
        for row in (0, 2, 3):
            summary[row, edge] = p * summary[row, edge] / (1 - p + p * summary[row, edge])
    return summary


@compiled
def carry_over(design: Design, old: Prior, new: Prior, effect: np.ndarray, rng: np.random.Generator) -> float:
    """Give one edge after another its new prior, and draw it afresh, in place. Return the log importance weight.

    Each edge is summed out of its own factor of the weight. The reverse move must retrace the order, so that is random.
    """
    left, backward, log_weight, product = unexplained(design, effect), rng.random() < 0.5, 0.0, 1.0
    for gene in range(len(design.first_edge) - 1):
        start, stop = design.first_edge[gene], design.first_edge[gene + 1]
        for place in range(start, stop):
            edge = np.uint64(start + stop - 1 - place if backward else place)
            z, factor = _visit(design, new, gene, edge, effect, left, rng)
            before = 1 - old.p[edge] + old.p[edge] * _slab_factor(design, old, _square(design, edge), z)
            product *= (1 - new.p[edge] + new.p[edge] * factor) / before
            if not 1e-50 < product < 1e50:
                log_weight, product = log_weight + np.log(product), 1.0
    return log_weight + np.log(product)


@compiled
def _find_rivals(design: Design) -> np.ndarray:
    """Each edge with a clear association, with the two of its gene's other edges that are most like it."""
    rivals, count = np.empty((2 * len(design.cross), 3), np.int64), 0
    for gene in range(len(design.first_edge) - 1):
        start, stop = design.first_edge[gene], design.first_edge[gene + 1]
        for edge in range(start, stop):
            if design.cross[edge] ** 2 <= _CLEAR**2 * _square(design, edge):
                continue
            likeness = np.zeros(stop - start)
            for other in range(start, stop):
                scale = math.sqrt(_square(design, edge) * _square(design, other))
                if other != edge and scale > 0:
                    # Among equals the next edges win, so that the pairs link them all.
                    nearness = 1 - 1e-6 * ((other - edge) % (stop - start))
                    likeness[other - start] = design.gram[design.row[edge], design.mirna[other]] / scale * nearness
            for _ in range(2):
                best = likeness.argmax()
                if likeness[best] > _LEAST_RIVALRY:
                    rivals[count, 0], rivals[count, 1], rivals[count, 2] = gene, edge, start + best
                    likeness[best], count = 0.0, count + 1
    return rivals[:count].copy()


@compiled
def _draw_rivals(design: Design, prior: Prior, effect: np.ndarray, left: np.ndarray, rng: np.random.Generator) -> None:
    """Draw two edges together, so that a large effect can pass from one to the other, or be shared between them."""
    n = len(design.mean) + 1  # the last state is off
    mean, variance, weights = (
        np.append(design.mean, 0.0),
        np.append(design.variance, 0.0),
        np.append(prior.weights, 1.0),
    )
    table, chances = np.empty(n * n), np.empty(n * n)
    for gene, first, second in design.rivals:
        if not (effect[first] or effect[second]) or rng.random() < 0.5:
            continue
        a, b, c = _square(design, first), _square(design, second), design.gram[design.row[first], design.mirna[second]]
        u = left[first] + a * effect[first] + c * effect[second]
        v = left[second] + b * effect[second] + c * effect[first]
        for cell in range(n * n - 1):  # not both off, so that the move can always be reversed
            i, j = divmod(cell, n)
            r, s = u - a * mean[i] - c * mean[j], v - b * mean[j] - c * mean[i]
            ii, jj, ij, determinant = _covariance(a, b, c, variance[i], variance[j])
            table[cell] = (mean[i] * (u + r) + mean[j] * (v + s) + ii * r * r + jj * s * s) / 2 + ij * r * s
            chances[cell] = weights[i] * weights[j] / math.sqrt(determinant)
            chances[cell] *= prior.p[first] if i < n - 1 else 1 - prior.p[first]
            chances[cell] *= prior.p[second] if j < n - 1 else 1 - prior.p[second]
            table[cell] = table[cell] if chances[cell] > 0 else -np.inf
        top, total = table[:-1].max(), 0.0
        for cell in range(n * n - 1):
            total += chances[cell] * math.exp(table[cell] - top) if table[cell] - top > -40 else 0.0
            table[cell] = total
        i, j = divmod(int(np.searchsorted(table[:-1], rng.random() * total, "right")), n)
        r, s = u - a * mean[i] - c * mean[j], v - b * mean[j] - c * mean[i]
        ii, jj, ij, _ = _covariance(a, b, c, variance[i], variance[j])
        noise, slope = math.sqrt(ii) * rng.standard_normal(), ij / ii if ii else 0.0
        one = mean[i] + ii * r + ij * s + noise
        other = mean[j] + ij * r + jj * s + slope * noise + math.sqrt(max(jj - slope * ij, 0.0)) * rng.standard_normal()
        for edge, new in ((first, one), (second, other)):
            _move(design, gene, edge, new - effect[edge], left)
            effect[edge] = new


@_inner
def _covariance(a: float, b: float, c: float, first: float, second: float) -> tuple[float, float, float, float]:
    """Two effects' posterior variances and covariance, and by how much the data divide the determinant.

    `a`, `b` and `c` are the regressors' squares and their product, and `first` and `second` the prior variances.
    """
    determinant = (1 + a * first) * (1 + b * second) - c * c * first * second
    ii, jj = first * (1 + b * second) / determinant, second * (1 + a * first) / determinant
    return ii, jj, -c * first * second / determinant, determinant


@compiled
def with_rivals(design: Design, alike: np.ndarray) -> np.ndarray:
    """The edges whose gene has another edge of an `alike` miRNA."""
    found = np.zeros(len(design.cross), np.bool_)
    for gene in range(len(design.first_edge) - 1):
        for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
            for other in range(design.first_edge[gene], edge):
                if alike[design.mirna[edge], design.mirna[other]]:
                    found[edge] = found[other] = True
    return np.flatnonzero(found)
