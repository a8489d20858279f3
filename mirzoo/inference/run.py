"""One engine's chains, from their start until they agree."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from mirzoo.inference.chain import Chain, Storage
from mirzoo.inference.convergence import edge_figures, shortfalls, variable_table
from mirzoo.inference.engines.base import Engine
from mirzoo.inference.progress import progress_bar
from mirzoo.inference.result import assemble, interim
from mirzoo.parallel import Executor, Workers, available_cores, useful_cores
from mirzoo.parallel.pace import Pace, process_pool

_log = logging.getLogger("mirzoo")
_TURN = 100  # steps a chain takes before the next gets its core, so that all have draws when Ctrl-C comes
_MOST_BYTES_TO_COPY = 50 * 2**20  # with more data than this, threads spend little time in the interpreter


class Turns:
    """Neither the lengths of the turns nor where they run changes any draw."""

    def __init__(
        self, engine: Engine, storage: Storage, chains: list[Chain], cores: int | None, executor: Executor | None
    ) -> None:
        self.chains, self._done, self._pool, graph = chains, 0, ExitStack(), engine.graph
        self._take_turn = partial(_take_turn, engine, storage)
        size = max([graph.n_edges, *map(np.size, graph.example.values())])
        self._workers = Workers(self._take_turn, cores or useful_cores(size), executor)
        is_small = sum(values.nbytes for values in graph.data.values()) < _MOST_BYTES_TO_COPY
        processes = min(cores or available_cores(), available_cores(), len(chains))
        self._pace = Pace(processes if is_small and engine.travels_lightly and executor is None else 1)
        self._on_processes: Workers[tuple[Chain, int, Callable[[], None]], Chain] | None = None

    def take(self, steps: int, report: Callable[..., None]) -> None:
        while steps:
            if self._on_processes or self._pace.favours_processes(steps):
                turn = self._turn_on_processes(steps, report)
            elif self._workers.are_remote:
                turn = self._turn_elsewhere(self._workers, steps, report)
            else:
                turn = self._turn_here(steps, report)
            self._done, steps = self._done + turn, steps - turn

    def close(self) -> None:
        self._pool.close()

    def _turn_here(self, steps: int, report: Callable[..., None]) -> int:
        turn = min(self._done + 1, _TURN, steps)  # short at first, so that the pace is soon known
        with self._pace.timing(turn) if self._done else nullcontext():  # the first step may compile
            self._workers.map((chain, turn, report) for chain in self.chains)
        return turn

    def _turn_elsewhere(self, workers: Workers, steps: int, report: Callable[..., None]) -> int:
        turn = min(max(_TURN, self._done // 4), steps)  # each sends the chains there and back, so they grow longer
        self.chains = workers.map(((chain, turn, _silent) for chain in self.chains), partial(report, turn))
        return turn

    def _turn_on_processes(self, steps: int, report: Callable[..., None]) -> int:
        try:
            if self._on_processes is None:
                pool = self._pool.enter_context(process_pool(self._pace.cores))
                self._on_processes = Workers(self._take_turn, self._pace.cores, pool)
            return self._turn_elsewhere(self._on_processes, steps, report)
        except Exception as error:  # nobody asked for processes. A fault of the model's own will come again on threads
            _log.info(f"The chains stay on threads: {error}")
            self._pace, self._on_processes = Pace(1), None
            self.close()
            return 0


def _take_turn(engine: Engine, storage: Storage, turn: tuple[Chain, int, Callable[[], None]]) -> Chain:
    """The first two are what the chains share. Given apart from the turn, they are packed only once."""
    chain, steps, report = turn
    return chain.advance(steps, report)


def _silent() -> None:
    pass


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
