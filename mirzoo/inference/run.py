"""One engine's chains, from their start until they agree."""

import json
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import xarray as xr

from mirzoo.inference.chain import Chain, Storage
from mirzoo.inference.convergence import edge_figures, shortfalls, variable_table
from mirzoo.inference.engines.base import Engine
from mirzoo.inference.progress import progress_bar
from mirzoo.inference.result import assemble, interim
from mirzoo.inference.turns import Turns
from mirzoo.parallel import Executor

_log = logging.getLogger("mirzoo")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `fit` of these names."""

    seed: int
    chains: int
    draws: int | None
    tune: int | None
    keep: int | None
    max_draws: int | None = None
    cores: int | None = 1
    executor: Executor | None = None
    progress: bool = False


class Run:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine, self._settings = engine, settings
        self._tune = 0 if not engine.samples else engine.tune if settings.tune is None else settings.tune
        seeds = np.random.SeedSequence(settings.seed).spawn(settings.chains if engine.samples else 1)
        storage = Storage(engine, len(seeds), settings.keep)
        chains = [Chain(engine, storage, each, self._tune) for each in seeds]
        self._turns = Turns(engine, storage, chains, settings.cores, settings.executor if engine.samples else None)

    def finish(self, refusals: dict[str, str]) -> xr.DataTree:
        engine, settings = self._engine, self._settings
        try:
            with closing(self._turns):
                stopped = self._sample(settings.draws if engine.samples else 1, settings.max_draws or engine.most_draws)
        except KeyboardInterrupt:
            stopped = "interrupted"
        chains = _with_draws(self._turns.chains)
        attributes = {
            "engine": engine.name,
            "engine_description": engine.description,
            "refusals": json.dumps(refusals),
            "seed": settings.seed,
            "tune": self._tune,
            "draws": min(chain.n_draws for chain in chains),
            "chains": len(chains),
            "stopped": stopped,
        }
        return assemble(engine, chains, attributes)

    def _sample(self, draws: int | None, most: int) -> str:
        """Run the chains, and say why they stopped."""
        engine = self._engine
        done = draws or min(engine.first_draws, most)
        self._advance(self._tune + done, f"{'Sampling' if engine.samples else 'Fitting'} by {engine.description}")
        if draws:
            return "as asked"
        while True:
            groups = interim(engine.graph, self._turns.chains)
            if not (problems := shortfalls(variable_table(groups), edge_figures(groups))):
                return "converged"
            if done >= most:
                _log.warning(f"Not converged after {done} draws a chain. {problems[0]} See `mirzoo.diagnose`.")
                return "limit"
            more = min(max(done // 2, engine.first_draws), most - done)
            done += more
            self._advance(more, f"Not converged yet: on to {done} draws a chain")

    def _advance(self, steps: int, description: str) -> None:
        with progress_bar(description, steps * len(self._turns.chains), self._settings.progress) as report:
            self._turns.take(steps, report)
        for chain in self._turns.chains:
            chain.check_state()


def _with_draws(chains: Sequence[Chain]) -> list[Chain]:
    if not any(chain.n_draws for chain in chains):
        chains[0].record_unfinished()
    return [chain for chain in chains if chain.n_draws]
