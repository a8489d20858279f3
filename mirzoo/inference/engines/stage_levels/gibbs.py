"""Blocked Gibbs sampling of miRNAs' and genes' levels along ordered stages, and of the effects that link them."""

from collections.abc import Callable

import numpy as np

from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.engines.continuous import ContinuousBlocks, ContinuousMoves
from mirzoo.inference.engines.hamiltonian import Hamiltonian
from mirzoo.inference.engines.stage_levels.conditionals import (
    Collapsed,
    CommonScale,
    Conditionals,
    Distances,
    compare_with_model,
)
from mirzoo.inference.engines.stage_levels.form import LAYERS, Form, has_stage_levels
from mirzoo.inference.graph.model_graph import ModelGraph, Point

# In a smaller study the shared variables' moves would take most of the time, so they take turns.
_MANY_EDGES = 10_000
_OVERRELAXATION = 0.4  # offsets the effects' autocorrelation; more would slow the mixing of the precisions
_RESPONSE_INTERVAL = 30  # sweeps of the warm-up


class StageLevelsGibbs(Engine):
    name = "walk_gibbs"
    description = "blocked Gibbs sampling along the stages"
    tune = 300
    first_draws = 500
    most_draws = 5000

    @classmethod
    def is_meant_for(cls, graph: ModelGraph) -> bool:
        return has_stage_levels(graph)

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.form = Form(graph)
        compare_with_model(self.form)
        self.blocks = ContinuousBlocks(graph, self.form.others, [])

    def confirm(self, point: Point) -> None:
        compare_with_model(self.form, [point, self.graph.example])

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _StageLevelsSampler(self, rng, tune)


class _StageLevelsSampler(Sampler):
    STATE = ("_rng", "_sweeps", "_state", "_move_others", "_kernels", "_responses")

    def __init__(self, engine: StageLevelsGibbs, rng: np.random.Generator, tune: int) -> None:
        self._form, self._rng, self._tune, self._sweeps = engine.form, rng, tune, 0
        self._state = state = Conditionals(engine.form, engine.graph.example)
        self._move_others = ContinuousMoves(engine.blocks, rng, tune)
        self._period = 1 if engine.graph.n_edges >= _MANY_EDGES else 3
        self._distances = [Distances(state, layer) for layer in LAYERS]
        self._kernels = [Hamiltonian(np.zeros(each.size, int), 1, tune // self._period) for each in self._distances]
        self._scales, self._responses = [CommonScale(state, layer) for layer in LAYERS], np.zeros(0)

    def start(self, point: Point) -> Point:
        self._state.load(point)
        self._state.start_at_data()
        return self._point()

    def _point(self) -> Point:
        return {name: self._state.value[name] for name in self._form.graph.structure.free}

    def _is_turn(self, turn: int) -> bool:
        return (self._sweeps - turn) % self._period == 0

    def step(self, point: Point) -> Draw:
        form, state, rng = self._form, self._state, self._rng
        collapsed = Collapsed(state, rng.standard_normal)
        if "effect" in form.own:
            self._draw_effects(collapsed)
        collapsed.move_levels(effect_variance=np.zeros(form.n_mirnas))
        if "trend" in form.own:
            self._draw_normal("trend", *state.trend_given_rest())
        for layer in LAYERS:
            if f"{layer}_array" in form.own:
                self._draw_normal(f"{layer}_array", *state.array_given_rest(layer))
            for name in filter(form.own.__contains__, state.precisions(layer)):
                self._draw_precision(name, *state.squares(name))
        moves = zip(self._distances, self._kernels, self._scales, strict=True)
        for turn, (distances, kernel, scale) in enumerate(moves, 1):
            if distances.size and self._is_turn(turn):
                distances.move_to(kernel.move(distances.position(), distances.density(), rng))  # type: ignore[arg-type]
            if scale.applies and self._is_turn(turn):
                scale.apply(_slice_from_zero(scale.density(), rng))
        if form.others:
            state.load(self._move_others(self._point()))
        self._sweeps += 1
        return Draw(self._point())

    def _draw_normal(self, name: str, mean: np.ndarray, precision: np.ndarray) -> None:
        self._state.value[name] = mean + self._rng.standard_normal(mean.shape) / np.sqrt(precision)

    def _draw_precision(self, name: str, count: float, squares: np.ndarray) -> None:
        shape, rate = self._state.prior[name]
        self._state.value[name] = np.asarray(self._rng.standard_gamma(shape + count / 2) / (rate + squares / 2))

    def _draw_effects(self, collapsed: Collapsed) -> None:
        """And their prior's parents. A Student-t is a normal whose precision has a gamma factor, drawn each time."""
        own, value, rng = self._form.own, self._state.value, self._rng
        df, location, precision = self._state.reader.effect(value)
        squares = (value["effect"] - location) ** 2
        precision = typical = np.broadcast_to(precision, squares.shape).copy()
        if df is not None:
            precision = typical * rng.chisquare(np.squeeze(df) + 1, len(squares)) / (df + typical * squares)
        if "effect_precision" in own:
            precision = precision / value["effect_precision"]
            self._draw_precision("effect_precision", len(squares), precision @ squares)
            precision *= value["effect_precision"]
        collapsed.move_effects(precision, precision * location, rng.random(), _OVERRELAXATION)
        if "score_weight" in own and self._is_turn(0):
            if self._sweeps <= self._tune and self._sweeps % _RESPONSE_INTERVAL == 0:
                self._responses = collapsed.responses(typical)
            collapsed.draw_score_weight(precision, self._responses)


def _slice_from_zero(log_density: Callable[[float], float], rng: np.random.Generator, width: float = 2.0) -> float:
    """One slice-sampling move of a number that is now 0."""
    floor, low = log_density(0.0) - rng.standard_exponential(), -width * rng.random()
    high = low + width
    while log_density(proposal := rng.uniform(low, high)) < floor:
        low, high = (proposal, high) if proposal < 0 else (low, proposal)
    return proposal
