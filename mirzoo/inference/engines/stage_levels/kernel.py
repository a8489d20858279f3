"""Compiled scans for genes whose levels follow their miRNAs' along ordered stages.

They work in coordinates in which, with the genes' own levels integrated out, each gene is a weighted regression:
`residual[g] = values[g] + sum of effect[e] * level[mirna[e]]` has independent entries of precision `weight[g]`.
Each scan updates its first argument and `residual` in place. With standard normals as `noise` it is a Gibbs scan, and
with zeros it is coordinate ascent.
"""

import math
from functools import partial

import numpy as np

from mirzoo.compiling import compiled

BLOCK = 16  # effects that move together; a limit keeps the time in proportion to the number of edges

_vectorised = partial(compiled, fastmath={"reassoc", "contract"})


@_vectorised
def scan_effects(
    effect: np.ndarray,
    residual: np.ndarray,
    weight: np.ndarray,
    level: np.ndarray,
    first_edge: np.ndarray,
    mirna: np.ndarray,
    precision: np.ndarray,
    linear: np.ndarray,
    noise: np.ndarray,
    offset: int,
    overshoot: float,
) -> None:
    """Move each gene's effects, whose prior is exp(linear * effect - precision * effect² / 2).

    A gene with more than `BLOCK` edges has its first block cut short by `offset`. A block goes past its mean by
    the share `overshoot` of its way there, with less noise to make up for it (Adler's over-relaxation).
    """
    n, damping = level.shape[1], math.sqrt(1 - overshoot**2)
    factor, move, weighted = np.empty((BLOCK, BLOCK)), np.empty(BLOCK), np.empty(n)
    for gene in range(len(residual)):
        start, stop = first_edge[gene], first_edge[gene + 1]
        size = BLOCK - offset if stop - start > BLOCK else stop - start
        while size > 0:
            for i in range(size):  # a row of the Cholesky factor, and of the forward solve
                edge, own = start + i, mirna[start + i]
                slope = linear[edge] - precision[edge] * effect[edge]
                for s in range(n):
                    weighted[s] = weight[gene, s] * level[own, s]
                    slope -= weighted[s] * residual[gene, s]
                for j in range(i + 1):
                    total, other = 0.0, mirna[start + j]
                    for s in range(n):
                        total += weighted[s] * level[other, s]
                    for k in range(j):
                        total -= factor[i, k] * factor[j, k]
                    if j < i:
                        factor[i, j] = total * factor[j, j]
                        slope -= factor[i, j] * move[j]
                    else:  # the diagonal is kept inverted
                        factor[i, i] = 1 / math.sqrt(max(total, 0.0) + precision[edge])
                move[i] = slope * factor[i, i]
            for i in range(size - 1, -1, -1):
                total, own = (1 + overshoot) * move[i] + damping * noise[start + i], mirna[start + i]
                for j in range(i + 1, size):
                    total -= factor[j, i] * move[j]
                move[i] = total = total * factor[i, i]
                effect[start + i] += total
                for s in range(n):
                    residual[gene, s] += total * level[own, s]
            start += size
            size = min(BLOCK, stop - start)


@_vectorised
def scan_levels(
    level: np.ndarray,
    residual: np.ndarray,
    weight: np.ndarray,
    first_edge: np.ndarray,
    gene: np.ndarray,
    effect: np.ndarray,
    scale: np.ndarray,
    walk: np.ndarray,
    anchor: np.ndarray,
    diagonal: np.ndarray,
    linear: np.ndarray,
    noise: np.ndarray,
) -> None:
    """Move each miRNA's levels, one coordinate at a time. The edges are sorted by miRNA here.

    Apart from its genes, miRNA m has the precision `scale[m] * walk + anchor + diag(diagonal[m])` and `linear[m]`.
    That is nearly diagonal in these coordinates, so a joint draw would cost a factorisation and gain little.
    """
    n = level.shape[1]
    pull, stiffness, move = np.empty(n), np.empty(n), np.empty(n)
    for m in range(len(level)):
        for s in range(n):
            pull[s], stiffness[s] = linear[m, s] - diagonal[m, s] * level[m, s], diagonal[m, s]
        for edge in range(first_edge[m], first_edge[m + 1]):
            target, size = gene[edge], effect[edge]
            for s in range(n):
                pull[s] -= size * weight[target, s] * residual[target, s]
                stiffness[s] += size * size * weight[target, s]
        for s in range(n):
            slope = pull[s]
            for t in range(n):
                slope -= (scale[m] * walk[s, t] + anchor[s, t]) * level[m, t]
            curvature = stiffness[s] + scale[m] * walk[s, s] + anchor[s, s]
            move[s] = slope / curvature + noise[m, s] / math.sqrt(curvature)
            level[m, s] += move[s]
        for edge in range(first_edge[m], first_edge[m + 1]):
            target, size = gene[edge], effect[edge]
            for s in range(n):
                residual[target, s] += size * move[s]
