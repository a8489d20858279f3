"""Moves the continuous variables that an indicator engine does not update itself."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.engines.hamiltonian import Hamiltonian
from mirzoo.inference.graph.density import by_gene, data_key, edge_terms, why_not_by_gene
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.graph.unbounded import Unbounded, total
from mirzoo.inference.state import Stateful


class ContinuousBlocks:
    """The variables `names`, split into those that belong to genes and those that genes share.

    `dropped` are the edge variables that are integrated out where the edge is off. Conditioning on them instead would
    be valid, but thousands of unused effects would pin down the noise and the slab's parameters.
    """

    def __init__(self, graph: ModelGraph, names: Sequence[str], dropped: Sequence[str]) -> None:
        self.graph, self.dropped, names = graph, tuple(dropped), graph.moving(names)
        for name in names:
            if not graph.structure.is_continuous(name):
                raise UnsupportedModelError(f"it has no move for the discrete variable {name!r}")
        axes = {name: graph.gene_axes[name][1] for name in names if name in graph.gene_axes}
        self.local = [name for name, axis in axes.items() if not graph.structure.transforms_along(name, axis)]
        if self.local and why_not_by_gene(graph, self.local):
            self.local = [name for name in self.local if name in dropped or not why_not_by_gene(graph, [name])]
        self.shared = [name for name in names if name not in self.local]


class ContinuousMoves(Stateful):
    """One chain's Hamiltonian moves on both blocks."""

    STATE = ("_rng", "_moves")

    def __init__(self, blocks: ContinuousBlocks, rng: np.random.Generator, tune: int) -> None:
        self._rng = rng
        self._moves = [
            _Block(blocks, names, names is blocks.local, tune) for names in (blocks.local, blocks.shared) if names
        ]

    def __call__(self, point: Point) -> Point:
        for move in self._moves:
            point = move(point, self._rng)
        return point


class _Block(Stateful):
    STATE = ("_kernel",)

    def __init__(self, blocks: ContinuousBlocks, names: Sequence[str], local: bool, tune: int) -> None:
        self._graph, self._dropped = graph, dropped = blocks.graph, blocks.dropped
        terms = partial(edge_terms, graph, graph.structure.terms_with(names), dropped, summed=not local)
        key = local, dropped, data_key(graph)
        self._block = block = Unbounded(graph, names, key, terms, partial(by_gene, graph) if local else total)
        group = np.zeros(block.size, int)
        if local:
            group = np.concatenate([graph.gene_of(*pair).ravel() for pair in zip(names, block.shapes, strict=True)])
        self._kernel = Hamiltonian(group, graph.n_genes if local else 1, tune)

    def __call__(self, point: Point, rng: np.random.Generator) -> Point:
        block, free = self._block, None
        if self._graph.indicator and not set(block.names).isdisjoint(self._dropped):
            used = [self._graph.in_use(name, point) > 0 if name in self._dropped else True for name in block.names]
            free = np.concatenate([np.broadcast_to(*part).ravel() for part in zip(used, block.shapes, strict=True)])
        position = self._kernel.move(block.position(point), partial(block.density, rest=point), rng, free)
        return block.point(position, point)


class InactiveDraws:
    """Draws the dropped edge variables from their prior wherever the edge is off, which is their exact conditional."""

    def __init__(self, graph: ModelGraph, dropped: Sequence[str]) -> None:
        self._in_use, self._dropped, self._draw = graph.in_use, dropped, graph.draws(*dropped)

    def from_prior(self, point: Point, rng: np.random.Generator) -> Point:
        return dict(zip(self._dropped, map(_off_zero, self._draw(point, rng)), strict=True))

    def __call__(self, point: Point, rng: np.random.Generator) -> Point:
        fresh = self.from_prior(point, rng).items()
        return point | {name: np.where(self._in_use(name, point), _off_zero(point[name]), new) for name, new in fresh}


def _off_zero(values: np.ndarray) -> np.ndarray:
    """A very vague gamma's values round to 0, where its density is infinite."""
    return np.where(values == 0, 1e-300, values) if values.dtype == float else values
