"""What the variational engines share. They rank pairs, and give neither probabilities nor intervals."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import xarray as xr

from mirzoo.inference.engines.base import Draw, Engine, Sampler
from mirzoo.inference.graph.model_graph import Point


@dataclass(frozen=True)
class Approximation:
    """A finished variational fit."""

    point: Point  # the mean of every free variable; indicators rounded
    score: np.ndarray  # for each edge; higher is more evidence of repression
    bound: np.ndarray  # after each iteration
    converged: bool
    warnings: tuple[str, ...] = ()
    parameters: xr.Dataset = field(default_factory=xr.Dataset)  # of the factors, for analyses that need them
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # added to the edge table


class Variational(Engine):
    """Asking for `engine="variational"` picks the subclass whose updates were derived for the model."""

    name = "variational"
    samples = False

    @abstractmethod
    def approximate(self) -> Approximation: ...

    @cached_property
    def approximation(self) -> Approximation:
        return self.approximate()

    def sampler(self, rng: np.random.Generator, tune: int) -> Sampler:
        return _AtMeans(self.approximation)

    def groups(self, samplers: Sequence[Sampler]) -> dict[str, xr.Dataset]:
        found = self.approximation
        group = found.parameters.assign(bound=("iteration", found.bound))
        return {"variational": group.assign_attrs(converged=int(found.converged), warnings="\n".join(found.warnings))}


class _AtMeans(Sampler):
    def __init__(self, approximation: Approximation) -> None:
        self._approximation = approximation

    def step(self, point: Point) -> Draw:
        return Draw(
            self._approximation.point, columns={"score": self._approximation.score, **self._approximation.columns}
        )
