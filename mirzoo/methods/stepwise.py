"""Compiled regressions for the Markov blanket searches: normal and negative binomial fits, selection, orientation.

`x` is regressors × samples, and `chosen` lists the rows of it that are in a model.
"""

import math
from typing import NamedTuple

import numpy as np

from mirzoo.compiling import compiled

_LEAST_DISPERSION, _MOST_DISPERSION = 0.01, 1e4
_MOST_PARENTS = 6
_MOST_ITERATIONS = 50
_COLLINEAR = 1e-9


class Response(NamedTuple):
    values: np.ndarray
    offset: np.ndarray
    is_count: bool


class Fit(NamedTuple):
    """A regression, and the weighted least squares problem that it solves at its optimum."""

    deviance: float  # -2 log likelihood; for normal data, n log RSS
    coefficients: np.ndarray
    inverse: np.ndarray  # of the weighted Gram matrix
    weights: np.ndarray
    residual: np.ndarray
    dispersion: float  # θ: counts have the variance μ + μ²/θ


@compiled
def _weighted(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += first[i] * second[i] * weights[i]
    return total


@compiled
def _least_squares(
    x: np.ndarray, chosen: np.ndarray, weights: np.ndarray, residual: np.ndarray, b: np.ndarray, inverse: np.ndarray
) -> None:
    """Fill `b` and `inverse`, and overwrite the response in `residual` with residuals. A redundant regressor gets 0."""
    k = len(chosen)
    for i in range(k):  # border the inverse with one regressor at a time, using `b` as working space
        square = own = _weighted(x[chosen[i]], x[chosen[i]], weights)
        for j in range(i):
            b[j] = _weighted(x[chosen[i]], x[chosen[j]], weights)
        for j in range(i):
            inverse[i, j] = 0.0
            for m in range(i):
                inverse[i, j] += inverse[j, m] * b[m]
            own -= inverse[i, j] * b[j]
        inverse[i, i] = 1 / own if own > _COLLINEAR * square else 0.0
        for j in range(i):
            for m in range(i):
                inverse[j, m] += inverse[i, j] * inverse[i, m] * inverse[i, i]
        for j in range(i):
            inverse[i, j] = inverse[j, i] = -inverse[i, j] * inverse[i, i]
        b[i] = 0.0
    for i in range(k):
        b[i] = 0.0
    for i in range(k):
        product = _weighted(x[chosen[i]], residual, weights)
        for j in range(k):
            b[j] += inverse[i, j] * product
    for i in range(k):
        for sample in range(len(residual)):
            residual[sample] -= b[i] * x[chosen[i], sample]


@compiled
def _psi(x: float) -> tuple[float, float]:
    """The digamma and trigamma functions."""
    first = second = 0.0
    while x < 6:
        first, second, x = first - 1 / x, second + 1 / x**2, x + 1
    r = 1 / x**2
    first += math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r / 252))
    return first, second + 0.5 * r + (1 + r * (1 / 6 - r * (1 / 30 - r / 42))) / x


@compiled
def _next_dispersion(counts: np.ndarray, mean: np.ndarray, theta: float) -> float:
    """One Newton step on log θ."""
    digamma, trigamma = _psi(theta)
    slope = curvature = 0.0
    for i in range(len(counts)):
        first, second = _psi(counts[i] + theta)
        share = (mean[i] - counts[i]) / (mean[i] + theta)
        slope += first - digamma - math.log1p(mean[i] / theta) + share
        curvature += second - trigamma + (mean[i] / theta - share) / (mean[i] + theta)
    curvature = slope + theta * curvature
    step = -slope / curvature if curvature < 0 else math.copysign(2.0, slope)
    return min(max(theta * math.exp(min(max(step, -2.0), 2.0)), _LEAST_DISPERSION), _MOST_DISPERSION)


@compiled
def regress(x: np.ndarray, chosen: np.ndarray, response: Response, theta: float) -> Fit:
    """Least squares, or for counts a log-linear negative binomial regression whose dispersion starts at `theta`."""
    y, offset, is_count = response
    n, k = len(y), len(chosen)
    b, inverse, weights, residual, mean = np.empty(k), np.empty((k, k)), np.empty(n), np.empty(n), np.empty(n)
    if not is_count:
        for i in range(n):
            weights[i], residual[i] = 1.0, y[i]
        _least_squares(x, chosen, weights, residual, b, inverse)
        return Fit(n * math.log(_weighted(residual, residual, weights) + 1e-12), b, inverse, weights, residual, theta)

    linear, working = np.empty(n), np.empty(n)
    for i in range(n):
        mean[i] = y[i] + 0.5
        linear[i] = math.log(mean[i])
    for _ in range(_MOST_ITERATIONS):
        for i in range(n):
            weights[i] = mean[i] / (1 + mean[i] / theta)
            residual[i] = working[i] = linear[i] - offset[i] + y[i] / mean[i] - 1
        _least_squares(x, chosen, weights, residual, b, inverse)
        change = 0.0  # of the deviance, roughly
        for i in range(n):
            # A group of zeros has no finite optimum, and a step from a poor start can overshoot.
            moved = max(min(working[i] - residual[i] + offset[i], linear[i] + 5), -25.0)
            change += weights[i] * (moved - linear[i]) ** 2
            linear[i], mean[i] = moved, math.exp(moved)
        previous, theta = theta, _next_dispersion(y, mean, theta)
        if change < 1e-5 and abs(theta / previous - 1) < 1e-3:
            break
    total = -n * math.lgamma(theta)
    for i in range(n):
        total += math.lgamma(y[i] + theta) - math.lgamma(y[i] + 1) - theta * math.log1p(mean[i] / theta)
        total += y[i] * (linear[i] - math.log(mean[i] + theta))
    return Fit(-2 * total, b, inverse, weights, residual, theta)


@compiled
def _best_addition(x: np.ndarray, chosen: np.ndarray, candidates: np.ndarray, fit: Fit) -> int:
    """The candidate that most lowers the weighted residual, or -1. One that adds nothing new is passed over."""
    best, most, products = -1, 0.0, np.empty(len(chosen))
    for candidate in candidates:
        square = own = _weighted(x[candidate], x[candidate], fit.weights)
        for i in range(len(chosen)):
            products[i] = _weighted(x[candidate], x[chosen[i]], fit.weights)
            if chosen[i] == candidate:
                square = math.inf
        for i in range(len(chosen)):
            for j in range(len(chosen)):
                own -= products[i] * fit.inverse[i, j] * products[j]
        if own > _COLLINEAR * square:
            gain = _weighted(x[candidate], fit.residual, fit.weights) ** 2 / own
            if gain > most:
                best, most = candidate, gain
    return best


@compiled
def _best_deletion(fit: Fit, n_forced: int) -> int:
    """The position of the regressor whose loss least raises the weighted residual."""
    weakest, least = n_forced, math.inf
    for i in range(n_forced, len(fit.coefficients)):
        loss = fit.coefficients[i] ** 2 / fit.inverse[i, i]
        if loss < least:
            weakest, least = i, loss
    return weakest


@compiled
def select(x: np.ndarray, forced: np.ndarray, candidates: np.ndarray, response: Response, most: int) -> np.ndarray:
    """Up to `most` candidates, by stepwise BIC: the best deletion if it helps, otherwise the best addition."""
    k = n_forced = len(forced)
    chosen, penalty = np.empty(n_forced + most, np.int64), math.log(len(response.values))
    for i in range(k):
        chosen[i] = forced[i]
    fit = regress(x, chosen[:k], response, 10.0)
    while True:
        if k > n_forced:
            weakest = _best_deletion(fit, n_forced)
            chosen[weakest], chosen[k - 1] = chosen[k - 1], chosen[weakest]
            smaller = regress(x, chosen[: k - 1], response, fit.dispersion)
            if smaller.deviance < fit.deviance + penalty - 1e-3:  # a margin above the fits' tolerance, so no cycles
                fit = smaller
                k -= 1
                continue
            chosen[weakest], chosen[k - 1] = chosen[k - 1], chosen[weakest]
        best = _best_addition(x, chosen[:k], candidates, fit) if k < len(chosen) else -1
        if best < 0:
            return chosen[n_forced:k]
        chosen[k] = best
        larger = regress(x, chosen[: k + 1], response, fit.dispersion)
        if not larger.deviance < fit.deviance - penalty:
            return chosen[n_forced:k]
        fit = larger
        k += 1


@compiled
def best_parents(x: np.ndarray, covariates: np.ndarray, nodes: np.ndarray, target: Response) -> np.ndarray:
    """The acyclic graph on `nodes` with the lowest BIC, exactly: each node's parents, as bits of their positions.

    The last node is the target, and the others are normal. The one before it is its mRNA, which is a parent of the
    target and of nothing else.
    """
    n_nodes, n_covariates, penalty = len(nodes), len(covariates), math.log(x.shape[1])
    n_sets, mrna = 1 << n_nodes, 1 << n_nodes - 2
    # For each node and set of others: the best parents within the set, and their score.
    score, within = np.empty((n_nodes, n_sets)), np.empty((n_nodes, n_sets), np.int64)
    chosen = np.empty(n_covariates + n_nodes, np.int64)
    for i in range(n_covariates):
        chosen[i] = covariates[i]
    for node in range(n_nodes):
        is_target, theta = node == n_nodes - 1, 10.0
        response = target if is_target else Response(x[nodes[node]], target.offset, False)
        for members in range(n_sets):
            k, score[node, members], within[node, members] = 0, math.inf, members
            for other in range(n_nodes):
                if members >> other & 1:
                    chosen[n_covariates + k], k = nodes[other], k + 1
                    if score[node, members ^ 1 << other] < score[node, members]:
                        score[node, members] = score[node, members ^ 1 << other]
                        within[node, members] = within[node, members ^ 1 << other]
            if k <= _MOST_PARENTS and not members >> node & 1 and (members & mrna > 0) == is_target:
                fit = regress(x, chosen[: n_covariates + k], response, theta)
                theta = fit.dispersion
                if fit.deviance + k * penalty < score[node, members]:
                    score[node, members], within[node, members] = fit.deviance + k * penalty, members

    total, last = np.empty(n_sets), np.empty(n_sets, np.int64)
    for members in range(n_sets):
        total[members], last[members] = math.inf if members else 0.0, 0
        for node in range(n_nodes):
            rest = members ^ 1 << node
            if rest < members and total[rest] + score[node, rest] < total[members]:
                total[members], last[members] = total[rest] + score[node, rest], node
    parents, members = np.empty(n_nodes, np.int64), n_sets - 1
    for _ in range(n_nodes):
        node = last[members]
        members ^= 1 << node
        parents[node] = within[node, members]
    return parents
