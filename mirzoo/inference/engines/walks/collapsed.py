"""Moves of the effects and the miRNAs' levels with the genes' levels integrated out."""

from collections.abc import Callable

import numpy as np

from mirzoo.inference.engines.walks.conditionals import Conditionals
from mirzoo.inference.kernels.walks import BLOCK, scan_effects, scan_levels

type Noise = Callable[[tuple[int, ...]], np.ndarray]  # standard normals to draw with, or zeros to find the mean


class Collapsed:
    """Each gene as a weighted regression, in the one basis that makes both its walk and its anchor diagonal.

    The state's gene levels are stale from the first move until `move_levels`, which must come last.
    """

    def __init__(self, state: Conditionals, noise: Noise) -> None:
        self._state, self._noise = state, noise
        anchor, linear = state.anchor("gene")
        root = np.sqrt(anchor)[:, None]
        stiffness, vectors = np.linalg.eigh(state.steps["gene"].walk / root / root.T)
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

    def move_levels(self, doubt: np.ndarray) -> None:
        """The miRNAs', then the genes'. `doubt` sums each miRNA's effects' variances times their genes' precisions."""
        state, basis, level, residual = self._state, self._basis, self._level, self._residual
        form, steps, scale = state.form, state.steps["mirna"], state.value["mirna_precision"]
        anchor, linear = state.anchor("mirna")
        scan_levels(
            *(level, residual, self._weight),
            *(form.first_of_mirna, form.gene_by_mirna, state.value["effect"][form.by_mirna]),
            *(scale, basis.T @ steps.walk @ basis, basis.T * anchor @ basis, np.outer(doubt, self._stiffness)),
            (linear + np.outer(scale * state.value["trend"], steps.pull)) @ basis,
            self._noise(level.shape),
        )
        walks = self._spread * residual + np.sqrt(self._spread) * self._noise(residual.shape)
        state.set_levels(level @ basis.T, (walks + self._values - residual) @ basis.T, walks @ basis.T)
