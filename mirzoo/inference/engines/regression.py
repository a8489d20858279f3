"""Recognises a model as a sparse regression with normal noise, and reads the sweep's inputs from it."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Variable

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.graph.density import agree, gene_density
from mirzoo.inference.graph.formula import FormulaReader
from mirzoo.inference.graph.model_graph import LOG_ODDS_LIMIT, ModelGraph, Point
from mirzoo.inference.kernels import sweep as kernel


class Regression:
    """The roles of a model's variables in `gene ~ Normal(baseline + Σ active × effect × regressor, sd)`."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph, structure = graph, graph.structure
        self.indicator = graph.require_indicator()
        self.likelihood = self._find_likelihood()
        mean, self.sd = structure.parameters(self.likelihood)
        self.effect = self._find_effect(mean)
        self.noise = self._find_noise()
        self.own = [name for name in (self.indicator, self.effect, self.noise) if name]

        self._allow_only(self.indicator, self.noise)
        self._allow_only(self.effect)
        if self.noise:
            self._allow_only(self.noise, self.effect)
        if structure.variables_in(self.sd) & {self.indicator, self.effect} or self.noise in structure.variables_in(
            mean
        ):
            raise UnsupportedModelError(f"the mean and the sd of {self.likelihood!r} share a variable")

        for name in self.own[1:]:
            if name in structure.constrained:
                raise UnsupportedModelError(f"{name!r} is constrained by a transform")
        if not graph.can_draw(self.effect):
            raise UnsupportedModelError(f"the prior of {self.effect!r} cannot be drawn from")

        self.slab_kind = self._slab_kind()
        self.design, self.regressors = self._read_design()
        self.slope_per_effect = self._read_slope()
        self.compare_with_model(self._trial_points())

    def _find_likelihood(self) -> str:
        structure = self.graph.structure
        found = [name for name in structure.terms_with([self.indicator]) if name in structure.observed]
        if len(found) != 1 or set(structure.dims.get(found[0], ())) != {"gene", "sample"}:
            raise UnsupportedModelError("it needs one likelihood for the indicators, with dims=('gene', 'sample')")
        if not structure.is_family(found[0], pm.Normal):
            raise UnsupportedModelError(f"the likelihood {found[0]!r} is not normal")
        return found[0]

    def _find_effect(self, mean: Variable) -> str:
        graph = self.graph
        found = [name for name in graph.structure.variables_in(mean) - {self.indicator} if graph.is_on(name, "edge")]
        if len(found) != 1 or not graph.structure.is_continuous(found[0]):
            raise UnsupportedModelError(f"the mean of {self.likelihood!r} does not have one free effect per edge")
        return found[0]

    def _find_noise(self) -> str | None:
        """A positive per-gene variable that sets the sd or whose prior counts regulators. There may be none."""
        structure = self.graph.structure
        for name in [*structure.terms_with([self.indicator]), *sorted(structure.variables_in(self.sd))]:
            if name in structure.free and self.graph.is_on(name, "gene") and self._is_positive(name):
                return name
        return None

    def _is_positive(self, name: str) -> bool:
        graph, structure = self.graph, self.graph.structure

        def lowest() -> list[Variable]:
            far_left = pt.full_like(structure.value[name], -LOG_ODDS_LIMIT)
            return list(structure.from_unbounded({name: far_left})[0].values())

        if not structure.is_continuous(name):
            return False
        # A bound that is itself free could move below zero later.
        fixed_bounds = structure.prepared(("bounds", name), lambda: structure.variables_in(*lowest()) <= {name})
        return fixed_bounds and bool((graph.function(("lowest", name), lowest)(graph.example)[0] >= 0).all())

    def _allow_only(self, variable: str, child: str | None = None) -> None:
        for term in self.graph.structure.terms_with([variable]):
            if term not in {variable, self.likelihood, child}:
                raise UnsupportedModelError(f"{term!r} also depends on {variable!r}")

    def _slab_kind(self) -> int:
        if self.graph.structure.is_family(self.effect, pm.Exponential):
            return kernel.EXPONENTIAL
        return kernel.POSITIVE if self._is_positive(self.effect) else kernel.SIGNED

    def by_gene_and_sample(self) -> list[Variable]:
        """The observed values and their mean."""
        structure = self.graph.structure
        observed, (mean, _) = structure.value[self.likelihood], structure.parameters(self.likelihood)
        tables = [observed, pt.broadcast_to(mean, observed.shape)]
        return tables if structure.dims[self.likelihood][0] == "gene" else [table.T for table in tables]

    def _read_design(self) -> tuple[kernel.Design, np.ndarray]:
        """Find each miRNA's regressor by switching on one of its edges, so that any edit of the mean is seen."""
        graph = self.graph
        tables = graph.function("regression tables", self.by_gene_and_sample)

        def mean_with(edges: np.ndarray) -> np.ndarray:
            active = np.zeros_like(graph.example[self.indicator])
            active[edges] = 1
            return tables(graph.example | {self.indicator: active, self.effect: np.ones(graph.n_edges)})[1]

        baseline = mean_with(np.array([], int))
        regressors = np.zeros((graph.edge_mirna.max() + 1, baseline.shape[1]))
        shuffled = np.random.default_rng(0).permutation(graph.n_edges)
        waiting = shuffled[np.unique(graph.edge_mirna[shuffled], return_index=True)[1]]
        while len(waiting):
            edges = waiting[np.unique(graph.edge_gene[waiting], return_index=True)[1]]  # no two in one gene
            regressors[graph.edge_mirna[edges]] = (mean_with(edges) - baseline)[graph.edge_gene[edges]]
            waiting = np.setdiff1d(waiting, edges)

        gram = regressors @ regressors.T
        np.fill_diagonal(gram, np.maximum(np.diag(gram), 1e-14))  # covariates may leave nothing of a miRNA
        lengths = np.sqrt(np.diag(gram))
        affinity = np.maximum(gram / np.outer(lengths, lengths), 0) ** 2 + 0.01
        np.fill_diagonal(affinity, 0)
        totals = kernel.total_affinity(graph.first_edge, graph.edge_mirna, affinity)
        return kernel.Design(graph.first_edge, graph.edge_mirna, gram, affinity, totals, baseline.shape[1]), regressors

    def _read_slope(self) -> np.ndarray | None:
        """`slope` divided by the effect, if that is a constant."""
        graph = self.graph
        if "slope" not in graph.structure.value:
            return None
        rng, slope = np.random.default_rng(2), graph.per_edge("slope")
        points = [graph.random_point(rng, share) for share in (1.0, 0.5)]
        points[1][self.effect] = points[1][self.effect] * 10 ** rng.uniform(-2, 3, graph.n_edges)
        first, second = (slope(point)[0] / point[self.effect] for point in points)
        return first if agree(first, second) else None

    def _trial_points(self) -> Iterator[tuple[Point, Point]]:
        rng = np.random.default_rng(3)
        for shares in [(0.1, 0.5), (0.0, 1.0), (0.3, 0.3)]:
            here, there = (self.graph.random_point(rng, share) for share in shares)
            yield here, there
        for name, factor in itertools.product(self.own[1:], (0.01, 10, 1000)):  # a cap or a floor shows only far out
            yield here, there | {name: there[name] * factor}

    def compare_with_model(self, pairs: Iterable[tuple[Point, Point]]) -> None:
        """Refuse unless the sweep and the model agree on the change of density between each pair of points."""
        graph, inputs = self.graph, RegressionInputs(self)
        model_density = gene_density(graph, graph.structure.terms_with(self.own), [self.effect])
        for here, there in pairs:
            ours, theirs = [], []
            for point in (here, here | {name: there[name] for name in self.own}):
                arguments = inputs.response(point), inputs.prior(point, np.ones(graph.n_edges)), inputs.state(point)
                ours.append(kernel.gene_densities(self.design, *arguments))
                theirs.append(model_density(point)[0])
            usable = np.isfinite(theirs).all(axis=0)
            (our_start, our_end), (start, end) = np.array(ours)[:, usable], np.array(theirs)[:, usable]
            # The sweep subtracts sums of squares, so its rounding error grows with the density of having no edge.
            empty = model_density(here | {self.indicator: 0 * here[self.indicator]})[0][usable]
            if not agree(our_end - our_start, end - start, np.abs([start, end, empty]).sum(axis=0)):
                raise UnsupportedModelError(
                    f"at a trial point the model's density is not that of a sum of {self.indicator!r} × "
                    f"{self.effect!r} × miRNA with these priors"
                )


class RegressionInputs:
    """Reads the sweep's arguments at a point. Use one per chain."""

    def __init__(self, regression: Regression) -> None:
        self._regression = regression
        graph, structure = regression.graph, regression.graph.structure
        indicator, effect, noise = regression.indicator, regression.effect, regression.noise
        self._tables = graph.function("regression tables", regression.by_gene_and_sample)
        self._no_edges = {indicator: np.zeros_like(graph.example[indicator]), effect: graph.example[effect]}
        self._odds = graph.function("prior odds", lambda: [pt.exp(pt.minimum(graph.prior_log_odds(), LOG_ODDS_LIMIT))])
        self._response: tuple[np.ndarray | None, kernel.Response | None] = None, None

        def slab() -> Variable:
            exponential = regression.slab_kind == kernel.EXPONENTIAL
            return structure.parameters(effect)[0] if exponential else structure.terms[effect]

        def noise_prior() -> Variable:
            return structure.terms[noise] if noise else pt.constant(0.0)

        arguments = {indicator: kernel.COUNT, effect: kernel.EFFECT} | ({noise: kernel.NOISE} if noise else {})
        self._slab = FormulaReader(graph, f"the prior of {effect!r}", slab, arguments, graph.n_edges)
        self._noise = FormulaReader(graph, f"the prior of {noise!r}", noise_prior, arguments, graph.n_genes)
        sd_label = f"the sd of {regression.likelihood!r}"
        self._sd = FormulaReader(graph, sd_label, lambda: regression.sd, arguments, graph.n_genes)

    def response(self, point: Point) -> kernel.Response:
        observed, baseline = self._tables(point | self._no_edges)
        known_baseline, response = self._response
        if response is None or baseline is not known_baseline:
            design, left = self._regression.design, np.ascontiguousarray(observed - baseline, dtype=float)
            cross = kernel.edge_products(design.first_edge, design.mirna, self._regression.regressors, left)
            response = kernel.Response(cross, np.einsum("gn,gn->g", left, left))
            self._response = baseline, response
        return response

    def prior(self, point: Point, stand_in: np.ndarray) -> kernel.PriorTerms:
        regression, [odds] = self._regression, self._odds(point)
        formulas = self._slab(point), stand_in, self._sd(point), self._noise(point)
        return kernel.PriorTerms(
            np.require(odds, float, ("C", "W")), regression.slab_kind, *formulas, bool(regression.noise)
        )

    def state(self, point: Point) -> kernel.State:
        regression = self._regression
        noise = point[regression.noise] if regression.noise else np.ones(regression.graph.n_genes)
        effect, active = point[regression.effect], point[regression.indicator]
        return kernel.State(
            np.require(active, np.int64, ("C", "W")), *(np.require(x, float, ("C", "W")) for x in (effect, noise))
        )
