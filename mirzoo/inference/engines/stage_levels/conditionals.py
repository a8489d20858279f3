"""Each variable's distribution given the others, which Gibbs sampling draws from and variational Bayes averages."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from mirzoo.inference.engines.derived import require_same_density
from mirzoo.inference.engines.stage_levels.form import LAYERS, Form, Moments, PriorReader, Steps
from mirzoo.inference.engines.stage_levels.kernel import BLOCK, scan_effects, scan_levels
from mirzoo.inference.graph.model_graph import Point
from mirzoo.inference.state import Stateful

type Noise = Callable[[tuple[int, ...]], np.ndarray]  # standard normals to draw with, or zeros to find the mean


class Conditionals(Stateful):
    """Holds the present `value` of every variable. Arrays in it are replaced, never written into."""

    STATE = ("value", "prior", "steps", "root_precision", "_own_gene_levels")

    def __init__(self, form: Form, point: Point) -> None:
        self.form, self.reader = form, PriorReader(form)
        graph = form.graph
        shape = graph.n_genes, form.n_mirnas
        self._edges = csr_array((np.zeros(graph.n_edges), graph.edge_mirna, graph.first_edge), shape)
        self.load(point)

    def load(self, point: Point) -> None:
        self.value = point | self.reader.given(point)
        self.prior = self.reader.conjugate(point)
        self.steps = {layer: self.steps_at(layer, self.value) for layer in LAYERS}
        self.root_precision = self.form.layout.is_root / self.value["root_sd"] ** 2
        self._own_gene_levels = point["gene_level"] + self.over_edges(self.value["effect"], point["mirna_level"])

    def start_at_data(self) -> None:
        """The levels at the stages' means, no effects and no trends."""
        form, start = self.form, {}
        for layer, measured in form.measured.items():
            start[f"{layer}_level"] = measured.values @ form.in_stage / form.stage_sizes
            start[f"{layer}_array"] = measured.values
        start |= {name: np.zeros_like(self.value[name]) for name in ("effect", *form.normals)}
        self.load(self.value | {name: value for name, value in start.items() if name in form.own})

    def steps_at(self, layer: str, value: Point) -> Steps:
        return Steps(self.form.layout, value[f"{layer}_distance"], float(value[f"{layer}_shift"]))

    def over_edges(self, per_edge: np.ndarray, per_mirna: np.ndarray) -> np.ndarray:
        """For each gene, the sum of its edges' values times their miRNAs' rows."""
        self._edges.data = per_edge
        return self._edges @ per_mirna

    def own_levels(self, layer: str) -> np.ndarray:
        """Feature × stage: the levels, less the part that miRNAs explain."""
        return self.value["mirna_level"] if layer == "mirna" else self._own_gene_levels

    def arrays(self, layer: str) -> np.ndarray:
        """Feature × sample: the data, or the values that spots measure."""
        measured = self.form.measured[layer]
        return measured.values if measured.spots is None else self.value[f"{layer}_array"]

    def anchor(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        """The diagonal precision and the linear term that the data and the roots' prior give the levels."""
        form, technical = self.form, self.value[f"{layer}_technical"]
        return technical * form.stage_sizes + self.root_precision, self.arrays(layer) @ (technical * form.in_stage)

    def squares(self, name: str) -> tuple[float, np.ndarray]:
        """For a precision: the number of normal terms that it scales, and their sum of squares."""
        layer, _, part = name.partition("_")
        value, measured, steps = self.value, self.form.measured[layer], self.steps[layer]
        if part == "precision":
            own = self.own_levels(layer)
            squares = np.vecdot(own @ steps.precision, own)
            if layer == "mirna":
                squares += value["trend"] * (value["trend"] * steps.trend_weight - 2 * own @ steps.pull)
            return self.form.layout.n_steps, np.maximum(squares, 0)
        if part == "technical":
            errors = self.arrays(layer) - value[f"{layer}_level"][:, self.form.sample_stage]
            return errors.size, np.square(errors).sum()
        assert measured.spots is not None
        squares = (measured.spots * (measured.values - self.arrays(layer)) ** 2).sum() + measured.spot_squares
        return measured.spots.sum() * measured.values.shape[1], squares

    def precisions(self, layer: str) -> list[str]:
        parts = ["precision", "technical"] + ["spot_precision"] * (self.form.measured[layer].spots is not None)
        return [f"{layer}_{part}" for part in parts]

    def log_density(self) -> float:
        """Of `form.terms`, up to a constant."""
        total = 0.0
        for layer in LAYERS:
            level = self.value[f"{layer}_level"]
            roots = self.form.layout.is_root.sum() * np.log(self.value["root_sd"])
            total += len(level) * (self.steps[layer].log_det / 2 - roots) - (level**2 @ self.root_precision).sum() / 2
            for name in self.precisions(layer):
                count, squares = self.squares(name)
                total += np.sum(count * np.log(self.value[name]) - self.value[name] * squares) / 2
        return total

    def set_levels(self, mirna: np.ndarray, gene: np.ndarray, own_gene_levels: np.ndarray) -> None:
        self.value["mirna_level"], self.value["gene_level"], self._own_gene_levels = mirna, gene, own_gene_levels

    def array_given_rest(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        """Mean and precision of the values that spots measure."""
        measured, technical = self.form.measured[layer], self.value[f"{layer}_technical"]
        by_spots = measured.spots * self.value[f"{layer}_spot_precision"]
        level = self.value[f"{layer}_level"][:, self.form.sample_stage]
        return (technical * level + by_spots * measured.values) / (technical + by_spots), technical + by_spots

    def trend_given_rest(self) -> tuple[np.ndarray, np.ndarray]:
        """Mean and precision."""
        (mean, prior), steps, scale = self.prior["trend"], self.steps["mirna"], self.value["mirna_precision"]
        precision = scale * steps.trend_weight + prior
        return (scale * (self.value["mirna_level"] @ steps.pull) + prior * mean) / precision, precision

    def moments(self, layer: str) -> Moments:
        own, scale = self.own_levels(layer), self.value[f"{layer}_precision"]
        trend = self.value["trend"] if layer == "mirna" else np.zeros(len(own))
        return Moments(len(own), own.T * scale @ own, scale * trend @ own, float(scale @ trend**2))


class Distances:
    """A layer's distances and shift, where their priors are gammas, as one vector of logarithms."""

    def __init__(self, state: Conditionals, layer: str) -> None:
        self._state, self._layer, layout = state, layer, state.form.layout
        self._names = f"{layer}_distance", f"{layer}_shift"
        self._moves = np.repeat([name in state.form.own for name in self._names], [layout.n_links, 1])
        self.size = int(self._moves.sum())

    def _all(self) -> np.ndarray:
        return np.append(*(self._state.value[name] for name in self._names))

    def position(self) -> np.ndarray:
        return np.log(self._all()[self._moves])

    def density(self) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
        """The log density of a position given the rest, and its gradient."""
        state, moves, values = self._state, self._moves, self._all()
        moments, priors = state.moments(self._layer), [state.prior[name] for name in self._names if name in state.prior]
        shape, rate = (np.hstack(parameters) for parameters in zip(*priors, strict=True))

        def at(position: np.ndarray) -> tuple[float, np.ndarray]:
            values[moves] = natural = np.exp(position)
            likelihood, gradient = Steps(state.form.layout, values[:-1], values[-1]).log_likelihood(moments)
            return likelihood + shape @ position - rate @ natural, gradient[moves] + shape - rate * natural

        return at

    def move_to(self, position: np.ndarray) -> None:
        state, values = self._state, self._all()
        values[self._moves] = np.exp(position)
        state.value |= dict(zip(self._names, (values[:-1], np.asarray(values[-1])), strict=True))
        state.steps[self._layer] = state.steps_at(self._layer, state.value)


class CommonScale:
    """The likelihood is blind to a factor on a layer's precisions and distances that divides its trends."""

    def __init__(self, state: Conditionals, layer: str) -> None:
        self._state, self._layer = state, layer
        self._grown, self._shrunk = [f"{layer}_precision", f"{layer}_distance"], ["trend"] * (layer == "mirna")
        self.applies = state.form.own.issuperset(self._grown + self._shrunk)

    def density(self, trend_variance: np.ndarray | float = 0.0) -> Callable[[float], float]:
        """The log density of the factor's logarithm, from the priors and the Jacobian."""
        value, prior = self._state.value, self._state.prior
        power = float(sum(prior[name][0].sum() for name in self._grown))
        total = float(sum(prior[name][1] @ value[name] for name in self._grown))
        square = cross = 0.0
        if self._shrunk:
            trend, (mean, precision) = value["trend"], prior["trend"]
            power -= len(trend)
            square, cross = float(precision @ (trend**2 + trend_variance)), float(precision * mean @ trend)

        def at(log_factor: float) -> float:
            factor = np.exp(log_factor)
            return power * log_factor - total * factor + (cross - square / (2 * factor)) / factor

        return at

    def apply(self, log_factor: float) -> None:
        state, factor = self._state, np.exp(log_factor)
        state.value |= {name: state.value[name] * factor for name in self._grown}
        state.value |= {name: state.value[name] / factor for name in self._shrunk}
        state.steps[self._layer] = state.steps_at(self._layer, state.value)


def compare_with_model(form: Form, points: list[Point] | None = None) -> None:
    """Refuse a model whose density is not the one that the updates stand for."""

    def own(point: Point) -> float:
        return Conditionals(form, point).log_density()

    require_same_density(
        form.graph, own, form.terms, "levels that take normal steps over stages, measured with normal noise", points
    )


class Collapsed:
    """Each gene as a weighted regression, in the basis that makes the precisions of its steps and its data diagonal.

    The state's gene levels are stale from the first move until `move_levels`, which must come last.
    """

    def __init__(self, state: Conditionals, noise: Noise) -> None:
        self._state, self._noise = state, noise
        anchor, linear = state.anchor("gene")
        root = np.sqrt(anchor)[:, None]
        stiffness, vectors = np.linalg.eigh(state.steps["gene"].precision / root / root.T)
        self._stiffness, self._basis = np.maximum(stiffness, 0), vectors / root
        self._values, self._level = linear @ self._basis, state.value["mirna_level"] @ (vectors * root)
        ratio = np.multiply.outer(state.value["gene_precision"], self._stiffness)
        self._spread = 1 / (1 + ratio)
        self._weight = ratio * self._spread
        self._residual = self._values + state.over_edges(state.value["effect"], self._level)

    def _scan(self, effect: np.ndarray, residual: np.ndarray, *arguments: np.ndarray | float) -> np.ndarray:
        graph, effect = self._state.form.graph, effect.copy()
        scan_effects(effect, residual, self._weight, self._level, graph.first_edge, graph.edge_mirna, *arguments)
        return effect

    def move_effects(self, precision: np.ndarray, linear: np.ndarray, cut: float = 0.0, overshoot: float = 0.0) -> None:
        """Under a normal prior. `cut`, from 0 to 1, says where the effects of a gene with many are cut into blocks."""
        value, noise, offset = self._state.value, self._noise(precision.shape), int(cut * BLOCK)
        value["effect"] = self._scan(value["effect"], self._residual, precision, linear, noise, offset, overshoot)

    def responses(self, precision: np.ndarray) -> np.ndarray:
        """Term × edge: about how far the effects' means follow a change of 1 in each score weight."""
        none = np.zeros(len(precision))
        pulls = (precision * term for term in self._state.form.score_terms.T)
        return np.array(
            [self._scan(none, np.zeros_like(self._residual), precision, pull, none, 0, 0.0) for pull in pulls]
        )

    def draw_score_weight(self, precision: np.ndarray, responses: np.ndarray) -> None:
        """Draw the score weights, and let the effects follow by `responses`. Any responses give an exact draw.

        With the effects held, thousands of them that know little but their prior would hold the weights in place.
        """
        state, value = self._state, self._state.value
        (mean, prior), terms = state.prior["score_weight"], state.form.score_terms.T
        lag = responses - terms
        fitted = np.array([state.over_edges(each, self._level).ravel() for each in responses])
        by_prior, by_data = lag * precision, fitted * self._weight.ravel()
        gradient = prior * (mean - value["score_weight"]) - by_data @ self._residual.ravel()
        gradient -= by_prior @ (value["effect"] - value["score_weight"] @ terms)
        inverse_root = np.linalg.inv(np.linalg.cholesky(by_prior @ lag.T + by_data @ fitted.T + np.diag(prior)))
        change = (inverse_root @ gradient + self._noise(gradient.shape)) @ inverse_root
        value["score_weight"], value["effect"] = value["score_weight"] + change, value["effect"] + change @ responses
        self._residual += (change @ fitted).reshape(self._residual.shape)

    def move_levels(self, effect_variance: np.ndarray) -> None:
        """Draw the miRNAs' levels, then the genes'.

        For each miRNA, `effect_variance` sums its effects' variances, weighted by their genes' precisions.
        """
        state, basis, level, residual = self._state, self._basis, self._level, self._residual
        form, steps, scale = state.form, state.steps["mirna"], state.value["mirna_precision"]
        anchor, linear = state.anchor("mirna")
        scan_levels(
            *(level, residual, self._weight),
            *(form.first_of_mirna, form.gene_by_mirna, state.value["effect"][form.by_mirna]),
            *(
                scale,
                basis.T @ steps.precision @ basis,
                basis.T * anchor @ basis,
                np.outer(effect_variance, self._stiffness),
            ),
            (linear + np.outer(scale * state.value["trend"], steps.pull)) @ basis,
            self._noise(level.shape),
        )
        own = self._spread * residual + np.sqrt(self._spread) * self._noise(residual.shape)
        state.set_levels(level @ basis.T, (own + self._values - residual) @ basis.T, own @ basis.T)
