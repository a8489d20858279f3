"""blackjax's NUTS on the same summed-out density. It runs on request, on whatever device JAX has."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.traversal import explicit_graph_inputs

from mirzoo.inference.engines.base import Draw, Sampler
from mirzoo.inference.engines.nuts import TARGET_ACCEPTANCE, MarginalEngine, RoundSampler
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.graph.structure import preparing, substitute


class Blackjax(MarginalEngine):
    name = "blackjax"
    description = "blackjax's NUTS, with any indicators summed out"

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.tune = max(self.tune, 300)  # its warm-up learns the metric from scratch
        if self.marginal.continuous:
            self._prepare()

    def _prepare(self) -> None:
        import blackjax
        import jax
        from pymc.sampling.jax import get_jaxified_graph

        block = self.marginal.block()
        with preparing:
            inputs, density = block.symbolic_density()
            # JAX needs every shape to be known, so the data become constants.
            known = self.graph.data | self.graph.example
            roots = [root for root in explicit_graph_inputs([density]) if root not in inputs]
            [density] = substitute([density], {root: pt.constant(known[root.name]) for root in roots})
            function = get_jaxified_graph(inputs, [density])

        def log_density(z: Any) -> Any:
            position = z if self.approximation is None else self.approximation[0] + self.approximation[1] @ z
            return function(*block.split(position).values())[0]

        warm_up = blackjax.window_adaptation(blackjax.nuts, log_density, target_acceptance_rate=TARGET_ACCEPTANCE)
        self.warm_up = jax.jit(lambda key, z, steps: warm_up.run(key, z, steps)[0], static_argnums=2)
        self.kernel = jax.jit(
            lambda key, state, step_size, metric: blackjax.nuts(log_density, step_size, metric).step(key, state)
        )
        self.key = jax.random.key

    def _sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _BlackjaxSampler(self, rng, tune)


class _BlackjaxSampler(RoundSampler):
    def __init__(self, engine: Blackjax, rng: np.random.Generator, tune: int) -> None:
        super().__init__(engine, rng)
        self._engine, self._tune, self._steps = engine, tune, 0

    def step(self, point: Point) -> Draw:
        key = self._engine.key(self.rng.integers(2**31))
        if self._steps == 0:  # blackjax warms up in one compiled loop
            self._state, tuned = self._engine.warm_up(key, self.z, max(self._tune, 1))
            self._tuned = tuned["step_size"], tuned["inverse_mass_matrix"]
        self._steps += 1
        if self._steps <= self._tune:
            return self.conditional.draw(point, {})
        self._state, info = self._engine.kernel(key, self._state, *self._tuned)
        stats = {"diverging": info.is_divergent, "energy": info.energy, "n_steps": info.num_integration_steps}
        point = self.point_at(np.asarray(self._state.position))
        return self.conditional.draw(point, {name: value.item() for name, value in stats.items()})
