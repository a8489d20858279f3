"""Hamiltonian moves for continuous variables between updates of the indicators.

NUTS tunes its metric to a variable's marginal spread. Inside a Gibbs scan the conditional spread is what matters, so
the metric here is the density's own curvature; two or three leapfrog steps then suffice. Independent groups (genes)
move at once, each with its own step size and its own accept or reject.
"""

from collections.abc import Callable

import numpy as np

type Density = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # log density of each group, gradient

_TARGET_ACCEPTANCE = 0.8
_TRAJECTORY = 2.2  # in sds. Beyond π/2 a move is over-relaxed, which offsets the indicators' autocorrelation.
_MOST_STEPS = 8
_LARGEST_STEP = 1.1
_DENSE_UP_TO = 24
_PROBE = 1e-4
_LEAST_CURVATURE = 1e-2


def _steps_needed(step: np.ndarray) -> int:
    return min(max(round(_TRAJECTORY / np.median(step)), 1), _MOST_STEPS)


class Hamiltonian:
    """One chain's tuned state. `group` gives each element's group, counted from 0."""

    def __init__(self, group: np.ndarray, n_groups: int, tune: int) -> None:
        self._group, self._n_groups, self._tune, self._moves = group, n_groups, tune, 0
        self._step = np.full(n_groups, 0.5)
        self._n_steps = _steps_needed(self._step)
        self._dense = n_groups == 1 and len(group) <= _DENSE_UP_TO
        self._curvature = np.eye(len(group)) if self._dense else np.ones(len(group))
        self._scale = self._curvature.copy()  # position = scale × a standard normal
        self._probes = np.zeros(len(group))

    def move(
        self, position: np.ndarray, density: Density, rng: np.random.Generator, free: np.ndarray | None = None
    ) -> np.ndarray:
        """The next position. Elements where `free` is false stay put."""
        mask = np.ones(len(position)) if free is None else free.astype(float)
        with np.errstate(all="ignore"):
            start, gradient = density(position)
            if self._moves <= 0.8 * self._tune:
                self._learn_curvature(position, gradient, density, mask, rng)
            proposal, log_ratio = self._trajectory(position, start, gradient, density, mask, rng)
            chance = np.where(log_ratio < np.inf, np.exp(np.minimum(log_ratio, 0)), 0)
        self._moves += 1
        if self._moves <= self._tune:
            gain = 1.0 if self._moves < 0.5 * self._tune else 0.15
            self._step = np.clip(self._step * np.exp(gain * (chance - _TARGET_ACCEPTANCE)), 1e-6, _LARGEST_STEP)
            self._n_steps = _steps_needed(self._step)
        return np.where((rng.random(self._n_groups) < chance)[self._group], proposal, position)

    def _trajectory(
        self,
        position: np.ndarray,
        start: np.ndarray,
        gradient: np.ndarray,
        density: Density,
        mask: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        # An occasional short step frees a state that is stiffer than any seen while tuning.
        jitter = rng.uniform(0.7, 1.15, self._n_groups) * np.where(rng.random(self._n_groups) < 0.1, 0.2, 1)
        step = (self._step * jitter)[self._group] * mask
        momentum = rng.standard_normal(len(position)) * mask
        before = start - self._kinetic(momentum)
        half_kick = 0.5 * step * self._scaled(gradient, mask)
        for _ in range(self._n_steps):
            momentum = momentum + half_kick
            position = position + self._scaled(step * momentum, mask)
            value, gradient = density(position)
            half_kick = 0.5 * step * self._scaled(gradient, mask)
            momentum = momentum + half_kick
        return position, value - self._kinetic(momentum) - before

    def _scaled(self, vector: np.ndarray, mask: np.ndarray) -> np.ndarray:
        vector = np.where(mask, vector, 0)
        return mask * (self._scale @ vector) if self._dense else self._scale * vector

    def _kinetic(self, momentum: np.ndarray) -> np.ndarray:
        return 0.5 * np.bincount(self._group, momentum**2, self._n_groups)

    def _learn_curvature(
        self, position: np.ndarray, gradient: np.ndarray, density: Density, mask: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Average the curvature over recent states, forgetting the start."""
        if self._dense and self._moves % 4:
            return
        if self._dense:
            columns = [gradient - density(position + _PROBE * unit)[1] for unit in np.eye(len(position))]
            hessian = np.nan_to_num(np.array(columns) / _PROBE, posinf=0, neginf=0)
            values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
            seen, self._probes = vectors * np.abs(values) @ vectors.T, self._probes + 1
        else:  # the length of each row of the Hessian, from one random direction
            probe = _PROBE * self._scale * mask * rng.choice([-1.0, 1.0], len(position))
            change = np.abs(density(position + probe)[1] - gradient) / (_PROBE * self._scale)
            mask = mask * np.isfinite(change)
            seen, self._probes = np.where(mask, change, 0), self._probes + mask

        weight = mask * np.minimum(1, 4 / (self._probes + 3))
        self._curvature += weight * (seen - self._curvature)
        if self._dense:
            values, vectors = np.linalg.eigh(self._curvature)
            self._scale = vectors / np.sqrt(np.maximum(values, _LEAST_CURVATURE)) @ vectors.T
        else:
            self._scale = np.maximum(self._curvature, _LEAST_CURVATURE) ** -0.5
