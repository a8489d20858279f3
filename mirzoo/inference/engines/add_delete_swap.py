"""Add, delete and swap moves for all genes at once, accepted on the model's own per-gene density."""

import numpy as np

from mirzoo.errors import InputError, UnsupportedModelError
from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.engines.continuous import ContinuousBlocks, ContinuousMoves, InactiveDraws
from mirzoo.inference.graph.density import gene_density, require_by_gene
from mirzoo.inference.graph.lowering import sigmoid
from mirzoo.inference.graph.model_graph import ModelGraph, Point


class AddDeleteSwap(Engine):
    name = "add_delete_swap"
    description = "add/delete/swap Metropolis"
    is_fallback = takes_conditions = True
    tune = 500
    first_draws = 1000
    most_draws = 20_000

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.indicator, free, dims = graph.require_indicator(), graph.structure.free, graph.structure.dims
        if graph.condition and graph.switches:
            raise UnsupportedModelError(f"the indicators differ by {graph.condition!r}, and have offsets too")
        on_edges = [name for name in free if name != self.indicator and dims.get(name, ())[-1:] == ("edge",)]
        self.effects = [name for name in on_edges if graph.matters_only_if(name, self.indicator)]
        require_by_gene(graph, [self.indicator, *self.effects])
        discrete_effects = [name for name in self.effects if not graph.structure.is_continuous(name)]
        others = [name for name in free if name not in {self.indicator, *discrete_effects}]
        self.blocks = ContinuousBlocks(graph, others, self.effects)
        self.integrates_out = self.effects

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _AddDeleteSwapSampler(self, rng, tune)


class _AddDeleteSwapSampler(Sampler):
    """Inactive effects are fresh draws from their prior, so an add proposes an effect along with the edge."""

    STATE = ("_rng", "_move_others", "_next_flip", "_probability")

    def __init__(self, engine: AddDeleteSwap, rng: np.random.Generator, tune: int) -> None:
        self._graph = graph = engine.graph
        self._indicator, self._effects, self._rng = engine.indicator, engine.effects, rng
        terms = graph.structure.terms_with([engine.indicator, *engine.effects])
        self._density = gene_density(graph, terms)
        self._density_without_slab = gene_density(graph, [term for term in terms if term not in engine.effects])
        self._move_others = ContinuousMoves(engine.blocks, rng, tune)
        self._redraw = InactiveDraws(graph, engine.effects)
        self._n_candidates = np.diff(graph.first_edge)
        self._genes = np.flatnonzero(self._n_candidates)
        self._next_flip = rng.integers(2**31, size=len(self._genes))
        self._probability: np.ndarray | None = None
        moves = ["add", "delete", "swap", *["offset"] * bool(graph.switches)]
        self._outcomes: dict[str, list[np.ndarray]] = {move: [] for move in moves}  # of this sweep's proposals

    def step(self, point: Point) -> Draw:
        """One sweep: as many proposals as there are edges, then the continuous variables."""
        point = self._redraw(point, self._rng)
        probability = (self._graph.is_active(point) if self._probability is None else self._probability).astype(float)
        [density] = self._density(point)
        if not np.isfinite(density).all():
            raise InputError(
                "The model's log density is not finite at a draw from the effects' prior. Check that prior."
            )
        rounds = -(-self._graph.n_edges // len(self._genes))
        conditions = list(np.ndindex(point[self._indicator].shape[:-1]))  # one empty index, if there are none
        self._outcomes = {move: [] for move in self._outcomes}
        with np.errstate(all="ignore"):
            for condition in (each for each in conditions for _ in range(rounds)):
                flip = self._rng.random() < 0.5
                genes, edges, proposal = self._flip(point, condition) if flip else self._swap(point, condition)
                [proposed] = self._density(proposal)
                change = np.nan_to_num(proposed - density, nan=-np.inf)[genes]
                accepted = -self._rng.standard_exponential(len(genes)) < change
                if flip:  # the edge's conditional probability: smoother to average than the indicator
                    was_active = point[self._indicator][condition][edges[0]] > 0
                    probability[edges[0]] = sigmoid(np.where(was_active, -change, change))
                    if condition:
                        probability[edges[0, point[self._indicator][:, edges[0]].sum(axis=0) > was_active]] = 1
                    self._outcomes["add"].append(accepted[~was_active])
                    self._outcomes["delete"].append(accepted[was_active])
                else:
                    self._outcomes["swap"].append(accepted)
                point = _keep(point, proposal, edges[:, accepted])
                density = density.copy()
                density[genes[accepted]] = proposed[genes[accepted]]
            for switch in dict.fromkeys(self._graph.switches.values()):
                point, density = self._flip_switches(point, density, switch)
            point = self._move_others(self._renew_effects(point))
        self._probability = probability
        stats = {f"{move}_acceptance": _share(outcomes) for move, outcomes in self._outcomes.items()}
        overall = _share([each for outcomes in self._outcomes.values() for each in outcomes])
        return Draw(point, probability, stats=stats | {"acceptance": overall})

    def _flip(self, point: Point, condition: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, Point]:
        """Add or delete each gene's next edge, in turn."""
        self._next_flip += 1
        edges = self._graph.first_edge[self._genes] + self._next_flip % self._n_candidates[self._genes]
        active = point[self._indicator].copy()
        active[condition][edges] = 1 - active[condition][edges]
        return self._genes, edges[None], point | {self._indicator: active}

    def _swap(self, point: Point, condition: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, Point]:
        """Exchange an active and an inactive edge in each gene. Half the time the effect moves along."""
        active = point[self._indicator][condition] > 0
        on, off = self._pick(active), self._pick(~active)
        genes = np.flatnonzero((on >= 0) & (off >= 0))
        edges, proposal = np.stack([on[genes], off[genes]]), dict(point)
        for name in [self._indicator, *(self._effects if self._rng.random() < 0.5 else [])]:
            proposal[name] = point[name].copy()
            row = condition if point[name].ndim > 1 else ()
            proposal[name][row][..., edges] = point[name][row][..., edges[::-1]]
        return genes, edges, proposal

    def _pick(self, eligible: np.ndarray) -> np.ndarray:
        """One eligible edge of each gene, uniformly; -1 where there is none."""
        positions = np.append(np.flatnonzero(eligible), -1)
        bounds = np.searchsorted(positions[:-1], self._graph.first_edge)
        counts = np.diff(bounds)
        return positions[np.where(counts, bounds[:-1] + (self._rng.random(len(counts)) * counts).astype(int), -1)]

    def _flip_switches(self, point: Point, density: np.ndarray, switch: str) -> tuple[Point, np.ndarray]:
        """Add or delete an offset of one active edge in each gene, twice for each row of offsets."""
        for row in [*range(len(point[switch]))] * 2:
            edges = self._pick(point[self._indicator] > 0)
            genes = np.flatnonzero(edges >= 0)
            proposal = point | {switch: point[switch].copy()}
            proposal[switch][row, edges[genes]] ^= 1
            [proposed] = self._density(proposal)
            accepted = (edges >= 0) & (-self._rng.standard_exponential(len(edges)) < proposed - density)
            point, density = _keep(point, proposal, edges[accepted]), np.where(accepted, proposed, density)
            self._outcomes["offset"].append(accepted[genes])
        return point, density

    def _renew_effects(self, point: Point) -> Point:
        """Offer one active edge of each gene a new effect from its prior, which may be a discrete one's only move."""
        if not self._effects:
            return point
        edges = self._pick(self._graph.is_active(point) > 0)
        genes = np.flatnonzero(edges >= 0)
        proposal = _keep(point, point | self._redraw.from_prior(point, self._rng), edges[genes])
        change = self._density_without_slab(proposal)[0] - self._density_without_slab(point)[0]
        return _keep(point, proposal, edges[genes[-self._rng.standard_exponential(len(genes)) < change[genes]]])

    def complete(self, point: Point, rng: np.random.Generator) -> Point:
        return self._redraw(point, rng)


def _share(outcomes: list[np.ndarray]) -> float:
    proposed = sum(map(len, outcomes))
    return sum(map(np.count_nonzero, outcomes)) / proposed if proposed else np.nan


def _keep(point: Point, proposal: Point, edges: np.ndarray) -> Point:
    """The point, with the proposal's values at these edges."""
    kept = dict(point)
    for name, proposed in proposal.items():
        if proposed is not point[name]:
            kept[name] = point[name].copy()
            kept[name][..., edges] = proposed[..., edges]
    return kept
