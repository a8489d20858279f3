"""Max-min hill climbing (Tsamardinos, Brown & Aliferis 2006) for normal data, from a correlation matrix."""

import math

import numpy as np

from mirzoo.compiling import compiled

_CRITICAL_Z = 1.959964  # Fisher's z at α = 0.05
_MOST_CONDITIONED = 3


@compiled
def _partial(correlation: np.ndarray, members: np.ndarray, k: int, given: int, work: np.ndarray) -> None:
    """Leave in `work` the covariances among the first `k` members, given the first `given` of them."""
    for i in range(k):
        for j in range(i + 1):
            work[i, j] = correlation[members[i], members[j]]
    for pivot in range(given):
        for i in range(pivot + 1, k):
            for j in range(pivot + 1, i + 1):
                work[i, j] -= work[i, pivot] * work[j, pivot] / max(work[pivot, pivot], 1e-12)


@compiled
def _weakest(correlation: np.ndarray, n: int, one: int, other: int, pool: np.ndarray, work: np.ndarray) -> float:
    """The two nodes' least association given any small subset of `pool`, or the first that is not significant."""
    members, picks, least = np.empty(_MOST_CONDITIONED + 2, np.int64), np.empty(_MOST_CONDITIONED, np.int64), math.inf
    size = following = np.int64(0)
    while True:  # subsets in dictionary order
        members[size], members[size + 1] = one, other
        _partial(correlation, members, size + 2, size, work)
        r = abs(work[size + 1, size]) / math.sqrt(max(work[size, size] * work[size + 1, size + 1], 1e-24))
        least = min(least, math.atanh(min(r, 1 - 1e-12)) * math.sqrt(max(n - int(size) - 3, 0)))
        while size and (size == _MOST_CONDITIONED or following == len(pool)):
            size -= 1
            following = picks[size] + 1
        if least < _CRITICAL_Z or following == len(pool):
            return least
        picks[size], members[size] = following, pool[following]
        size, following = size + 1, following + 1


@compiled
def _parents_and_children(correlation: np.ndarray, n: int, node: int) -> np.ndarray:
    """The node's neighbours: each time add the one whose weakest association is strongest, and then prune."""
    found, association, k = np.empty(len(correlation), np.int64), np.empty(len(correlation)), 0
    work = np.empty((_MOST_CONDITIONED + 2, _MOST_CONDITIONED + 2))
    for other in range(len(correlation)):
        association[other] = 0.0 if other == node else math.inf
    while True:
        best = node
        for other in range(len(correlation)):
            if association[other] >= _CRITICAL_Z:
                association[other] = _weakest(correlation, n, node, other, found[:k], work)
                best = other if association[other] > association[best] else best
        if association[best] < _CRITICAL_Z:
            break
        found[k], association[best], k = best, 0.0, k + 1
    for i in range(k - 1, -1, -1):
        found[i], found[k - 1] = found[k - 1], found[i]
        if _weakest(correlation, n, node, found[k - 1], found[: k - 1], work) < _CRITICAL_Z:
            k -= 1
    return found[:k]


@compiled
def _bic(correlation: np.ndarray, n: int, node: int, is_parent: np.ndarray, work: np.ndarray) -> float:
    members, k = np.empty(len(work), np.int64), 0
    for other in range(len(correlation)):
        if is_parent[other]:
            members[k], k = other, k + 1
    members[k] = node
    _partial(correlation, members, k + 1, k, work)
    return n * math.log(max(work[k, k], 1e-12)) + k * math.log(n)


@compiled
def _descends(parents: np.ndarray, node: int, ancestor: int) -> bool:
    """Whether a path of two or more edges runs from `ancestor` to `node`."""
    queue, queued, length, done = np.empty(len(parents), np.int64), np.zeros(len(parents), np.bool_), 1, 0
    queue[0] = node
    while done < length:
        for other in range(len(parents)):
            if parents[queue[done], other] and not queued[other] and (done or other != ancestor):
                queue[length], queued[other], length = other, True, length + 1
        done += 1
    return queued[ancestor]


@compiled
def _climb(correlation: np.ndarray, n: int, children: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Child × parent: from the empty graph, add, delete or reverse the edge that most lowers BIC, until none does.

    `children` and `sources` list the allowed edges, each in both directions.
    """
    size = len(correlation)
    parents, gain, work = np.zeros((size, size), np.bool_), np.empty((size, size)), np.empty((size, size))
    child = source = -1
    while True:
        for i in range(len(children)):
            if child < 0 or children[i] == child or children[i] == source:
                row = parents[children[i]]
                before = _bic(correlation, n, children[i], row, work)
                row[sources[i]] = not row[sources[i]]
                gain[children[i], sources[i]] = before - _bic(correlation, n, children[i], row, work)
                row[sources[i]] = not row[sources[i]]
        most = 1e-6
        for i in range(len(children)):
            to, start = children[i], sources[i]
            change = gain[to, start] + parents[start, to] * gain[start, to]
            if change > most + 1e-9 and (parents[to, start] or not _descends(parents, start, to)):
                most, child, source = change, to, start
        if most == 1e-6:
            return parents
        parents[child, source], parents[source, child] = not parents[child, source], False


def mmhc(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Child × parent, from features × samples. Ties between equivalent graphs fall at random."""
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation, n = np.nan_to_num(np.corrcoef(values)), values.shape[1]
    near = np.zeros(correlation.shape, bool)
    for node in range(len(values)):
        near[node, _parents_and_children(correlation, n, node)] = True
    return _climb(correlation, n, *np.ascontiguousarray(rng.permutation(np.argwhere(near & near.T)).T))
