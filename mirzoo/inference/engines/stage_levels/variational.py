"""Variational Bayes for miRNAs' and genes' levels along ordered stages.

The approximation is a product of normals for the single levels, effects and trends, one normal for the score weights,
and gammas for the precisions. Distances and shifts are point estimates. No update can lower the bound.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr
from scipy import optimize

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.engines.base import Approximation, Variational
from mirzoo.inference.engines.stage_levels.conditionals import (
    Collapsed,
    CommonScale,
    Conditionals,
    Distances,
    compare_with_model,
)
from mirzoo.inference.engines.stage_levels.form import LAYERS, EffectPrior, Form, Moments, has_stage_levels
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.parallel import stop_requested

MOST_ITERATIONS = 200  # as in the paper
TOLERANCE = 1e-6  # the rise of the bound in an iteration, for each measured value
_FIRST_VARIANCE, _FIRST_TECHNICAL = 0.1, 10.0
_DISTANCE_STEPS = 3


class StageLevelsVariational(Variational):
    description = "variational Bayes along the stages"

    @classmethod
    def is_meant_for(cls, graph: ModelGraph) -> bool:
        return has_stage_levels(graph)

    def __init__(self, graph: ModelGraph) -> None:
        super().__init__(graph)
        self.form = form = Form(graph)
        if form.others or "effect" not in form.own:
            raise UnsupportedModelError(
                f"it has no update for {[*form.others, 'effect'][0]!r}: it needs gamma priors on precisions, distances "
                "and shifts, normal ones on trends and score weights, and normal or Student-t effects"
            )
        compare_with_model(form)

    def approximate(self) -> Approximation:
        factors, graph = Factors(self.form), self.graph
        least_rise = TOLERANCE * sum(measured.values.size for measured in self.form.measured.values())
        bounds, converged = list[float](), False
        while len(bounds) < MOST_ITERATIONS and not converged and not (bounds and stop_requested()):
            for update in factors.updates:
                update()
            bounds.append(factors.bound())
            converged = len(bounds) > 1 and bounds[-1] - bounds[-2] < least_rise

        point = {name: factors.value[name] for name in graph.structure.free}
        compare_with_model(self.form, [point, graph.example])
        sd = np.sqrt(factors.variance["effect"])
        score = point["effect"] / sd
        parameters = {"effect_sd": ("edge", sd)}
        if "trend" in self.form.own:
            parameters["trend_score"] = "mirna", point["trend"] / np.sqrt(factors.variance["trend"])
        mirrored = 2 * factors.effect_prior_as_normal()[1] * sd - score  # the same prior, with the data's sign turned
        dataset = xr.Dataset(parameters, {"mirna": np.array(graph.model.coords["mirna"], object)})
        return Approximation(
            point, score, np.array(bounds), converged, parameters=dataset, columns={"mirrored_score": mirrored}
        )


class Factors(Conditionals):
    """`value` holds the means, and `variance` the normal factors' variances. A gamma factor's shape never changes."""

    def __init__(self, form: Form) -> None:
        example = form.graph.example
        first = {name: _FIRST_TECHNICAL if name.endswith("technical") else 1.0 for name in form.gammas}
        super().__init__(form, example | {name: np.full(example[name].shape, value) for name, value in first.items()})
        self.start_at_data()
        scalar_normals = [name for name in form.dims if name in form.own and name not in [*first, "score_weight"]]
        self.variance = {name: np.full(example[name].shape, _FIRST_VARIANCE) for name in scalar_normals}
        if "score_weight" in form.own:
            self._covariance = _FIRST_VARIANCE * np.eye(len(example["score_weight"]))
        self._location_variance: np.ndarray | float = 0.0
        self._set_location_variance()

        precisions = ["effect_precision", *(name for layer in LAYERS for name in self.precisions(layer))]
        updates: dict[str, Callable[[], None]] = {"effect": self._update_levels, "trend": self._update_trend}
        updates |= {f"{layer}_array": partial(self._update_array, layer) for layer in LAYERS}
        updates |= {"score_weight": self._update_score_weight}
        updates |= {name: partial(self._update_precision, name) for name in precisions}
        self.updates = [update for name, update in updates.items() if name in form.own]
        for layer in LAYERS:
            if (distances := Distances(self, layer)).size:
                self.updates.append(partial(self._update_distances, distances))
            if (scale := CommonScale(self, layer)).applies:
                self.updates.append(partial(self._update_scale, scale, layer))

    def _by_mirna(self, per_edge: np.ndarray) -> np.ndarray:
        """For each miRNA, the sum of its edges' values times their genes' precisions."""
        graph = self.form.graph
        weighted = self.value["gene_precision"][graph.edge_gene] * per_edge
        return np.bincount(graph.edge_mirna, weighted, self.form.n_mirnas)

    def _effect_squares(self) -> np.ndarray:
        return self.value["effect"] ** 2 + self.variance["effect"]

    def _effect_variance(self) -> np.ndarray:
        return self._by_mirna(self.variance["effect"])

    def _mirna_squares(self) -> tuple[np.ndarray, np.ndarray]:
        """Each miRNA's sum of squared changes, as genes weigh them: of its means, and what its variances add."""
        level, precision = self.value["mirna_level"], self.steps["gene"].precision
        return np.vecdot(level @ precision, level), self.variance["mirna_level"] @ precision.diagonal()

    def _deviations(self, prior: EffectPrior) -> np.ndarray:
        """Each effect's expected squared distance from its prior's centre."""
        return (self.value["effect"] - prior.location) ** 2 + self.variance["effect"] + self._location_variance

    def _tail_factor(self, prior: EffectPrior) -> np.ndarray:
        """A Student-t is a normal whose precision has a gamma factor. This is its mean."""
        if prior.df is None:
            return np.ones(self.form.graph.n_edges)
        return (prior.df + 1) / (prior.df + prior.precision * self._deviations(prior))

    def effect_prior_as_normal(self) -> tuple[np.ndarray, np.ndarray]:
        """The precision and the linear term."""
        prior = self.reader.effect(self.value)
        precision = self._tail_factor(prior) * prior.precision
        return precision, precision * prior.location

    def squares(self, name: str) -> tuple[float, np.ndarray]:
        variance = self.variance
        if name == "effect_precision":
            factor = self.effect_prior_as_normal()[0] / self.value[name]
            return len(factor), factor @ self._deviations(self.reader.effect(self.value))
        count, squares = super().squares(name)
        layer, _, part = name.partition("_")
        level, array = variance[f"{layer}_level"], variance.get(f"{layer}_array", np.zeros(1))
        if part == "technical":
            return count, squares + level.sum(axis=0) @ self.form.stage_sizes + array.sum()
        if part == "spot_precision":
            return count, squares + (self.form.measured[layer].spots * array).sum()
        squares = squares + level @ self.steps[layer].precision.diagonal()
        if layer == "mirna":
            return count, squares + variance.get("trend", 0) * self.steps[layer].trend_weight
        of_means, added = self._mirna_squares()
        from_variances = self.over_edges(variance["effect"], of_means) + self.over_edges(self._effect_squares(), added)
        return count, squares + from_variances

    def moments(self, layer: str) -> Moments:
        count, outer, cross, square = super().moments(layer)
        variance, scale = self.variance, self.value[f"{layer}_precision"]
        diagonal = scale @ variance[f"{layer}_level"]
        if layer == "mirna":
            square += np.sum(scale * variance.get("trend", 0))
        else:
            level = self.value["mirna_level"]
            outer = outer + level.T * self._effect_variance() @ level
            diagonal += self._by_mirna(self._effect_squares()) @ variance["mirna_level"]
        return Moments(count, outer + np.diag(diagonal), cross, square)

    def _update_levels(self) -> None:
        graph, value, variance = self.form.graph, self.value, self.variance
        precision, linear = self.effect_prior_as_normal()
        scale = value["gene_precision"][graph.edge_gene]
        of_means, added = (scale * part[graph.edge_mirna] for part in self._mirna_squares())
        variance["effect"] = 1 / (precision + of_means + added)
        collapsed = Collapsed(self, np.zeros)
        collapsed.move_effects(precision + added, linear)
        collapsed.move_levels(self._effect_variance())
        for layer in LAYERS:
            precision = np.outer(value[f"{layer}_precision"], self.steps[layer].precision.diagonal())
            if layer == "mirna":
                precision += np.outer(self._by_mirna(self._effect_squares()), self.steps["gene"].precision.diagonal())
            anchor = value[f"{layer}_technical"] * self.form.stage_sizes + self.root_precision
            variance[f"{layer}_level"] = 1 / (precision + anchor)

    def _set_normal(self, name: str, mean: np.ndarray, precision: np.ndarray) -> None:
        self.value[name], self.variance[name] = mean, np.ones(mean.shape) / precision

    def _update_trend(self) -> None:
        self._set_normal("trend", *self.trend_given_rest())

    def _update_array(self, layer: str) -> None:
        self._set_normal(f"{layer}_array", *self.array_given_rest(layer))

    def _update_score_weight(self) -> None:
        (mean, prior), terms = self.prior["score_weight"], self.form.score_terms
        weighted = terms.T * self.effect_prior_as_normal()[0]
        self._covariance = np.linalg.inv(weighted @ terms + np.diag(prior))
        self.value["score_weight"] = self._covariance @ (weighted @ self.value["effect"] + prior * mean)
        self._set_location_variance()

    def _set_location_variance(self) -> None:
        if "score_weight" in self.form.own:
            self._location_variance = np.vecdot(self.form.score_terms @ self._covariance, self.form.score_terms)

    def _update_precision(self, name: str) -> None:
        (shape, rate), (count, squares) = self.prior[name], self.squares(name)
        self.value[name] = np.asarray((shape + count / 2) / (rate + squares / 2))

    def _update_distances(self, distances: Distances) -> None:
        density, start = distances.density(), distances.position()

        def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = density(position)
            return -value, -gradient

        with np.errstate(all="ignore"):
            best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _DISTANCE_STEPS}).x
            if density(best)[0] > density(start)[0]:
                distances.move_to(best)

    def _update_scale(self, scale: CommonScale, layer: str) -> None:
        density = scale.density(self.variance.get("trend", 0.0))
        best = optimize.minimize_scalar(lambda log_factor: -density(log_factor), bounds=(-3, 3)).x
        if density(best) > density(0.0):
            scale.apply(best)
            if layer == "mirna":
                self.variance["trend"] = self.variance["trend"] * np.exp(-2 * best)

    def bound(self) -> float:
        """The evidence lower bound, up to a constant."""
        value, variance = self.value, self.variance
        total = self.log_density() + self._expected_effect_prior()
        total -= sum((variance[f"{layer}_level"] @ self.root_precision).sum() for layer in LAYERS) / 2
        total += sum(np.log(each).sum() for each in variance.values()) / 2
        for name in self.form.normals:
            mean, precision = self.prior[name]
            spread = self._covariance.diagonal() if name == "score_weight" else variance[name]
            total -= precision @ ((value[name] - mean) ** 2 + spread) / 2
            total += np.linalg.slogdet(self._covariance)[1] / 2 if name == "score_weight" else 0
        for name in self.form.gammas:  # a factor of fixed shape counts as a point on the log scale, plus a constant
            shape, rate = self.prior[name]
            total += np.sum(shape * np.log(value[name]) - rate * value[name])
        return float(total)

    def _expected_effect_prior(self) -> float:
        prior = self.reader.effect(self.value)
        squares = prior.precision * self._deviations(prior)
        tails = squares if prior.df is None else (prior.df + 1) * np.log1p(squares / prior.df)
        return np.sum(np.log(prior.precision) - tails) / 2
