"""Collapsed Gibbs sampling of an acyclic network, through an order of its regulators."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import xarray as xr
from scipy.special import ndtri

from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.engines.continuous import ContinuousBlocks, ContinuousMoves
from mirzoo.inference.engines.network import kernel
from mirzoo.inference.engines.network.form import GAP, INDICATORS, LIKELIHOOD, NEEDED, RANK, SIGNS, VARIANCE, Form
from mirzoo.inference.graph.model_graph import ModelGraph, Point

_FIRST_ROOM = 16  # parents of one feature; doubled whenever it is too little
_COLDEST_SAMPLES = 10  # warm-up starts as if there were this many, so that early edges can still turn round
_HEATING = 0.8  # the share of the warm-up over which the likelihood gains its full weight


class NetworkGibbs(Engine):
    name = "network"
    description = "collapsed Gibbs sampling of the network"
    tune = 200

    @classmethod
    def is_meant_for(cls, graph: ModelGraph) -> bool:
        return set(NEEDED) <= set(graph.structure.value)

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.form = form = Form(graph)
        graph.has_certain_edges = True  # the order rules edges out, even if the example's happens not to
        structure = graph.structure
        # Coefficients that only their prior bears on while their arc is absent.
        self.stale = [
            name
            for name in ("effect", "protein_effect")
            if name in structure.free and set(structure.terms_with([name])) <= {name, LIKELIHOOD}
            if graph.example[name].shape == form.arcs.source[form.parts[name]].shape and graph.can_draw(name)
        ]
        self.integrates_out = [*self.stale, INDICATORS[1]]
        others = [name for name in structure.free if name not in form.drawn]
        self.blocks = ContinuousBlocks(graph, others, ["effect"] if "effect" in form.integrated else [])
        self.gaps = list(_gaps_by_feature(form))
        [spread] = graph.values("feature_sd")({})
        self.units = spread[form.arcs.target] / spread[form.arcs.source]  # from sds to the user's

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _NetworkSampler(self, rng, tune)

    def confirm(self, point: Point) -> None:
        self.form.compare_with_model([self.graph.example, point])

    def groups(self, samplers: Sequence[Sampler]) -> dict[str, xr.Dataset]:
        """`links`: the probability of each edge from a protein, and its effect if it is there."""
        own = cast("Sequence[_NetworkSampler]", samplers)
        sums = np.array([sampler.link_sums for sampler in own])
        n_draws = np.array([sampler.n_summed for sampler in own])
        weight, first, second = sums.sum(axis=0)
        with np.errstate(all="ignore"):
            mean = first / weight
            half_width = ndtri(0.975) * np.sqrt(np.maximum(second / weight - mean**2, 0))
        columns = {
            "probability": np.minimum(weight / n_draws.sum(), 1),
            "chain_difference": np.ptp(sums[:, 0] / n_draws[:, None], axis=0),
            "effect": mean,
            "effect_low": mean - half_width,
            "effect_high": mean + half_width,
        }
        return {"links": xr.Dataset({name: ("link", values) for name, values in columns.items()})}


class _NetworkSampler(Sampler):
    STATE = ("_rng", "_steps", "_move_others", "_work", "link_sums", "n_summed")

    def __init__(self, engine: NetworkGibbs, rng: np.random.Generator, tune: int) -> None:
        self._engine, self._form, self._rng, self._tune, self._steps = engine, engine.form, rng, tune, 0
        arcs = engine.form.arcs
        self._has_others = bool(engine.blocks.local or engine.blocks.shared)
        self._move_others = ContinuousMoves(engine.blocks, rng, tune)
        self._priors = {name: engine.graph.draws(name) for name in engine.stale}
        self._work = kernel.workspace(arcs, engine.form.n_units, _FIRST_ROOM)
        self._terms: kernel.Terms | None = None
        self.link_sums, self.n_summed = np.zeros((3, len(engine.graph.example[INDICATORS[1]]))), 0

    def start(self, point: Point) -> Point:
        empty = {name: np.zeros_like(point[name]) for name in INDICATORS}
        return point | empty | {RANK: self._rng.uniform(*self._form.rank_bounds, self._form.n_units)}

    def step(self, point: Point) -> Draw:
        form, rng = self._form, self._rng
        if not self._steps or self._has_others:
            point = self.complete(point, rng)
        if self._terms is None or self._has_others:
            self._terms = form.terms(point)
        elif len(form.gap_feature):
            self._terms = kernel.Terms(*form.products(point), *self._terms[3:])
        state, found = self._sweep(point, self._terms)
        point = self._point_of(state, point)
        if GAP in form.drawn:
            point[GAP] = self._draw_gaps(point)
        if self._has_others:
            point = self._move_others(self.complete(point, rng))

        units, (edges, links, _) = self._engine.units, form.parts.values()
        slope = found.mean * units
        slope_square = slope**2 + found.variance * units**2
        if self._steps == self._tune:
            self.link_sums[:], self.n_summed = 0, 0
        self.link_sums += found.probability[links] * [np.ones_like(slope[links]), slope[links], slope_square[links]]
        self._steps, self.n_summed = self._steps + 1, self.n_summed + 1
        stats = {"n_linked": float(point[INDICATORS[1]].sum())}
        return Draw(
            point, found.probability[edges], found.complement[edges], (slope[edges], slope_square[edges]), stats
        )

    def _sweep(self, point: Point, terms: kernel.Terms) -> tuple[kernel.State, kernel.Conditionals]:
        form, arcs, rng = self._form, self._form.arcs, self._rng
        still_to_heat = max(1 - self._steps / (_HEATING * self._tune), 0) if self._tune else 0
        heat = min(1.0, _COLDEST_SAMPLES / form.y.shape[1]) ** still_to_heat
        uniform, gamma = rng.random(kernel.uniforms_needed(arcs, form.n_units)), rng.standard_gamma(terms.shape)
        while True:
            work, n_arcs = self._work, len(arcs.source)
            state = kernel.State(np.argsort(point[RANK]), form.present(point), np.zeros(n_arcs), np.empty(len(gamma)))
            found = kernel.Conditionals(*np.zeros((4, n_arcs)))
            kernel.sweep(arcs, terms, state, work, found, heat, uniform, gamma, rng.standard_normal(work.solved.shape))
            if not work.overflowed[0]:
                return state, found
            self._work = kernel.workspace(arcs, form.n_units, 2 * len(work.probe))

    def _point_of(self, state: kernel.State, point: Point) -> Point:
        form, rank = self._form, np.empty(len(state.order))
        rank[state.order] = np.sort(self._rng.uniform(*self._form.rank_bounds, len(rank)))
        point = point | {RANK: rank} | ({VARIANCE: state.variance} if VARIANCE in form.drawn else {})
        for name, part in zip(INDICATORS, form.parts.values(), strict=False):
            point[name] = state.present[part].astype(point[name].dtype)
        for name in form.integrated:
            part = form.parts[name]
            point[name] = np.where(state.present[part], SIGNS[name] * state.coefficient[part], point[name])
        return point

    def _draw_gaps(self, point: Point) -> np.ndarray:
        """Each feature's missing values in turn, given its parents and its children."""
        to_errors, values = self._form.to_errors(point), point[GAP].copy()
        errors = to_errors @ self._form.completed(point)
        for feature, gaps, directions, inverse in self._engine.gaps:
            column = slice(to_errors.indptr[feature], to_errors.indptr[feature + 1])
            equations, weights = to_errors.indices[column], to_errors.data[column]
            precision = weights @ weights
            pull = weights @ errors[equations] + np.sqrt(precision) * self._rng.standard_normal(errors.shape[1])
            change = -pull @ inverse / precision
            values[gaps] += change
            errors[equations] += weights[:, None] * (change @ directions)
        return values

    def complete(self, point: Point, rng: np.random.Generator) -> Point:
        present, parts = self._form.present(point), self._form.parts
        fresh = {name: draw(point, rng)[0] for name, draw in self._priors.items()}
        return point | {name: np.where(present[parts[name]], point[name], fresh[name]) for name in fresh}


def _gaps_by_feature(form: Form) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Each feature that has missing values: which they are, their directions, and those directions' inverse."""
    for feature in np.unique(form.gap_feature):
        gaps = np.flatnonzero(form.gap_feature == feature)
        yield feature, gaps, form.gap_direction[gaps], np.linalg.pinv(form.gap_direction[gaps], rcond=1e-8)
