"""The compiled Gibbs sweep over an acyclic network of normal regressions.

The state is an order of the units and the arcs that are present; an arc can run only to a later unit. Coefficients and
noise are integrated out, unless they are given as known, and drawn at the end. A sweep works from inner products, so
its cost does not depend on the number of samples. It writes into the caller's `State`, `Work` and `Conditionals`.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mirzoo.compiling import compiled

NEIGHBOUR_MOVES = 10  # for each unit
EXCHANGE_SHARE = 1 / 3  # of the features, in each sweep

_kernel = partial(compiled, allocates=False)


class Arcs(NamedTuple):
    """The first features are the regulators, numbered as their units. Arcs that are always present come last."""

    source: np.ndarray
    target: np.ndarray
    unit: np.ndarray  # of each feature; one past the last unit if it comes after them all
    forced: np.ndarray  # each feature's arc that is always present, from a feature of its own unit, or -1
    outgoing: np.ndarray  # the other arcs, by source and then by their target's unit
    first_outgoing: np.ndarray  # for each source * (units + 1) + that unit
    incoming: np.ndarray  # the same arcs, by target
    first_incoming: np.ndarray


class Terms(NamedTuple):
    """The data and priors. A coefficient is Normal(mean, sd × noise), and so known where `sd` is 0."""

    gram: np.ndarray  # regulator × feature
    square: np.ndarray  # of each feature
    cross: np.ndarray  # of each arc's source with its target
    log_odds: np.ndarray  # of each arc, if the order allows it
    log_absent: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    shape: np.ndarray  # of each noise variance's inverse gamma, half the samples included; 0 if it is known
    scale: np.ndarray  # its prior's scale, or the known variance


class State(NamedTuple):
    order: np.ndarray
    present: np.ndarray
    coefficient: np.ndarray
    variance: np.ndarray


class Conditionals(NamedTuple):
    """Of each arc, given the rest of the network when its source moved. The coefficient's are given the arc."""

    probability: np.ndarray
    complement: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


class Work(NamedTuple):
    n_parents: np.ndarray
    parents: np.ndarray  # feature × room: arcs
    factor: np.ndarray  # each feature's Cholesky factor of I + D X'X D, diagonal inverted; D holds the parents' `sd`
    solved: np.ndarray  # factor⁻¹ D X'(response - X mean)
    residual: np.ndarray  # each feature's penalised sum of squares
    probe: np.ndarray
    place: np.ndarray  # of each unit in the order
    by_unit: np.ndarray
    by_place: np.ndarray
    by_arc: np.ndarray
    overflowed: np.ndarray


def workspace(arcs: Arcs, n_units: int, room: int) -> Work:
    """Buffers for networks in which no feature has more than `room` parents."""
    n = len(arcs.unit)
    return Work(
        n_parents=np.zeros(n, np.int64),
        parents=np.zeros((n, room), np.int64),
        factor=np.zeros((n, room, room)),
        solved=np.zeros((n, room)),
        residual=np.zeros(n),
        probe=np.zeros(room),
        place=np.zeros(n_units + 1, np.int64),
        by_unit=np.zeros(n_units + 1),
        by_place=np.zeros(n_units + 1),
        by_arc=np.zeros(len(arcs.source)),
        overflowed=np.zeros(1, bool),
    )


def uniforms_needed(arcs: Arcs, n_units: int) -> int:
    return len(arcs.outgoing) + n_units * (1 + 4 * NEIGHBOUR_MOVES) + 3 * len(arcs.unit)


@partial(_kernel, forceinline=True)
def _probe(arcs: Arcs, terms: Terms, work: Work, arc: int) -> tuple[float, float, float]:
    """If the arc joined its target's parents: its coefficient's precision relative to the prior's, the pull of the data
    on it, and the new residual. Leaves the factor's next row, before scaling, in `work.probe`."""
    source, target, mean = arcs.source[arc], arcs.target[arc], terms.mean[arc]
    square, cross = terms.square[source], terms.cross[arc]
    for i in range(work.n_parents[target]):
        parent = work.parents[target, i]
        product = terms.gram[source, arcs.source[parent]]
        value = terms.sd[parent] * product
        for j in range(i):
            value -= work.factor[target, i, j] * work.probe[j]
        value *= work.factor[target, i, i]
        work.probe[i] = value
        square -= value * value
        cross -= terms.mean[parent] * product + value * work.solved[target, i]
    variance = terms.sd[arc] ** 2
    precision, pull = 1 + variance * max(square, 0.0), cross - mean * square
    return precision, pull, max(work.residual[target] - mean * (cross + pull) - variance * pull**2 / precision, 0.0)


@partial(_kernel, forceinline=True)
def _log_odds(arcs: Arcs, terms: Terms, work: Work, arc: int, heat: float) -> tuple[float, float, float]:
    """The conditional log odds of an absent arc, and its coefficient's mean and variance if it were present."""
    precision, pull, residual = _probe(arcs, terms, work, arc)
    target = arcs.target[arc]
    shape, scale = terms.shape[target], terms.scale[target]
    if shape > 0:
        gain = shape * math.log((scale + work.residual[target] / 2) / (scale + residual / 2))
        noise = (scale + residual / 2) / (shape - 1)
    else:
        gain, noise = (work.residual[target] - residual) / (2 * scale), scale
    spread = terms.sd[arc] ** 2 / precision
    log_odds = terms.log_odds[arc] + heat * (gain - 0.5 * math.log(precision))
    return log_odds, terms.mean[arc] + spread * pull, spread * noise


@_kernel
def _add(arcs: Arcs, terms: Terms, state: State, work: Work, arc: int) -> None:
    target = arcs.target[arc]
    k = work.n_parents[target]
    if k == len(work.probe):
        work.overflowed[0] = True
        return
    precision, pull, work.residual[target] = _probe(arcs, terms, work, arc)
    for i in range(k):
        work.factor[target, k, i] = terms.sd[arc] * work.probe[i]
        work.solved[target, i] -= terms.mean[arc] * work.probe[i]
    work.factor[target, k, k] = 1 / math.sqrt(precision)
    work.solved[target, k] = terms.sd[arc] * pull * work.factor[target, k, k]
    work.parents[target, k], work.n_parents[target], state.present[arc] = arc, k + 1, True


@_kernel
def _remove(arcs: Arcs, terms: Terms, state: State, work: Work, arc: int) -> None:
    target = arcs.target[arc]
    k = work.n_parents[target]
    work.n_parents[target], work.residual[target], state.present[arc] = 0, terms.square[target], False
    for i in range(k):
        if work.parents[target, i] != arc:
            _add(arcs, terms, state, work, work.parents[target, i])


@_kernel
def _choose(weights: np.ndarray, start: int, stop: int, uniform: float) -> int:
    """Draw a position by its log weight, and leave the probabilities in their place."""
    top, total, chosen = -math.inf, 0.0, start
    for i in range(start, stop):
        top = max(top, weights[i])
    for i in range(start, stop):
        weights[i] = math.exp(weights[i] - top)
        total += weights[i]
    for i in range(start, stop):
        weights[i] /= total
        if uniform >= 0 and weights[i] > 0:
            chosen, uniform = i, uniform - weights[i]
    return chosen


@_kernel
def _move_unit(
    arcs: Arcs, terms: Terms, state: State, work: Work, found: Conditionals, unit: int, heat: float, uniform: np.ndarray
) -> None:
    """Draw a unit's place, anywhere after its parents, together with all its outgoing arcs."""
    order, place, n_units = state.order, work.place, len(state.order)
    for position in range(place[unit], n_units - 1):
        order[position] = order[position + 1]
        place[order[position]] = position
    for other in range(n_units + 1):
        work.by_unit[other] = 0.0  # log weight that `other` adds by coming after this unit rather than before it

    earliest, feature = 0, unit
    while feature >= 0:
        for i in range(arcs.first_incoming[feature], arcs.first_incoming[feature + 1]):
            arc = arcs.incoming[i]
            if state.present[arc]:
                earliest = max(earliest, place[arcs.source[arc]] + 1)
            work.by_unit[arcs.source[arc]] -= terms.log_absent[arc]
        feature = arcs.source[arcs.forced[feature]] if arcs.forced[feature] >= 0 else -1

    start, stop = arcs.first_outgoing[unit * (n_units + 1)], arcs.first_outgoing[(unit + 1) * (n_units + 1)]
    for i in range(start, stop):
        arc = arcs.outgoing[i]
        other = arcs.unit[arcs.target[arc]]
        if state.present[arc]:
            _remove(arcs, terms, state, work, arc)
        found.probability[arc], found.complement[arc] = 0.0, 1.0
        if place[other] >= earliest:
            log_odds, found.mean[arc], found.variance[arc] = _log_odds(arcs, terms, work, arc, heat)
            small = math.exp(-abs(log_odds))
            found.probability[arc] = (1.0 if log_odds > 0 else small) / (1 + small)
            found.complement[arc] = (small if log_odds > 0 else 1.0) / (1 + small)
            work.by_unit[other] += terms.log_absent[arc] + max(log_odds, 0.0) + math.log(1 + small)

    work.by_place[n_units - 1] = 0.0
    for position in range(n_units - 2, earliest - 1, -1):
        work.by_place[position] = work.by_place[position + 1] + work.by_unit[order[position]]
    chosen = _choose(work.by_place, earliest, n_units, uniform[len(arcs.outgoing) + unit])
    work.by_unit[n_units], later = 0.0, 0.0  # from here on, the probability that this unit comes after the other
    for position in range(n_units - 2, -1, -1):
        later = later + work.by_place[position + 1] if position >= earliest else 1.0
        work.by_unit[order[position]] = min(later, 1.0)

    for i in range(start, stop):
        arc = arcs.outgoing[i]
        other = arcs.unit[arcs.target[arc]]
        if place[other] >= chosen and uniform[i] < found.probability[arc]:
            _add(arcs, terms, state, work, arc)
        found.complement[arc] += work.by_unit[other] * found.probability[arc]
        found.probability[arc] *= 1 - work.by_unit[other]
    for position in range(n_units - 1, chosen, -1):
        order[position] = order[position - 1]
        place[order[position]] = position
    order[chosen], place[unit] = unit, chosen


@partial(_kernel, forceinline=True)
def _reorder_neighbours(
    arcs: Arcs, terms: Terms, state: State, work: Work, heat: float, uniform: np.ndarray, used: int
) -> None:
    """Draw the order of two neighbours together with the arcs between them. This reverses strong arcs."""
    order, n_units = state.order, len(state.order)
    position = int(uniform[used] * (n_units - 1))
    forwards = 0.0
    for turn in range(2):
        key = order[position + turn] * (n_units + 1) + order[position + 1 - turn]
        for i in range(arcs.first_outgoing[key], arcs.first_outgoing[key + 1]):
            arc = arcs.outgoing[i]
            if state.present[arc]:
                _remove(arcs, terms, state, work, arc)
            log_odds = work.by_arc[arc] = _log_odds(arcs, terms, work, arc, heat)[0]
            either_way = terms.log_absent[arc] + max(log_odds, 0.0) + math.log(1 + math.exp(-abs(log_odds)))
            forwards += -either_way if turn else either_way
    if uniform[used + 1] * (1 + math.exp(forwards)) < 1:
        order[position], order[position + 1] = order[position + 1], order[position]
        work.place[order[position]], work.place[order[position + 1]] = position, position + 1
    key = order[position] * (n_units + 1) + order[position + 1]
    start = arcs.first_outgoing[key]
    for i in range(start, arcs.first_outgoing[key + 1]):  # at most two: a unit has one or two features
        if uniform[used + 2 + i - start] * (1 + math.exp(-work.by_arc[arcs.outgoing[i]])) < 1:
            _add(arcs, terms, state, work, arcs.outgoing[i])


@_kernel
def _exchange_parent(
    arcs: Arcs, terms: Terms, state: State, work: Work, feature: int, heat: float, uniform: np.ndarray, used: int
) -> None:
    """Draw one of a feature's parents again from all that could take its place, such as co-expressed miRNAs."""
    n_forced = int(arcs.forced[feature] >= 0)
    if work.n_parents[feature] <= n_forced:
        return
    _remove(
        arcs,
        terms,
        state,
        work,
        work.parents[feature, n_forced + int(uniform[used] * (work.n_parents[feature] - n_forced))],
    )
    start, stop = arcs.first_incoming[feature], arcs.first_incoming[feature + 1]
    for i in range(start, stop):
        arc = arcs.incoming[i]
        possible = not state.present[arc] and work.place[arcs.source[arc]] < work.place[arcs.unit[feature]]
        work.by_arc[i] = _log_odds(arcs, terms, work, arc, heat)[0] if possible else -math.inf
    _add(arcs, terms, state, work, arcs.incoming[_choose(work.by_arc, start, stop, uniform[used + 1])])


@_kernel
def sweep(
    arcs: Arcs,
    terms: Terms,
    state: State,
    work: Work,
    found: Conditionals,
    heat: float,
    uniform: np.ndarray,
    gamma: np.ndarray,
    normal: np.ndarray,
) -> None:
    """Move every unit and some features' parents, with the likelihood to the power `heat`; then draw the coefficients.

    `gamma` has a draw with each feature's `shape`, and `normal` is feature × room. The result is void if
    `work.overflowed`: repeat the sweep with more room and the same uniforms.
    """
    n_units, n_features, n_optional = len(state.order), len(arcs.unit), len(arcs.outgoing)
    for position in range(n_units):
        work.place[state.order[position]] = position
    work.place[n_units] = n_units
    for feature in range(n_features):
        work.n_parents[feature], work.residual[feature] = 0, terms.square[feature]
    for arc in range(len(arcs.source) - 1, -1, -1):  # so that a forced arc is its target's first parent
        if arc >= n_optional or state.present[arc]:
            _add(arcs, terms, state, work, arc)

    used = n_optional + n_units
    for unit in range(n_units):
        _move_unit(arcs, terms, state, work, found, unit, heat, uniform)
        for _ in range(NEIGHBOUR_MOVES if n_units > 1 else 0):
            _reorder_neighbours(arcs, terms, state, work, heat, uniform, used)
            used += 4
    for feature in range(n_features):
        if uniform[used + 3 * feature] < EXCHANGE_SHARE:
            _exchange_parent(arcs, terms, state, work, feature, heat, uniform, used + 3 * feature + 1)

    for feature in range(n_features):
        variance = terms.scale[feature]
        if terms.shape[feature] > 0:
            variance = (variance + work.residual[feature] / 2) / gamma[feature]
        state.variance[feature] = variance
        for i in range(work.n_parents[feature] - 1, -1, -1):
            value = work.solved[feature, i] + math.sqrt(variance) * normal[feature, i]
            for j in range(i + 1, work.n_parents[feature]):
                value -= work.factor[feature, j, i] * work.probe[j]
            work.probe[i] = value * work.factor[feature, i, i]
            arc = work.parents[feature, i]
            state.coefficient[arc] = terms.mean[arc] + terms.sd[arc] * work.probe[i]
