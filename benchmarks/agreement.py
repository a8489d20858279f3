"""One stopping rule for every sampler: run until two chains' inclusion probabilities correlate at 0.99."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pymc as pm

import mirzoo as mz

AGREEMENT = 0.99
_FEWEST_DRAWS, _MOST_DRAWS = 15, 10_000


class Run(NamedTuple):
    seconds: float  # of processor time, warm-up included
    draws: int  # a chain
    chains: np.ndarray  # chain × edge inclusion probabilities

    def __str__(self) -> str:
        return f"{self.seconds:,.2f} s ({self.draws:,} draws a chain)"

    @property
    def shortfall(self) -> float:
        """How many times as many draws agreement needs, since 1 - r falls as one over their number."""
        return (1 - np.corrcoef(self.chains)[0, 1]) / (1 - AGREEMENT)


def warm_up(draws: int) -> int:
    return draws // 3


def shortest_run(run: Callable[[int], Run]) -> Run:
    """The first run whose chains agree. Each aims a little short of the length that the last one predicts."""
    draws = _FEWEST_DRAWS
    while (result := run(draws)).shortfall > 1:
        draws = math.ceil(draws * np.clip(0.9 * result.shortfall, 1.05, 3))
        if draws > _MOST_DRAWS:
            raise RuntimeError(f"The chains still disagree after {result}.")
    return result


def shortest_fit(model: pm.Model, engine: str | None = None) -> Run:
    """The shortest warm `mz.fit` whose chains agree, with its set-up and summary."""

    def run(draws: int) -> Run:
        start = time.process_time()
        fit = mz.fit(model, engine=engine, tune=warm_up(draws), draws=draws, chains=2, seed=1, cores=1, progress=False)
        return Run(time.process_time() - start, draws, fit["edges"]["chain_probability"].to_numpy())

    run(3)  # compiles
    return shortest_run(run)
