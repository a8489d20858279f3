"""The fast sweep: a compiled Gibbs scan for sparse regressions with normal noise."""

import numpy as np

from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.engines.continuous import ContinuousBlocks, ContinuousMoves, InactiveDraws
from mirzoo.inference.graph.model_graph import ModelGraph, Point


class Sweep(Engine):
    name = "sweep"
    description = "the fast sweep"
    tune = 200
    first_draws = 200

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        from mirzoo.inference.engines.regression import Regression  # imports numba

        self.regression = regression = Regression(graph)
        others = [name for name in graph.structure.free if name not in regression.own]
        self.blocks = ContinuousBlocks(graph, others, [regression.effect])
        self.integrates_out = [regression.effect]

    def confirm(self, point: Point) -> None:
        self.regression.compare_with_model([(point, self.graph.example)])

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _SweepSampler(self, rng, tune)


class _SweepSampler(Sampler):
    def __init__(self, engine: Sweep, rng: np.random.Generator, tune: int) -> None:
        from mirzoo.inference.engines.regression import RegressionInputs
        from mirzoo.inference.kernels import sweep as kernel

        self._regression = regression = engine.regression
        self._rng, self._tune, self._steps, self._kernel = rng, tune, 0, kernel.sweep
        self._inputs = RegressionInputs(regression)
        self._move_others = ContinuousMoves(engine.blocks, rng, tune)
        self._redraw = InactiveDraws(engine.graph, [regression.effect])
        self._needs_stand_in = regression.slab_kind != kernel.EXPONENTIAL
        self._stand_in = np.ones(engine.graph.n_edges)

    def step(self, point: Point) -> Draw:
        regression, inputs = self._regression, self._inputs
        slab_draws = self._stand_in
        if self._needs_stand_in:
            slab_draws = self._draw_slab(point)
            if self._steps <= self._tune and self._steps % 20 == 0:
                self._match_stand_in(point)
        self._steps += 1

        prior = inputs.prior(point, self._stand_in)
        state, summary, acceptance = self._kernel(
            regression.design, inputs.response(point), prior, inputs.state(point), slab_draws, self._rng
        )
        point = self._move_others(point | dict(zip(regression.own, state, strict=False)))

        probability, complement, mean, mean_square = summary
        unit = regression.slope_per_effect
        moments = None if unit is None else (unit * mean, unit * unit * mean_square)
        return Draw(point, probability, complement, moments, {"slab_acceptance": acceptance})

    def _draw_slab(self, point: Point) -> np.ndarray:
        return np.array(self._redraw.from_prior(point, self._rng)[self._regression.effect], float)

    def _match_stand_in(self, point: Point) -> None:
        """Scale each edge's stand-in like its slab. Any scale is exact; a close one mixes better."""
        draws = [self._draw_slab(point) for _ in range(12)]
        self._stand_in = np.maximum(np.sort(np.abs(draws), axis=0)[6:10].mean(axis=0), 1e-12)

    def complete(self, point: Point, rng: np.random.Generator) -> Point:
        return self._redraw(point, rng)
