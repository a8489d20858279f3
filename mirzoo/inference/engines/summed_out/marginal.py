"""The density of a model's continuous variables, with its indicators summed out exactly."""

from functools import cached_property, partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.graph.basic import Variable
from scipy.special import log_expit

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.engines.base import Draw
from mirzoo.inference.graph.density import agree
from mirzoo.inference.graph.fused import mixture_density
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.graph.program import simplified
from mirzoo.inference.graph.structure import substitute
from mirzoo.inference.graph.unbounded import Unbounded

_MOST_CATEGORIES = 64
_SUMMED = "summed out"


class Marginal:
    """For edges that are independent given the continuous variables. Each may also have one categorical variable.

    A model without discrete variables is its own marginal.
    """

    def __init__(self, graph: ModelGraph) -> None:
        self.graph, structure = graph, graph.structure
        self.continuous = graph.moving(filter(structure.is_continuous, structure.free))
        self.discrete = [name for name in structure.free if not structure.is_continuous(name)]
        self.category, self.n_categories = self._find_category()
        self.evidence = [name for name in structure.terms_with(self.discrete) if name not in self.discrete]
        for name in self.evidence:
            if graph.gene_axes.get(name) != ("edge", 0) or structure.terms[name].ndim != 1:
                raise UnsupportedModelError(f"the edges are not independent: {name!r} is not a term per edge")
        if self.discrete:
            self._compare_with_model()

    def _find_category(self) -> tuple[str | None, int]:
        graph, structure = self.graph, self.graph.structure
        others = [name for name in self.discrete if name != graph.indicator]
        for name in self.discrete:
            if structure.variables_in(*structure.distribution[name].owner.inputs) & set(self.discrete):
                raise UnsupportedModelError(f"the prior of {name!r} depends on another discrete variable")
        if not others:
            return None, 1
        name = others[-1]
        if (
            graph.indicator
            and len(others) == 1
            and graph.is_on(name, "edge")
            and structure.is_family(name, pm.Categorical)
        ):
            [weights] = graph.function(("parameters", name), lambda: structure.parameters(name))(graph.example)
            if weights.shape[-1] <= _MOST_CATEGORIES:
                return name, weights.shape[-1]
        raise UnsupportedModelError(f"it cannot sum out {name!r}")

    def block(self, *, plain: bool = False) -> Unbounded:
        """`plain` keeps to PyTensor's own operations, which are slower but can be translated to JAX."""
        key = "marginal", self.n_categories, plain
        return Unbounded(self.graph, self.continuous, key, partial(self._terms, plain))

    def _terms(self, plain: bool) -> dict[str, Variable]:
        summed = {*self.discrete, *self.evidence}
        terms = {name: term for name, term in self.graph.structure.terms.items() if name not in summed}
        if self.discrete:
            off, on, shift, weights = self._tables
            fixed_evidence = not self.graph.structure.variables_in(off, on) and off.broadcastable[0]
            if fixed_evidence and weights.broadcastable[1] and not plain:
                log_odds = self.graph.prior_log_odds()
                terms[_SUMMED] = mixture_density(self.graph, off[0], weights[:, 0], on, log_odds) + shift.sum()
            else:
                terms[_SUMMED] = pt.log(pt.add(*self._joint())).sum() + shift.sum()
        return terms

    @cached_property
    def _tables(self) -> tuple[Variable, Variable, Variable, Variable]:
        """Category × edge evidence with the edge off and on, both over exp(shift); the shift; the categories' weights.

        Where the evidence has no free continuous variable, these are computed once for the whole fit.
        """
        structure = self.graph.structure
        zeros = pt.zeros_like(structure.value["edge_gene"])
        evidence = pt.add(zeros + 0.0, *(structure.terms[name] for name in self.evidence))

        def at(*states: int) -> Variable:
            values = (structure.value[name] for name in (self.graph.indicator, self.category) if name)
            swap = {value: (zeros + state).astype(value.dtype) for value, state in zip(values, states, strict=False)}
            return substitute([evidence], swap)[0]

        # One row serves all categories where, as usual, they matter only to an edge that is on.
        matters_when_off = self.category in structure.variables_in(*simplified([at(0)])) if self.category else False
        off = pt.stack([at(0, category) for category in range(self.n_categories if matters_when_off else 1)])
        on = pt.stack([at(1, category) for category in range(self.n_categories)])
        shift = disconnected_grad(pt.maximum(off.max(axis=0), on.max(axis=0)))
        weights = pt.atleast_2d(structure.parameters(self.category)[0]).T if self.category else pt.ones((1, 1))
        return pt.exp(off - shift), pt.exp(on - shift), shift, weights

    def _joint(self) -> list[Variable]:
        """Each edge's joint probability of its data and being off, and on, over exp(shift)."""
        *tables, _, weights = self._tables

        def averaged(table: Variable) -> Variable:
            if table.broadcastable[0]:
                return table[0]
            return weights[:, 0] @ table if weights.broadcastable[1] else (weights * table).sum(axis=0)

        (off, on), p = map(averaged, tables), pt.sigmoid(self.graph.prior_log_odds())
        # `off` may underflow, and p may round to 0 or 1; the logarithm of the sum must stay finite.
        return [(1 - p) * off + 1e-300, p * on]

    def conditional(self) -> "Conditional":
        return Conditional(self)

    def _compare_with_model(self) -> None:
        graph, rng = self.graph, np.random.default_rng(3)
        own = graph.terms(*self.discrete, *self.evidence)
        conditional = self.conditional()
        for share in (0.1, 0.7):
            point = graph.random_point(rng, share)
            ours, shift = conditional.log_density(point)
            theirs = sum(own(point)) - shift
            if not agree(ours[theirs > -600], theirs[theirs > -600], shift[theirs > -600]):
                raise UnsupportedModelError("at a random point one edge's density depends on another edge")


class Conditional:
    """The discrete variables given the continuous ones. Use one per chain."""

    def __init__(self, marginal: Marginal) -> None:
        self._marginal, graph = marginal, marginal.graph
        self._any_discrete = {name: graph.example[name] for name in marginal.discrete}  # only their shapes are read
        if marginal.discrete:
            self._joint = graph.function(("joint", marginal.n_categories), marginal._joint)
            self._tables = graph.function(("tables", marginal.n_categories), lambda: marginal._tables)
            self._log_odds = graph.prior_log_odds_function()

    def log_density(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """Of each edge's data and discrete variables at the point, less the shift; and the shift."""
        marginal = self._marginal
        active, category = point[marginal.graph.require_indicator()] > 0, point.get(marginal.category or "", 0)
        off, on, shift, weights = self._tables(point | self._any_discrete)
        off, on, weights = (
            np.broadcast_to(each, on.shape)[category, np.arange(len(shift))] for each in (off, on, weights)
        )
        [log_odds] = self._log_odds(point)
        with np.errstate(divide="ignore"):
            return np.log(weights * np.where(active, on, off)) + log_expit(np.where(active, log_odds, -log_odds)), shift

    def draw(self, point: Point, stats: dict[str, float]) -> Draw:
        if not self._marginal.discrete:
            return Draw(point, stats=stats)
        off, on = self._joint(point | self._any_discrete)
        total = off + on
        return Draw(point, on / total, off / total, stats=stats)

    def complete(self, point: Point, rng: np.random.Generator) -> Point:
        marginal = self._marginal
        if not marginal.discrete:
            return point
        off, on = self._joint(point | self._any_discrete)
        active = rng.random(len(on)) * (off + on) < on
        point = point | {marginal.graph.require_indicator(): active.astype(int)}
        if not marginal.category:
            return point
        off, on, _, weights = self._tables(point | self._any_discrete)
        table = np.where(active, on, off)
        table *= weights
        left, category = rng.random(len(active)) * table.sum(axis=0), np.zeros(len(active), int)
        for row in table[:-1]:
            left -= row
            category += left > 0
        return point | {marginal.category: category}
