"""The compiled Gibbs sweep for sparse regressions with normal noise.

The state is the indicators, the active effects and each gene's noise; inactive effects are integrated out. Nothing in
a sweep depends on the number of samples, since it works from the miRNAs' Gram matrix.

No prior is written here. Priors arrive as `Formula`s: short lists of scalar instructions, read from the model's graph.
numba's cache watches one file only, so the kernel and all that it calls stay together.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx

from mirzoo.compiling import compiled

EFFECT, NOISE, COUNT, ROW = range(4)  # the registers that hold a formula's arguments
OPERATIONS = (
    *("load", "add", "sub", "mul", "true_div", "neg", "log", "exp", "sqrt", "sqr", "switch", "lt", "le", "gammaln"),
    *("eq", "and_", "or_", "abs", "log1p", "pow", "reciprocal", "softplus", "erf", "erfc", "maximum", "minimum"),
)
(LOAD, ADD, SUB, MUL, DIV, NEG, LOG, EXP, SQRT, SQR, SWITCH, LT, LE, GAMMALN) = range(14)
(EQ, AND, OR, ABS, LOG1P, POW, RECIPROCAL, SOFTPLUS, ERF, ERFC, MAXIMUM, MINIMUM) = range(14, len(OPERATIONS))

# An exponential slab is drawn exactly. Any other is weighed against an exponential or, if signed, a normal stand-in.
EXPONENTIAL, POSITIVE, SIGNED = range(3)

_HUGE = 1e250
_MOST_SHRINKS = 100
_MOST_JOINT = 24  # of a gene's effects that move together
_LEAST_COLLINEARITY = 0.25  # the R² of a regressor on the others, below which its effect mixes well alone
_TABLE_FROM, _TABLE_TO, _TABLE_STEPS = -20, 8, 32


class Formula(NamedTuple):
    code: np.ndarray  # a row per instruction: operation, target, three source registers, a bit for each argument used
    registers: np.ndarray  # working space, with scalar constants filled in and the arguments NaN
    table: np.ndarray  # constants that differ between edges or genes; LOAD reads a row
    result: int


class Design(NamedTuple):
    first_edge: np.ndarray  # gene g has edges first_edge[g] to first_edge[g + 1]
    mirna: np.ndarray  # of each edge
    gram: np.ndarray  # miRNA × miRNA
    inverse_length: np.ndarray  # of each miRNA's regressor
    total_affinity: np.ndarray  # of each edge, over its gene's candidates
    n_samples: int


class Response(NamedTuple):
    cross: np.ndarray  # of each edge: its regressor times its gene's values
    square: np.ndarray  # of each gene: the sum of its squared values


class PriorTerms(NamedTuple):
    odds: np.ndarray  # of each edge
    slab_kind: int
    slab: Formula  # the mean if EXPONENTIAL, otherwise the log density
    stand_in: np.ndarray  # of each edge: the scale of the stand-in slab
    sd: Formula
    noise: Formula  # log density
    noise_window: float  # the width of a slice step in its logarithm; 0 if there is no such variable


class State(NamedTuple):
    active: np.ndarray
    effect: np.ndarray
    noise: np.ndarray


class Work(NamedTuple):
    left: np.ndarray  # of each edge: its regressor times its gene's residual
    noise_density: np.ndarray  # for the gene in hand, by its count of edges; NaN until it is needed
    noise_odds: np.ndarray  # likewise
    joint: np.ndarray  # the edges whose effects move together
    directions: np.ndarray  # a row for each of them, over those edges
    squares: np.ndarray  # of each direction


_inner = partial(compiled, allocates=False, forceinline=True, fastmath={"contract", "arcp"})


@_inner
def _evaluate(formula: Formula, row: int, effect: float, noise: float, count: float) -> float:
    r, code = formula.registers, formula.code
    changed = (r[EFFECT] != effect) << EFFECT | (r[NOISE] != noise) << NOISE
    changed |= (r[COUNT] != count) << COUNT | (r[ROW] != row) << ROW
    r[EFFECT], r[NOISE], r[COUNT], r[ROW] = effect, noise, count, row
    for i in range(len(code)):
        if not code[i, 5] & changed:  # its last result still holds
            continue
        operation, target = code[i, 0], code[i, 1]
        if operation == LOAD:
            r[target] = formula.table[code[i, 2], row]
        elif operation == SWITCH:
            r[target] = r[code[i, 3]] if r[code[i, 2]] else r[code[i, 4]]
        else:
            r[target] = _apply(operation, r[code[i, 2]], r[code[i, 3]])
    return r[formula.result]


@_inner
def _apply(operation: int, a: float, b: float) -> float:
    if operation == ADD:
        return a + b
    if operation == SUB:
        return a - b
    if operation == MUL:
        return a * b
    if operation == DIV:
        return a / b
    if operation == NEG:
        return -a
    if operation == LOG:
        return np.log(a)
    if operation == EXP:
        return np.exp(a)
    if operation == SQRT:
        return np.sqrt(a)
    if operation == SQR:
        return a * a
    if operation == LT:
        return 1.0 if a < b else 0.0
    if operation == LE:
        return 1.0 if a <= b else 0.0
    if operation == GAMMALN:
        return math.lgamma(a)
    if operation == EQ:
        return 1.0 if a == b else 0.0
    if operation == AND:
        return 1.0 if a != 0 and b != 0 else 0.0
    if operation == OR:
        return 1.0 if a != 0 or b != 0 else 0.0
    if operation == ABS:
        return abs(a)
    if operation == LOG1P:
        return np.log1p(a)
    if operation == POW:
        return a**b
    if operation == RECIPROCAL:
        return 1 / a
    if operation == SOFTPLUS:
        return np.logaddexp(0.0, a)
    if operation == ERF:
        return math.erf(a)
    if operation == ERFC:
        return math.erfc(a)
    return max(a, b) if operation == MAXIMUM else min(a, b)


def _tail_ratio_series() -> np.ndarray:
    """Taylor coefficients of R = Φ / φ around the middle of each cell of a grid. They follow from R' = 1 + t R."""
    t = _TABLE_FROM + (np.arange((_TABLE_TO - _TABLE_FROM) * _TABLE_STEPS + 1) + 0.5) / _TABLE_STEPS
    series = [math.sqrt(math.pi / 2) * erfcx(-t / math.sqrt(2))]
    series.append(1 + t * series[0])
    for power in range(2, 8):
        series.append((series[-2] + t * series[-1]) / power)
    return np.column_stack(series)


_SERIES = _tail_ratio_series()


@_inner
def _tail_ratio(t: float) -> float:
    """Φ(t) / φ(t). Every visit needs it, and the table is five times as fast as erfc and exp."""
    if _TABLE_FROM < t < _TABLE_TO:
        cell = np.uint32((t - _TABLE_FROM) * _TABLE_STEPS)
        h, a = t - (_TABLE_FROM + (cell + 0.5) / _TABLE_STEPS), _SERIES[cell]
        square = h * h
        low, high = a[0] + a[1] * h + (a[2] + a[3] * h) * square, a[4] + a[5] * h + (a[6] + a[7] * h) * square
        return low + high * (square * square)
    if t > 0:
        return math.sqrt(math.pi / 2) * math.erfc(-t / math.sqrt(2)) * math.exp(min(t * t / 2, 500))
    q = 1 / (t * t)
    return -(1 - q * (1 - q * (3 - q * (15 - q * 105)))) / t


@_inner
def _positive_normal(t: float, rng: np.random.Generator) -> float:
    """Normal(t, 1) given that it is positive."""
    if t > -0.3:
        while True:
            u = t + rng.standard_normal()
            if u > 0:
                return u
    rate = (math.sqrt(t * t + 4) - t) / 2
    while True:
        u = rng.standard_exponential() / rate
        if not 2 * rng.standard_exponential() < (u - 1 / rate) ** 2:
            return u


@_inner
def _stand_in_posterior(kind: int, scale: float, z: float, square: float, sd: float) -> tuple[float, float, float]:
    """Bayes factor of an edge under the stand-in slab, then t and w such that its effect is w × Normal(t, 1).

    z is the regressor times the residual without this edge, and `square` the regressor times itself.
    """
    if kind == SIGNED:
        width = 1 / math.sqrt(square / (sd * sd) + 1 / (scale * scale))
        t = z * width / (sd * sd)
        return width / scale * math.exp(min(t * t / 2, 500)), t, width
    width = sd / math.sqrt(square)
    t = (z / (sd * sd) - 1 / scale) * width
    return width / scale * _tail_ratio(t), t, width


@_inner
def _draw_effect(kind: int, t: float, width: float, rng: np.random.Generator) -> float:
    return width * (t + rng.standard_normal() if kind == SIGNED else _positive_normal(t, rng))


@_inner
def _slab_density(prior: PriorTerms, edge: int, effect: float, noise: float) -> float:
    value = _evaluate(prior.slab, edge, effect, noise, 0.0)
    return -np.log(value) - effect / value if prior.slab_kind == EXPONENTIAL else value


@_inner
def _slab_scale(prior: PriorTerms, edge: int, noise: float) -> float:
    return _evaluate(prior.slab, edge, 0.0, noise, 0.0) if prior.slab_kind == EXPONENTIAL else prior.stand_in[edge]


@_inner
def _slab_weight(prior: PriorTerms, edge: int, effect: float, noise: float) -> float:
    """The slab's density over the stand-in's."""
    scale = prior.stand_in[edge]
    excess = _slab_density(prior, edge, effect, noise)
    if prior.slab_kind == SIGNED:
        excess += (effect / scale) ** 2 / 2 + math.log(2 * math.pi) / 2
    else:
        excess += effect / scale
    return scale * math.exp(min(excess, 500)) if excess > -np.inf else 0.0


@_inner
def _shift(design: Design, gene: int, edge: int, change: float, left: np.ndarray) -> None:
    """Keep `left`, each regressor times the residual, up to date when an edge's effect changes."""
    row = design.gram[design.mirna[edge]]
    # Unsigned indices need no test for being negative.
    for other in range(np.uint64(design.first_edge[gene]), np.uint64(design.first_edge[gene + 1])):
        left[other] -= row[np.uint64(design.mirna[other])] * change


@_inner
def _noise_odds(prior: PriorTerms, gene: int, noise: float, count: int, work: Work) -> float:
    """What one more edge does to the noise's prior density."""
    if np.isnan(work.noise_odds[count]):
        for each in (count, count + 1):
            if np.isnan(work.noise_density[each]):
                work.noise_density[each] = _evaluate(prior.noise, gene, 0.0, noise, float(each))
        work.noise_odds[count] = math.exp(min(work.noise_density[count + 1] - work.noise_density[count], 500))
    return work.noise_odds[count]


@_inner
def _visit_exactly(
    design: Design,
    prior: PriorTerms,
    state: State,
    gene: int,
    count: int,
    work: Work,
    summary: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Draw each indicator with its effect from their conditional under an exponential slab. Return the new count.

    Most edges are off and stay off. One uniform serves a whole run of them, so their loop calls nothing.
    """
    noise, left = state.noise[gene], work.left
    sd = _evaluate(prior.sd, gene, 0.0, noise, 0.0)
    precision, edge, stop = 1 / (sd * sd), np.uint64(design.first_edge[gene]), np.uint64(design.first_edge[gene + 1])
    one, uniform, rates_differ = np.uint64(1), rng.random(), len(prior.slab.table) > 0
    while edge < stop:
        old = state.effect[edge] if state.active[edge] else 0.0
        count -= state.active[edge]
        rate, noise_odds = 1 / _slab_scale(prior, np.int64(edge), noise), _noise_odds(prior, gene, noise, count, work)
        z = left[edge] + old / design.inverse_length[design.mirna[edge]] ** 2
        while True:
            width = sd * design.inverse_length[np.uint64(design.mirna[edge])]
            t = (z * precision - rate) * width
            ratio = _tail_ratio(t)
            odds = min(min(prior.odds[edge] * (width * rate * ratio), _HUGE) * noise_odds, _HUGE)
            off = 1 / (1 + odds)
            mean = t + 1 / ratio if t > -20 else -(1 - 2 / (t * t)) / t
            summary[0, edge], summary[1, edge], summary[2, edge] = odds * off, off, width * mean
            summary[3, edge] = width * width * (1 + t * mean if t > -20 else 2 / (t * t))
            uniform *= 1 + odds  # uniform again, if it stays below 1
            if uniform >= 1 or state.active[edge] or rates_differ or edge + one == stop or state.active[edge + one]:
                break
            edge += one
            z = left[edge]
        if uniform >= 1:
            state.active[edge], state.effect[edge] = 1, width * _positive_normal(t, rng)
            count, uniform = count + 1, rng.random()
            _shift(design, gene, np.int64(edge), state.effect[edge] - old, left)
        elif state.active[edge]:
            state.active[edge] = 0
            _shift(design, gene, np.int64(edge), -old, left)
        edge += one
    return count


@_inner
def _visit_by_stand_in(
    design: Design,
    prior: PriorTerms,
    state: State,
    gene: int,
    count: int,
    work: Work,
    summary: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, int, int]:
    """Draw each indicator with its effect. Return the new count, and how many effects were offered and taken."""
    kind, noise, left = prior.slab_kind, state.noise[gene], work.left
    sd = _evaluate(prior.sd, gene, 0.0, noise, 0.0)
    offered = taken = 0
    for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
        was_active = state.active[edge]
        old = state.effect[edge] if was_active else 0.0
        count -= was_active
        square = design.gram[design.mirna[edge], design.mirna[edge]]
        factor, t, width = _stand_in_posterior(kind, prior.stand_in[edge], left[edge] + square * old, square, sd)
        # An inactive edge's effect is an auxiliary draw from the stand-in posterior (Carlin and Chib 1995),
        # so the indicator still has an exact conditional probability.
        new = _draw_effect(kind, t, width, rng)
        weight = _slab_weight(prior, edge, new, noise)
        if was_active:
            old_weight = _slab_weight(prior, edge, old, noise)
            offered += 1
            if rng.random() * old_weight < weight:
                taken += 1
            else:
                new, weight = old, old_weight

        odds = min(prior.odds[edge] * min(factor * weight, _HUGE), _HUGE)
        odds = min(odds * _noise_odds(prior, gene, noise, count, work), _HUGE)
        p = odds / (1 + odds)
        summary[0, edge], summary[1, edge], summary[2, edge], summary[3, edge] = p, 1 / (1 + odds), new, new * new
        state.active[edge] = rng.random() < p
        if state.active[edge]:
            state.effect[edge] = new
            count += 1
            _shift(design, gene, edge, new - old, left)
        elif was_active:
            _shift(design, gene, edge, -old, left)
    return count, offered, taken


@_inner
def _visit_by_slab(
    design: Design,
    prior: PriorTerms,
    state: State,
    gene: int,
    count: int,
    work: Work,
    slab_draws: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Moves that work where the stand-in misses the slab's mass, as it does beyond the end of a bounded slab.

    Each edge is added with its draw from the slab, or deleted; if it is then active, its effect takes a slice step.
    """
    noise, left = state.noise[gene], work.left
    variance = _evaluate(prior.sd, gene, 0.0, noise, 0.0) ** 2
    for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
        was_active, square = state.active[edge], design.gram[design.mirna[edge], design.mirna[edge]]
        effect = state.effect[edge] if was_active else slab_draws[edge]
        old = effect * was_active
        z, count = left[edge] + square * old, count - was_active
        noise_odds = _noise_odds(prior, gene, noise, count, work)
        gain = effect * (z - square * effect / 2) / variance
        odds = min(prior.odds[edge] * noise_odds, _HUGE) * math.exp(min(gain, 100))
        state.active[edge] = rng.random() * (1 + odds) < odds
        if state.active[edge]:
            count += 1
            state.effect[edge] = _slice_effect(prior, edge, effect, noise, z / variance, square / variance, rng)
        if was_active or state.active[edge]:
            _shift(design, gene, edge, state.active[edge] * state.effect[edge] - old, left)
    return count


@_inner
def _slice_effect(
    prior: PriorTerms, edge: int, effect: float, noise: float, pull: float, precision: float, rng: np.random.Generator
) -> float:
    level = _slab_density(prior, edge, effect, noise) - rng.standard_exponential()
    width = 8 / math.sqrt(precision)
    low = -width * rng.random()
    high = low + width
    for _ in range(_MOST_SHRINKS):
        step = low + (high - low) * rng.random()
        gain = step * (pull - precision * (effect + step / 2))
        if _slab_density(prior, edge, effect + step, noise) + gain > level:
            return effect + step
        low, high = (step, high) if step < 0 else (low, step)
    return effect


@_inner
def _move_jointly(
    design: Design, prior: PriorTerms, state: State, gene: int, count: int, work: Work, rng: np.random.Generator
) -> None:
    """Move the gene's active effects along directions in which their posterior is uncorrelated.

    The effects of correlated miRNAs lie on a narrow ridge, along which single updates only creep. The directions come
    from Gram-Schmidt on the regressors, with the slabs' scales as a ridge penalty, and do not depend on the effects.
    """
    noise, edges, directions, n = state.noise[gene], work.joint, work.directions, 0
    variance = _evaluate(prior.sd, gene, 0.0, noise, 0.0) ** 2
    for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
        if state.active[edge]:  # a random selection, if there are too many
            if count <= _MOST_JOINT - n or rng.random() * count < _MOST_JOINT - n:
                edges[n] = edge
                n += 1
            count -= 1
    for j in range(n):
        products, penalty = design.gram[design.mirna[edges[j]]], variance / _slab_scale(prior, edges[j], noise) ** 2
        square = whole = products[design.mirna[edges[j]]] + penalty
        for m in range(j + 1):
            directions[j, m] = m == j
        for i in range(j):
            overlap = 0.0
            for m in range(i + 1):
                overlap += products[design.mirna[edges[m]]] * directions[i, m]
            for m in range(i + 1):
                directions[j, m] -= overlap / work.squares[i] * directions[i, m]
            square -= overlap * overlap / work.squares[i]
        work.squares[j] = max(square, penalty)
        if square < (1 - _LEAST_COLLINEARITY) * whole:
            _slice_along(design, prior, state, gene, j, variance, work, rng)


@_inner
def _slice_along(
    design: Design,
    prior: PriorTerms,
    state: State,
    gene: int,
    j: int,
    variance: float,
    work: Work,
    rng: np.random.Generator,
) -> None:
    """Slice-sample the effects along the direction j."""
    edges, direction, pull, precision = work.joint, work.directions[j], 0.0, 0.0
    for m in range(j + 1):
        pull += direction[m] * work.left[edges[m]] / variance
        for i in range(j + 1):
            product = design.gram[design.mirna[edges[m]], design.mirna[edges[i]]]
            precision += direction[m] * direction[i] * product / variance
    width = 8 * math.sqrt(variance / work.squares[j])
    low, step, level = -width * rng.random(), 0.0, 0.0
    high = low + width
    for attempt in range(_MOST_SHRINKS):  # the first finds the density where the effects are
        density = step * (pull - precision * step / 2)
        for m in range(j + 1):
            effect = state.effect[edges[m]] + step * direction[m]
            is_allowed = effect > 0 or prior.slab_kind == SIGNED
            density += _slab_density(prior, edges[m], effect, state.noise[gene]) if is_allowed else -np.inf
        if attempt == 0:
            level = density - rng.standard_exponential()
        elif density > level:
            for m in range(j + 1):
                state.effect[edges[m]] += step * direction[m]
                _shift(design, gene, edges[m], step * direction[m], work.left)
            return
        else:
            low, high = (step, high) if step < 0 else (low, step)
        step = low + (high - low) * rng.random()


@_inner
def _affinity(design: Design, edge: int, other: int) -> float:
    """How readily one edge's effect is offered to another."""
    i, j = np.uint64(design.mirna[edge]), np.uint64(design.mirna[other])
    correlation = design.gram[i, j] * design.inverse_length[i] * design.inverse_length[j]
    return (max(correlation, 0.0) ** 2 + 0.01) * (i != j)


@_inner
def _pick_pair(design: Design, state: State, gene: int, count: int, rng: np.random.Generator) -> tuple[int, int]:
    """An active edge, uniformly, and another of the gene's edges, most often one of a correlated miRNA."""
    start, stop = design.first_edge[gene], design.first_edge[gene + 1]
    giver, to_skip = start, int(rng.random() * count)
    while not state.active[giver] or to_skip:
        to_skip -= state.active[giver]
        giver += 1
    taker, remaining = start, rng.random() * design.total_affinity[giver] - _affinity(design, giver, start)
    while remaining >= 0 and taker < stop - 1:
        taker += 1
        remaining -= _affinity(design, giver, taker)
    return giver, taker


@_inner
def _split_or_merge(
    design: Design, prior: PriorTerms, state: State, gene: int, count: int, work: Work, rng: np.random.Generator
) -> int:
    """Share one edge's effect with a correlated miRNA, or take the share back, so that their sum hardly changes.

    With many samples and near-identical miRNAs, no move of one edge at a time gets between those two states.
    """
    giver, taker = _pick_pair(design, state, gene, count, rng)
    i, j, noise, left = design.mirna[giver], design.mirna[taker], state.noise[gene], work.left
    overlap, merging = design.gram[i, j] / design.gram[i, i], state.active[taker]
    if giver == taker or not overlap > 0:
        return count
    if merging:
        share, whole = state.effect[taker], state.effect[giver] + overlap * state.effect[taker]
    else:
        share, whole = rng.random() * state.effect[giver] / overlap, state.effect[giver]
    rest = whole - overlap * share if not merging else state.effect[giver]
    if not rest * share > 0:
        return count

    # The log ratio of the split state to the merged one. Only what the giver's miRNA does not explain counts.
    square, merged_count = design.gram[j, j] - overlap * design.gram[i, j], count - merging
    z = left[taker] - overlap * left[giver] + merging * square * share
    log_ratio = share * (z - square * share / 2) / _evaluate(prior.sd, gene, 0.0, noise, 0.0) ** 2
    log_ratio += _slab_density(prior, taker, share, noise) + _slab_density(prior, giver, rest, noise)
    log_ratio += np.log(prior.odds[taker]) - _slab_density(prior, giver, whole, noise)
    proposals = abs(whole) / overlap * merged_count / (merged_count + 1)
    log_ratio += np.log(_noise_odds(prior, gene, noise, merged_count, work) * proposals)
    if not -rng.standard_exponential() < (-log_ratio if merging else log_ratio):
        return count
    change = -share if merging else share
    state.active[taker], state.effect[taker], state.effect[giver] = 1 - merging, share, whole if merging else rest
    _shift(design, gene, taker, change, left)
    _shift(design, gene, giver, -overlap * change, left)
    return merged_count + 1 - merging


@_inner
def _relocate(
    design: Design, prior: PriorTerms, state: State, gene: int, count: int, left: np.ndarray, rng: np.random.Generator
) -> None:
    """Offer one active edge's place to another miRNA, most often a correlated one."""
    giver, taker = _pick_pair(design, state, gene, count, rng)
    i = design.mirna[giver]
    if state.active[taker]:
        return

    j, kind, noise, old = design.mirna[taker], prior.slab_kind, state.noise[gene], state.effect[giver]
    sd = _evaluate(prior.sd, gene, 0.0, noise, 0.0)
    z_giver, z_taker = left[giver] + design.gram[i, i] * old, left[taker] + design.gram[j, i] * old
    kept, t_kept, _ = _stand_in_posterior(kind, _slab_scale(prior, giver, noise), z_giver, design.gram[i, i], sd)
    moved, t, width = _stand_in_posterior(kind, _slab_scale(prior, taker, noise), z_taker, design.gram[j, j], sd)
    ratio, new = moved / kept * math.exp(_beyond_cap(kind, t) - _beyond_cap(kind, t_kept)), 0.0
    if kind != EXPONENTIAL:  # otherwise the new effect has no say, and is drawn only if it is needed
        new = _draw_effect(kind, t, width, rng)
        ratio *= _slab_weight(prior, taker, new, noise) / _slab_weight(prior, giver, old, noise)
    ratio *= prior.odds[taker] / prior.odds[giver] * design.total_affinity[giver] / design.total_affinity[taker]
    if rng.random() < ratio:
        new = _draw_effect(kind, t, width, rng) if kind == EXPONENTIAL else new
        state.active[giver], state.active[taker], state.effect[taker] = 0, 1, new
        _shift(design, gene, giver, -old, left)
        _shift(design, gene, taker, new, left)


@_inner
def _beyond_cap(kind: int, t: float) -> float:
    """The part of a log Bayes factor that was cut off to keep the factor finite."""
    return max(t * t / 2 - 500, 0.0) if t > 0 or kind == SIGNED else 0.0


@_inner
def _noise_density(
    design: Design, prior: PriorTerms, state: State, gene: int, count: int, rss: float, noise: float
) -> float:
    sd = _evaluate(prior.sd, gene, 0.0, noise, 0.0)
    density = (
        _evaluate(prior.noise, gene, 0.0, noise, float(count)) - design.n_samples * np.log(sd) - rss / (2 * sd * sd)
    )
    for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
        if state.active[edge]:
            density += _slab_density(prior, edge, state.effect[edge], noise)
    return density


@_inner
def _slice_noise(
    design: Design, prior: PriorTerms, state: State, gene: int, count: int, rss: float, rng: np.random.Generator
) -> None:
    """Slice-sample the log of the noise variable."""
    noise = state.noise[gene]
    level = _noise_density(design, prior, state, gene, count, rss, noise) - rng.standard_exponential()
    low = -prior.noise_window * rng.random()
    high = low + prior.noise_window
    for _ in range(_MOST_SHRINKS):
        step = low + (high - low) * rng.random()
        proposal = noise * math.exp(step)
        if _noise_density(design, prior, state, gene, count, rss, proposal) + step > level:
            state.noise[gene] = proposal
            return
        low, high = (step, high) if step < 0 else (low, step)


@_inner
def _enter_gene(design: Design, state: State, gene: int, left: np.ndarray) -> int:
    count = 0
    for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
        if state.active[edge]:
            count += 1
            _shift(design, gene, edge, state.effect[edge], left)
    return count


@_inner
def _residual_square(design: Design, response: Response, state: State, gene: int, left: np.ndarray) -> float:
    rss = response.square[gene]
    for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
        if state.active[edge]:
            rss -= state.effect[edge] * (response.cross[edge] + left[edge])
    return max(rss, 0.0)


@compiled
def sweep(
    design: Design,
    response: Response,
    prior: PriorTerms,
    state: State,
    slab_draws: np.ndarray,
    rng: np.random.Generator,
) -> tuple[State, np.ndarray, float]:
    """Update every edge and every gene's noise once. `slab_draws` are fresh, and read unless the slab is exponential.

    Returns the new state; a row each of the edges' conditional probability, its complement, and the first two
    moments of the effect given the edge; and the share of offered effects that the slab accepted.
    """
    state = State(state.active.copy(), state.effect.copy(), state.noise.copy())
    left, summary = response.cross.copy(), np.empty((4, len(design.mirna)))
    joint = np.empty(_MOST_JOINT, np.int64), np.empty((_MOST_JOINT, _MOST_JOINT)), np.empty(_MOST_JOINT)
    work = Work(left, np.empty(len(left) + 1), np.empty(len(left) + 1), joint[0], joint[1], joint[2])
    offered = taken = 0
    for gene in range(len(state.noise)):
        candidates = design.first_edge[gene + 1] - design.first_edge[gene]
        for count in range(candidates + 1):
            work.noise_density[count] = work.noise_odds[count] = np.nan
        count = _enter_gene(design, state, gene, left)
        if prior.slab_kind == EXPONENTIAL:
            count = _visit_exactly(design, prior, state, gene, count, work, summary, rng)
        else:
            count = _visit_by_slab(design, prior, state, gene, count, work, slab_draws, rng)
            count, gene_offered, gene_taken = _visit_by_stand_in(design, prior, state, gene, count, work, summary, rng)
            offered, taken = offered + gene_offered, taken + gene_taken
        if count < candidates:
            for _ in range(count):
                _relocate(design, prior, state, gene, count, left, rng)
        if count:
            count = _split_or_merge(design, prior, state, gene, count, work, rng)
        if count > 1:
            _move_jointly(design, prior, state, gene, count, work, rng)
        if prior.noise_window:
            _slice_noise(design, prior, state, gene, count, _residual_square(design, response, state, gene, left), rng)
    return state, summary, taken / offered if offered else 1.0


@compiled
def gene_densities(design: Design, response: Response, prior: PriorTerms, state: State) -> np.ndarray:
    """Each gene's log density as the sweep sees it, up to a constant, for comparison with the model's."""
    left, densities = response.cross.copy(), np.empty(len(state.noise))
    for gene in range(len(state.noise)):
        count = _enter_gene(design, state, gene, left)
        rss = _residual_square(design, response, state, gene, left)
        densities[gene] = _noise_density(design, prior, state, gene, count, rss, state.noise[gene])
        for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
            if state.active[edge]:
                densities[gene] += np.log(prior.odds[edge])
    return densities


@compiled
def total_affinity(design: Design) -> np.ndarray:
    """What belongs in the design's field of this name, which is not read."""
    totals = np.zeros(len(design.mirna))
    for gene in range(len(design.first_edge) - 1):
        for edge in range(design.first_edge[gene], design.first_edge[gene + 1]):
            for other in range(design.first_edge[gene], design.first_edge[gene + 1]):
                totals[edge] += _affinity(design, edge, other)
    return totals
