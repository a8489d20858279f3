"""The continuous variables, with any indicators summed out: sampled by PyMC's NUTS, or at their mode."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from pymc.step_methods.hmc.quadpotential import QuadPotentialDiagAdapt

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.engines.laplace import find_mode, laplace
from mirzoo.inference.engines.summed_out.marginal import Marginal
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.graph.unbounded import Unbounded
from mirzoo.inference.pymc_internals import nuts_on

type Approximation = tuple[np.ndarray, np.ndarray] | None  # the mode and the spread around it
TARGET_ACCEPTANCE = 0.8
_LONG_ENOUGH = np.pi / 2  # when whitened, a path this long gives an independent draw; a U-turn takes twice as long


class MarginalEngine(Engine):
    """Samples in coordinates that are whitened by the Laplace approximation, where there is one."""

    first_draws = 150
    most_draws = 4000
    sums_out = True

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.marginal = Marginal(graph)
        starts = [graph.start_point(np.random.default_rng(seed)) for seed in (0, 1)]
        self.approximation: Approximation = None
        if self.marginal.continuous:
            self.approximation = graph.known_mode() or laplace(self.marginal.block(), *starts)
        self.tune = 500 if self.approximation is None else 100

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return self._sampler(rng, tune) if self.marginal.continuous else MarginalSampler(self.marginal)

    def _sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _NutsSampler(self, rng, tune)


class SumOut(MarginalEngine):
    name = "sum_out"
    description = "NUTS with the indicators summed out"

    def __init__(self, graph: ModelGraph) -> None:
        graph.require_indicator()
        super().__init__(graph)


class Nuts(MarginalEngine):
    name = "nuts"
    description = "NUTS"

    def __init__(self, graph: ModelGraph) -> None:
        for name in graph.structure.free:
            if not graph.structure.is_continuous(name):
                raise UnsupportedModelError(f"{name!r} is discrete")
        super().__init__(graph)


class MarginalSampler(Sampler):
    """Stays where it is: enough when no continuous variable is free."""

    def __init__(self, marginal: Marginal) -> None:
        self.conditional = marginal.conditional()

    def step(self, point: Point) -> Draw:
        return self.conditional.draw(point, {})

    def complete(self, point: Point, rng: np.random.Generator) -> Point:
        return self.conditional.complete(point, rng)


class WhitenedSampler(MarginalSampler):
    """Keeps its own position, `z`, in the whitened coordinates."""

    STATE: ClassVar[tuple[str, ...]] = ("rng", "z")

    def __init__(self, engine: MarginalEngine, rng: np.random.Generator) -> None:
        super().__init__(engine.marginal)
        self.block, self.rest, self.rng = engine.marginal.block(), engine.graph.example, rng
        self.approximation = engine.approximation

    def start(self, point: Point) -> Point:
        overdispersed = 1.5 * self.rng.standard_normal(self.block.size)
        self.z = self.block.position(point) if self.approximation is None else overdispersed
        return self.point_at(self.z)

    def point_at(self, z: np.ndarray) -> Point:
        return self.block.point(_position(self.approximation, z), self.rest)


def _position(approximation: Approximation, z: np.ndarray) -> np.ndarray:
    return z if approximation is None else approximation[0] + approximation[1] @ z


def _whitened_density(
    block: Unbounded, rest: Point, approximation: Approximation, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Not a method: NUTS would then hold its sampler in a cycle, which keeps a finished chain in memory."""
    value, gradient = block.density(_position(approximation, z), rest)
    return value, gradient if approximation is None else gradient @ approximation[1]


class _NutsSampler(WhitenedSampler):
    STATE = (*WhitenedSampler.STATE, "_steps_to_tune", "_sampling_state")

    def __init__(self, engine: MarginalEngine, rng: np.random.Generator, tune: int) -> None:
        super().__init__(engine, rng)
        self._steps_to_tune, size = tune, self.block.size
        # The approximation counts as many draws when the metric adapts: a short warm-up would only add noise to it.
        weight, window = (10, 101) if self.approximation is None else (100, tune + 1)
        metric = QuadPotentialDiagAdapt(
            size,
            np.zeros(size),
            np.ones(size),
            weight,
            adaptation_window=window,
            discard_window=20,
            rng=rng.spawn(1)[0],
        )
        density = partial(_whitened_density, self.block, self.rest, self.approximation)
        options = {"potential": metric, "target_accept": TARGET_ACCEPTANCE, "step_scale": 1.0}
        self._nuts = nuts_on(density, size, rng=rng.spawn(1)[0], **options)

    @property
    def _sampling_state(self) -> Any:
        return self._nuts.sampling_state, self._nuts.max_treedepth, self._nuts.early_max_treedepth

    @_sampling_state.setter
    def _sampling_state(self, state: Any) -> None:
        self._nuts.sampling_state, self._nuts.max_treedepth, self._nuts.early_max_treedepth = state

    def step(self, point: Point) -> Draw:
        if self._steps_to_tune == 0:
            self._nuts.stop_tuning()
        if self.approximation is not None and self._steps_to_tune >= 0:
            step_size = self._nuts.step_adapt.current(self._nuts.tune)
            depth = int(np.clip(np.ceil(np.log2(_LONG_ENOUGH / step_size + 1)), 3, 10))
            self._nuts.max_treedepth = self._nuts.early_max_treedepth = depth
        self._steps_to_tune -= 1
        with np.errstate(all="ignore"):
            moved, [stats] = self._nuts.step({"z": self.z})
        self.z = moved["z"]
        kept = {"diverging": stats["diverging"], "energy": stats["energy"], "n_steps": stats["tree_size"]}
        kept |= {"step_size": stats["step_size"], "nuts_acceptance": stats["mean_tree_accept"]}
        return self.conditional.draw(self.point_at(self.z), kept)


class Mode(Engine):
    name = "mode"
    description = "the posterior mode, with the indicators summed out"
    samples = False
    sums_out = True

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        if graph.n_edges:
            graph.require_indicator()
        self.marginal, self.point = Marginal(graph), graph.start_point(np.random.default_rng(0))
        if self.marginal.continuous:
            block, known = self.marginal.block(), graph.known_mode()
            if (mode := known[0] if known else find_mode(block, self.point)) is None:
                raise UnsupportedModelError("the search for a mode found none")
            self.point = block.point(mode, self.point)

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _AtMode(self)


class _AtMode(MarginalSampler):
    def __init__(self, engine: Mode) -> None:
        super().__init__(engine.marginal)
        self._mode = engine.point

    def start(self, point: Point) -> Point:
        return self._mode
