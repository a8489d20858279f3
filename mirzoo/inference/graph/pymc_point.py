"""Converts between mirzoo's points and PyMC's, which hold transformed values under other names."""

import pytensor.tensor as pt
from pytensor.graph.basic import Variable

from mirzoo.inference.graph.model_graph import ModelGraph, Point


class PyMCPoints:
    def __init__(self, graph: ModelGraph) -> None:
        model, structure = graph.model, graph.structure
        self._value_names = {rv.name: model.rvs_to_values[rv].name for rv in model.free_RVs}

        def forward() -> list[Variable]:
            return [structure.to_unbounded(name, structure.value[name]) for name in structure.free]

        def backward() -> list[Variable]:
            pairs = zip(structure.free, forward(), strict=True)
            values = {name: pt.tensor(f"value:{name}", dtype=like.dtype, shape=like.type.shape) for name, like in pairs}
            return list(structure.from_unbounded(values)[0].values())

        self._forward, self._backward = graph.function("to PyMC", forward), graph.function("from PyMC", backward)

    def natural(self, values: Point) -> Point:
        # Copies, since PyMC's workers write into the same arrays at every draw.
        given = {f"value:{name}": values[value_name].copy() for name, value_name in self._value_names.items()}
        return dict(zip(self._value_names, self._backward(given), strict=True))

    def transformed(self, point: Point) -> Point:
        return dict(zip(self._value_names.values(), self._forward(point), strict=True))
