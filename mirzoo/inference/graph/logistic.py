"""Sums over all edges of terms in their prior log odds, with gradients, in one pass that stays in the cache.

The log odds are `offset + values[index] + matrix @ coefficients + rest`, where all but the offset may be empty. The
exponential and the logarithm are written out, since calls to the C library would keep the loops from being vectorised.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mirzoo.compiling import compiled

_vectorised = partial(compiled, fastmath={"reassoc", "contract"})
_BLOCK = 512  # so many factors from 1 to 2 have a finite product
_LIMIT, _TINY = 690.0, 1e-300
_INVERSE_FACTORIALS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_MANTISSA, _ONE = (1 << 52) - 1, 1023 << 52


class _Predictor(NamedTuple):
    """Also holds the gradient in each of these."""

    offset: np.ndarray
    values: np.ndarray
    coefficients: np.ndarray
    rest: np.ndarray


def bernoulli(*arguments: np.ndarray) -> tuple[Any, ...]:
    """Σ log Bernoulli(active), from the predictor's four vectors, `index`, `matrix` and `active`."""
    *predictor, index, matrix, active = arguments
    return _run(_bernoulli, _Predictor(*predictor), index, matrix, len(active), active)


def mixture(*arguments: np.ndarray) -> tuple[Any, ...]:
    """Σ log((1 - p) × off + p × weights @ on), from the four vectors, `weights`, `index`, `matrix`, `off` and `on`."""
    *predictor, weights, index, matrix, off, on = arguments
    return _run(_mixture, _Predictor(*predictor), index, matrix, len(off), weights, off, on)


def _run(
    kernel: Any, predictor: _Predictor, index: np.ndarray, matrix: np.ndarray, n_edges: int, *others: np.ndarray
) -> tuple[Any, ...]:
    """The kernels check no bounds, so a part with one row for all edges is spread over them first."""
    rest, index, matrix = (
        part if len(part) in {0, n_edges} else np.broadcast_to(part, (n_edges, *part.shape[1:]))
        for part in (predictor.rest, index, matrix)
    )
    spread = _Predictor(*_plain(*predictor._replace(rest=rest)))
    value, gradient, *more = kernel(spread, *_plain(index, matrix.T, *others))
    if rest is not predictor.rest:
        gradient = gradient._replace(rest=gradient.rest.sum(keepdims=True))
    return value, *gradient, *more


def _plain(*arrays: np.ndarray) -> list[np.ndarray]:
    """Each other layout would be compiled anew."""
    return [each if each.flags.carray else each.copy() for each in arrays]


@partial(_vectorised, inline="always")
def _exp(x: float) -> float:
    x = -_LIMIT if x < -_LIMIT else _LIMIT if x > _LIMIT else x
    power = np.rint(x * (1 / math.log(2)))
    left, series = x - power * math.log(2), 0.0
    for coefficient in _INVERSE_FACTORIALS:
        series = series * left + coefficient
    return series * np.int64((np.int64(np.int32(power)) << 52) + _ONE).view(np.float64)


@_vectorised
def _forward(predictor: _Predictor, index: np.ndarray, columns: np.ndarray, start: int, x: np.ndarray) -> None:
    offset, values, coefficients, rest = predictor
    x[:] = offset[0]
    for row in range(len(columns)):
        _add_multiple(x, coefficients[row], columns[row, start:])
    if len(rest):
        _add_multiple(x, 1.0, rest[start:])
    if len(index):
        index = index[start:]
        for e in range(len(x)):
            x[e] += values[index[e]]


@_vectorised
def _backward(gradient: _Predictor, index: np.ndarray, columns: np.ndarray, start: int, by_x: np.ndarray) -> None:
    offset, values, coefficients, rest = gradient
    total = 0.0
    for e in range(len(by_x)):
        total += by_x[e]
    offset[0] += total
    for row in range(len(columns)):
        coefficients[row] += _dot(by_x, columns[row, start:])
    if len(rest):
        _add_multiple(rest[start : start + len(by_x)], 1.0, by_x)
    if len(index):
        index = index[start:]
        for e in range(len(by_x)):
            values[index[e]] += by_x[e]


@_vectorised
def _add_multiple(total: np.ndarray, factor: float, longer: np.ndarray) -> None:
    for e in range(len(total)):
        total[e] += factor * longer[e]


@_vectorised
def _dot(vector: np.ndarray, longer: np.ndarray) -> float:
    total = 0.0
    for e in range(len(vector)):
        total += vector[e] * longer[e]
    return total


@compiled
def _zeros_like(predictor: _Predictor) -> _Predictor:
    offset, values, coefficients, rest = predictor
    return _Predictor(np.zeros(len(offset)), np.zeros(len(values)), np.zeros(len(coefficients)), np.zeros(len(rest)))


@_vectorised
def _bernoulli(
    predictor: _Predictor, index: np.ndarray, columns: np.ndarray, active: np.ndarray
) -> tuple[float, _Predictor]:
    total, gradient, space = 0.0, _zeros_like(predictor), np.empty(_BLOCK)
    for start in range(0, len(active), _BLOCK):
        is_on = active[start : start + _BLOCK]
        x, product = space[: len(is_on)], 1.0
        _forward(predictor, index, columns, start, x)
        for e in range(len(x)):
            lesser_odds, on, likely = _exp(-abs(x[e])), 1.0 if is_on[e] else 0.0, 1.0 if x[e] > 0 else 0.0
            total += (on - likely) * x[e]
            product *= 1 + lesser_odds
            x[e] = on - max(likely, lesser_odds) / (1 + lesser_odds)
        total -= np.log(product)
        _backward(gradient, index, columns, start, x)
    return total, gradient


@_vectorised
def _mixture(
    predictor: _Predictor, index: np.ndarray, columns: np.ndarray, weights: np.ndarray, off: np.ndarray, on: np.ndarray
) -> tuple[float, _Predictor, np.ndarray]:
    total, gradient, by_weight, space = 0.0, _zeros_like(predictor), np.zeros(len(weights)), np.empty((2, _BLOCK))
    for start in range(0, len(off), _BLOCK):
        if_off = off[start : start + _BLOCK]
        x, if_on, product, exponent = space[0, : len(if_off)], space[1, : len(if_off)], 1.0, 0
        _forward(predictor, index, columns, start, x)
        if_on[:] = 0.0
        for row in range(len(on)):
            _add_multiple(if_on, weights[row], on[row, start:])
        for e in range(len(x)):
            odds = _exp(x[e])
            q = 1 / (1 + odds)
            density = q * if_off[e] + odds * q * if_on[e] + _TINY  # the first term may underflow, and so may p
            share, bits = odds * q / density, np.float64(density).view(np.int64)
            exponent += int(bits >> 52) - 1023
            product *= np.int64(bits & _MANTISSA | _ONE).view(np.float64)
            x[e], if_on[e] = share * (if_on[e] - if_off[e]) * q, share
        total += np.log(product) + exponent * math.log(2)
        _backward(gradient, index, columns, start, x)
        for row in range(len(on)):
            by_weight[row] += _dot(if_on, on[row, start:])
    return total + 0 * gradient.offset[0], gradient, by_weight  # a NaN has finite bits, but shows in the gradient
