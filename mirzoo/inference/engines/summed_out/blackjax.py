"""blackjax's NUTS on the same summed-out density. It runs on request, on whatever device JAX has."""

from typing import Any

import numpy as np

from mirzoo.inference.engines.base import Draw, Sampler
from mirzoo.inference.engines.summed_out.nuts import TARGET_ACCEPTANCE, MarginalEngine, WhitenedSampler
from mirzoo.inference.graph.model_graph import ModelGraph, Point


class Blackjax(MarginalEngine):
    name = "blackjax"
    description = "blackjax's NUTS, with any indicators summed out"
    compiles = True

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "kernels"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Each process compiles for itself, which also puts its JAX into double precision."""
        vars(self).update(state)
        if self.marginal.continuous:
            self.kernels = _Kernels(self)

    def _sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _BlackjaxSampler(self, rng, tune)


class _Kernels:
    """Compiled once for all chains. One step at a time, so that a run shows its progress and can be stopped."""

    def __init__(self, engine: MarginalEngine) -> None:
        import blackjax
        import jax
        from blackjax.adaptation.mass_matrix import mass_matrix_adaptation
        from blackjax.adaptation.step_size import dual_averaging_adaptation

        from mirzoo.inference.engines.summed_out.jax_density import jax_density

        graph, block = engine.graph, engine.marginal.block(plain=True)
        starts = [block.position(graph.start_point(np.random.default_rng(seed))) for seed in (0, 1)]
        density = jax_density(graph, block, starts)

        def step(seed: Any, z: Any, step_size: Any, metric: Any, approximation: Any) -> tuple[Any, dict[str, Any]]:
            def whitened_density(z: Any) -> Any:
                return density(z if approximation is None else approximation[0] + approximation[1] @ z)

            nuts = blackjax.nuts(whitened_density, step_size, metric)
            state, info = nuts.step(jax.random.key(seed), nuts.init(z))
            stats = {"diverging": info.is_divergent, "energy": info.energy, "n_steps": info.num_integration_steps}
            return state.position, stats | {"step_size": step_size, "nuts_acceptance": info.acceptance_rate}

        self.step, self.approximation = jax.jit(step), jax.device_put(engine.approximation)
        self.start_step_size, self.tune_step_size, _ = map(jax.jit, dual_averaging_adaptation(TARGET_ACCEPTANCE))
        self.start_metric, *adapt_metric = mass_matrix_adaptation(is_diagonal_matrix=True)
        self.tune_metric, self.finish_metric = map(jax.jit, adapt_metric)


class _BlackjaxSampler(WhitenedSampler):
    """Warms up in Stan's windows. In whitened coordinates only the step size is left to learn."""

    STATE = (*WhitenedSampler.STATE, "_step_size", "_metric", "_averages", "_schedule", "_variances")

    def __init__(self, engine: Blackjax, rng: np.random.Generator, tune: int) -> None:
        from blackjax.adaptation.window_adaptation import build_schedule

        super().__init__(engine, rng)
        self._engine, self._step_size, self._metric, kernels = engine, 1.0, np.ones(self.block.size), engine.kernels
        self._averages = kernels.start_step_size(self._step_size)
        if self.approximation is None and tune:
            self._schedule, self._variances = (
                np.array(build_schedule(tune)).tolist(),
                kernels.start_metric(self.block.size),
            )
        else:
            self._schedule, self._variances = [[False, False]] * tune, None

    def step(self, point: Point) -> Draw:
        kernels, seed = self._engine.kernels, self.rng.integers(2**63)
        z, stats = kernels.step(seed, self.z, self._step_size, self._metric, kernels.approximation)
        self.z, stats = np.asarray(z), {name: value.item() for name, value in stats.items()}
        if self._schedule:
            self._adapt(stats["nuts_acceptance"], *self._schedule.pop(0))
        return self.conditional.draw(self.point_at(self.z), stats)

    def _adapt(self, acceptance: float, learns_metric: bool, ends_window: bool) -> None:
        kernels = self._engine.kernels
        self._averages = kernels.tune_step_size(self._averages, acceptance)
        settles = ends_window or not self._schedule
        self._step_size = float(np.exp(self._averages.log_step_size_avg if settles else self._averages.log_step_size))
        if learns_metric:
            self._variances = kernels.tune_metric(self._variances, self.z)
        if ends_window:
            self._variances = kernels.finish_metric(self._variances)
            self._metric = np.asarray(self._variances.inverse_mass_matrix)
            self._averages = kernels.start_step_size(self._step_size)
