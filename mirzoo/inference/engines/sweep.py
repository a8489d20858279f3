"""The fast sweep: a compiled Gibbs scan for sparse regressions with normal noise."""

import numpy as np

from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.engines.continuous import ContinuousBlocks, ContinuousMoves, InactiveDraws
from mirzoo.inference.engines.offsets import RegressionWithOffsets
from mirzoo.inference.engines.regression import Regression
from mirzoo.inference.graph.model_graph import ModelGraph, Point

_STEPS_BETWEEN_ADAPTING = 20


class Sweep(Engine):
    name = "sweep"
    description = "the fast sweep"
    tune = 200
    first_draws = 200

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        graph.require_indicator()
        self.regression = regression = RegressionWithOffsets(graph) if graph.switches else Regression(graph)
        others = [name for name in graph.structure.free if name not in regression.own]
        regression.compare_with_model()
        self.blocks = ContinuousBlocks(graph, others, regression.dropped)
        self.integrates_out = regression.dropped

    def confirm(self, point: Point) -> None:
        self.regression.compare_with_model([(point, self.graph.example)])

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _SweepSampler(self, rng, tune)


class _SweepSampler(Sampler):
    def __init__(self, engine: Sweep, rng: np.random.Generator, tune: int) -> None:
        self._rng, self._tune, self._steps = rng, tune, 0
        self._inputs, self._slope_per_effect = engine.regression.inputs(), engine.regression.slope_per_effect
        self._move_others = ContinuousMoves(engine.blocks, rng, tune)
        self._redraw = InactiveDraws(engine.graph, engine.regression.dropped)

    def step(self, point: Point) -> Draw:
        if self._steps <= self._tune and self._steps % _STEPS_BETWEEN_ADAPTING == 0:
            self._inputs.adapt(point, self._rng)
        self._steps += 1
        point, (probability, complement, mean, mean_square), acceptance = self._inputs.sweep(point, self._rng)
        unit = self._slope_per_effect
        moments = None if unit is None else (unit * mean, unit * unit * mean_square)
        return Draw(self._move_others(point), probability, complement, moments, {"slab_acceptance": acceptance})

    def complete(self, point: Point, rng: np.random.Generator) -> Point:
        return self._redraw(point, rng)
