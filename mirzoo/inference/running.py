"""What a chain keeps as it runs. All but `Trace` take bounded memory however long that is."""

from typing import Any

import numpy as np

from mirzoo.inference.graph.model_graph import Point

_MOST_BATCHES = 16


class Trace:
    """Every draw of a small variable. Like `Thinned` it is pickled as whole arrays, a hundred times as fast."""

    def __init__(self, earlier: np.ndarray | None = None) -> None:
        self._earlier, self._latest = earlier, list[Any]()
        self.add = self._latest.append

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        return Trace, (self.values(),)

    def values(self) -> np.ndarray:
        if self._latest or self._earlier is None:
            latest = np.array(self._latest)
            self._earlier = latest if self._earlier is None else np.concatenate([self._earlier, latest])
            self._latest.clear()
        return self._earlier


class BatchMeans:
    """Sums over consecutive batches, which double in length as the chain grows."""

    def __init__(self, size: int) -> None:
        self.length, self._full, self._open, self._filled = 1, list[np.ndarray](), np.zeros(size), 0

    def add(self, values: np.ndarray) -> None:
        self._open += values
        self._filled += 1
        if self._filled < self.length:
            return
        self._full.append(self._open.astype(np.float32))
        self._open[:], self._filled = 0, 0
        if len(self._full) == _MOST_BATCHES:
            self._full = [first + second for first, second in zip(self._full[::2], self._full[1::2], strict=True)]
            self.length *= 2

    def means(self) -> list[np.ndarray]:
        return [total / self.length for total in self._full]


class Thinned:
    """Evenly spaced points of a chain, in single precision: at least `wanted` once the chain is that long."""

    def __init__(self, names: list[str], wanted: int) -> None:
        self._names, self.wanted, self._stride, self._seen = names, wanted, 1, 0
        self.points: list[Point] = []

    def __getstate__(self) -> dict[str, Any]:
        stacked = {name: np.array([point[name] for point in self.points]) for name in self._names}
        return vars(self) | {"points": (len(self.points), stacked)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        count, stacked = state["points"]
        vars(self).update(state, points=[{name: stacked[name][i, ...] for name in stacked} for i in range(count)])

    def add(self, point: Point) -> None:
        if self._seen % self._stride == 0:
            self.points.append({name: compact(point[name]) for name in self._names})
            if len(self.points) == 2 * self.wanted:
                self.points, self._stride = self.points[::2], 2 * self._stride
        self._seen += 1

    @property
    def available(self) -> int:
        return min(len(self.points), self.wanted)

    def spread(self, count: int) -> list[Point]:
        return [self.points[position] for position in np.linspace(0, len(self.points) - 1, count).round().astype(int)]


def compact(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return values.astype(np.float32)
    return values.astype(np.int8) if np.abs(values).max(initial=0) < 128 else values
