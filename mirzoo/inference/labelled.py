"""Models that classify genes: those with the data `label`: 1, 0, or -1 for a gene whose class is summed out."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import ancestors
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from mirzoo.data.gene_labels import assign_folds
from mirzoo.errors import InputError
from mirzoo.inference.engines.laplace import hessian_at, objective
from mirzoo.inference.engines.summed_out.marginal import Marginal
from mirzoo.inference.graph.density import agree
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.graph.program import Function
from mirzoo.inference.graph.structure import substitute
from mirzoo.inference.graph.unbounded import Unbounded
from mirzoo.inference.progress import progress_bar
from mirzoo.inference.result import complete_points
from mirzoo.parallel import Executor, parallel_map

_STEPS_A_ROUND, _MOST_ROUNDS = 200, 4
_LEAST_CURVATURE = 0.5
_NEAR = 0.3  # posterior standard deviations from the mode
_PAIRS_OF_DRAWS = 50
_MOST_DRAWS = 1000


class Peak(NamedTuple):
    """A mode as an unbounded vector, and the matrix that turns standard normals into the spread around it."""

    position: np.ndarray
    spread: np.ndarray
    found: bool


class LabelledGraph(ModelGraph):
    """A mixture has a second mode with its classes exchanged. Chains start at the one that the labels point to."""

    def __init__(self, model: pm.Model) -> None:
        super().__init__(model)
        self._label = self.structure.value["label"]
        self.label: np.ndarray = self.data[self._label.name]
        if not np.isin(self.label, (-1, 0, 1)).all():
            raise InputError("The data 'label' must be 1 for a direct target, 0 for another gene and -1 if unknown.")
        self._readers = [name for name, term in self.structure.terms.items() if self._label in ancestors([term])]
        self._check_genes_are_apart()

    @staticmethod
    def is_for(model: pm.Model) -> bool:
        dims = getattr(model, "named_vars_to_dims", {})
        return tuple(dims.get("label", ())) == ("gene",) and model["label"] in model.data_vars

    def _check_genes_are_apart(self) -> None:
        if not self._readers:
            raise InputError("The model never reads its data 'label', so it gives no probability of a gene's class.")
        mixed = (np.random.default_rng(0).random(self.n_genes) < 0.5).astype(self.label.dtype)
        for name in self._readers:
            labellings = 0 * mixed, 0 * mixed + 1, mixed
            off, on, either = (self.relabelled(label).terms(name)(self.example)[0] for label in labellings)
            if self.gene_axes.get(name) != ("gene", 0) or not agree(either.T, np.where(mixed, on.T, off.T)):
                raise InputError(
                    f"{name!r} ties one gene's label to other genes, so no gene has a probability of its own. "
                    "Give it the dimension 'gene' first, and let each gene's value read only that gene's label."
                )

    def relabelled(self, label: np.ndarray) -> Self:
        """The same model with other labels."""
        other = copy(self)
        other.label = label.astype(self.label.dtype)
        other.data = self.data | {self._label.name: other.label}
        vars(other).pop("peak", None)
        return other

    def log_odds_function(self) -> Function:
        """A function that gives each gene's log odds of class 1 at a point, whatever its label."""

        def difference() -> list[Variable]:
            terms = [self.structure.terms[name] for name in self._readers]
            by_gene = pt.add(*(term.sum(axis=list(range(1, term.ndim))) for term in terms))
            off, on = (substitute([by_gene], {self._label: pt.full_like(self._label, each)})[0] for each in (0, 1))
            return [on - off]

        return self.function("label log odds", difference)

    def block(self) -> Unbounded | None:
        marginal = Marginal(self)
        return marginal.block() if marginal.continuous else None

    def start_point(self, rng: np.random.Generator) -> Point:
        if (block := self.block()) is None:
            return self.example
        return block.point(self.peak.position + self.peak.spread @ rng.standard_normal(block.size), self.example)

    def known_mode(self) -> tuple[np.ndarray, np.ndarray] | None:
        return (self.peak.position, self.peak.spread) if self.peak.found else None

    @cached_property
    def neutral(self) -> Peak:
        """The mode when coin tosses label all genes. Its classes are alike, and it owes nothing to a label.

        From there only the labels can tell the classes apart, and its spread makes that search short.
        """
        rng = np.random.default_rng(0)
        block = self.relabelled(rng.random(self.n_genes) < 0.5).block()
        assert block is not None
        centre: Point = {}
        for name in self.structure.free:
            centre[name] = self._random_value(name, centre, rng, share=0, jitter=0)
        start = Peak(block.position(centre), np.eye(block.size) / np.sqrt(self.n_genes), False)
        return _peak_at(block, _maximize(block, start, self.example, _STEPS_A_ROUND), self.example)

    @cached_property
    def peak(self) -> Peak:
        block, peak = self.block(), self.neutral
        assert block is not None
        for _ in range(_MOST_ROUNDS):
            peak = _peak_at(block, _maximize(block, peak, self.example, _STEPS_A_ROUND), self.example)
            if peak.found:
                break
        return peak

    def quick_log_odds(self, label: np.ndarray) -> np.ndarray:
        """Each gene's log odds at the mode, were these the labels."""
        point = self.example
        if block := self.relabelled(label).block():
            point = block.point(_maximize(block, self.neutral, point, _STEPS_A_ROUND), point)
        return self.log_odds_function()(point)[0]


def _maximize(block: Unbounded, start: Peak, rest: Point, steps: int) -> np.ndarray:
    """L-BFGS, in coordinates that are whitened by the start's spread."""

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(start.position + start.spread @ z, block, rest)
        return value, gradient @ start.spread

    options = {"maxiter": steps, "maxcor": 30, "ftol": 1e-9, "gtol": 1e-3}
    result = minimize(loss, np.zeros(block.size), jac=True, method="L-BFGS-B", options=options)
    return start.position + start.spread @ result.x


def _peak_at(block: Unbounded, position: np.ndarray, rest: Point) -> Peak:
    curvatures, directions = np.linalg.eigh(np.nan_to_num(hessian_at(block, position, rest), posinf=0, neginf=0))
    spread = directions / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_CURVATURE)) @ directions.T
    distance = np.linalg.norm(block.density(position, rest)[1] @ spread)
    return Peak(position, spread, bool(curvatures.min() > 0 and distance < _NEAR))


def summarize_genes(
    graph: LabelledGraph, fit: xr.DataTree, cores: int | None, executor: Executor | None, progress: bool
) -> xr.Dataset:
    """Unlabelled genes average over the fit's draws. Each fold of the others gets a refit without that fold's labels.

    A refit is the normal approximation around the mode, or just the mode if the fit is one.
    """
    fold, sampled = assign_folds(graph.label), fit.attrs["engine"] != "mode"
    moments = np.zeros((4, graph.n_genes))
    if (fold < 0).any():
        moments[:, fold < 0] = _moments(graph, complete_points(graph, fit, _MOST_DRAWS), fold < 0)

    members = [fold == each for each in range(fold.max() + 1)]
    with progress_bar("Refitting without each gene's own label", len(members), progress) as advance:
        refits = parallel_map(partial(_refit, graph, sampled), members, cores or 1, executor, advance)
    for held_out, (own_moments, _) in zip(members, refits, strict=True):
        moments[:, held_out] = own_moments

    log_on, log_off, mean, sd = moments
    columns = {"score": log_on - log_off, "probability": expit(log_on - log_off)}
    if sampled:
        low, high = (expit(mean + side * 1.96 * sd) for side in (-1, 1))
        columns["probability_low"] = np.minimum(low, columns["probability"])
        columns["probability_high"] = np.maximum(high, columns["probability"])
    columns |= {"label": graph.label, "fold": fold}
    without_mode = sum(not found for _, found in refits)
    return xr.Dataset(
        {name: ("gene", values) for name, values in columns.items()},
        {"gene": fit["constant_data"]["gene"]},
        {
            **getattr(graph.model["label"].tag, "about", {}),
            "refits_without_mode": without_mode,
        },
    )


def _refit(graph: LabelledGraph, sampled: bool, held_out: np.ndarray) -> tuple[np.ndarray, bool]:
    """The held-out genes' moments, and whether a mode was found."""
    blind = graph.relabelled(np.where(held_out, -1, graph.label))
    return _moments(graph, _near_mode(blind, sampled), held_out), blind.block() is None or blind.peak.found


def _near_mode(graph: LabelledGraph, sampled: bool) -> Iterable[Point]:
    if (block := graph.block()) is None:
        return [graph.example]
    normals = np.random.default_rng(0).standard_normal((_PAIRS_OF_DRAWS, block.size))
    normals = np.vstack([normals, -normals]) if sampled else np.zeros((1, block.size))
    return map(partial(block.point, rest=graph.example), graph.peak.position + normals @ graph.peak.spread.T)


def _moments(graph: LabelledGraph, points: Iterable[Point], genes: np.ndarray) -> np.ndarray:
    """The logs of the sums of p and of 1 - p, and the mean and sd of the log odds."""
    log_odds, count = graph.log_odds_function(), 0
    on, off, total, squares = np.outer([-np.inf, -np.inf, 0, 0], np.ones(genes.sum()))
    for point in points:
        values = log_odds(point)[0][genes].clip(-700, 700)
        on, off = np.logaddexp(on, log_expit(values)), np.logaddexp(off, log_expit(-values))
        total, squares, count = total + values, squares + values**2, count + 1
    return np.array([on, off, total / count, np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))])
