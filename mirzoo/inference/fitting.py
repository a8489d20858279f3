"""`fit`: choose an engine, and run its chains until they agree."""

import json
import logging
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral

import numpy as np
import pymc as pm
import xarray as xr

from mirzoo.errors import InputError, UnsupportedModelError, require_count
from mirzoo.inference.chain import Chain, Storage
from mirzoo.inference.convergence import edge_figures, shortfalls, variable_table
from mirzoo.inference.engines import DERIVED, choose_engine
from mirzoo.inference.engines.base import Engine
from mirzoo.inference.gene_summary import summarize_genes
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.labelled import LabelledGraph
from mirzoo.inference.progress import progress_bar
from mirzoo.inference.result import assemble, interim
from mirzoo.inference.review import keep_for_review
from mirzoo.parallel import Executor, Workers, single_threaded_blas, useful_cores

_log = logging.getLogger("mirzoo")

_TURN = 100  # steps a chain takes before the next gets its core, so that all have draws when Ctrl-C comes
_QUICK_TUNE = _QUICK_DRAWS = 150

type Seed = int | np.random.SeedSequence | None


def fit(
    model: pm.Model,
    *,
    seed: Seed = None,
    engine: str | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    executor: Executor | None = None,
    max_draws: int | None = None,
    keep: int | None = None,
    progress: bool = True,
) -> xr.DataTree:
    """Fit a model with the fastest engine that is exact for it. On Ctrl-C, return the draws so far.

    Parameters
    ----------
    seed
        The same seed gives the same fit, on any number of cores or workers. The fit records the seed, given or not.
    engine
        One of `mirzoo.inference.engines.NAMES`, such as `"variational"`, `"blackjax"`, `"mode"` or `"pymc"`.
    draws
        Draws a chain. By default the chains run until they converge or reach `max_draws`.
    tune
        Warm-up steps a chain, which are not kept.
    executor
        Runs the chains in place of threads: any `concurrent.futures` executor, or a dask `Client`.
    keep
        Complete draws to keep from each chain, for predictive checks. By default up to 250, fewer for large models.
    """
    _check_counts(1, draws=draws, chains=chains, cores=cores, max_draws=max_draws, keep=keep)
    _check_counts(0, tune=tune)

    def run(chosen: Engine, refusals: dict[str, str]) -> xr.DataTree:
        if refusals and (chosen.is_fallback or any(derived.name in refusals for derived in DERIVED)):
            _log.warning(f"Using {chosen.description}, which is general but slower: {next(iter(refusals.values()))}.")
        if draws and not chosen.samples:
            _log.warning(f"`draws` is not used: the engine {chosen.name!r} does not sample.")
        result = _Run(chosen, refusals, seed, chains, tune, keep, cores, executor, progress).finish(draws, max_draws)
        if isinstance(chosen.graph, LabelledGraph):
            result["genes"] = summarize_genes(chosen.graph, result, cores, executor, progress)
        found = result.children.get("variational")
        if found is not None and (found.attrs["warnings"] or not found.attrs["converged"]):
            _log.warning("The variational fit is doubtful. See `mirzoo.diagnose`.")
        return keep_for_review(chosen.graph, result)

    with single_threaded_blas():
        graph = LabelledGraph(model) if LabelledGraph.is_for(model) else ModelGraph(model)
        return _on_exact_engine(graph, engine, run)


def _on_exact_engine(
    graph: ModelGraph, name: str | None, run: Callable[[Engine, dict[str, str]], xr.DataTree]
) -> xr.DataTree:
    """Start again on the next engine if the chains reach a place where the chosen one disagrees with the model."""
    refusals: dict[str, str] = {}
    while True:
        chosen, refusals = choose_engine(graph, name, refusals)
        try:
            return run(chosen, refusals)
        except UnsupportedModelError as refusal:
            refusals[chosen.name] = str(refusal)


def quick_fit(model: pm.Model, *, seed: Seed = None, engine: str | None = None) -> xr.DataTree:
    """The cheapest estimate of the edges' probabilities: at the mode if they sum out, otherwise from a short chain."""

    def run(chosen: Engine, refusals: dict[str, str]) -> xr.DataTree:
        return _Run(chosen, refusals, seed, 1, _QUICK_TUNE, 1, 1, None, False).finish(_QUICK_DRAWS, None)

    with single_threaded_blas():
        graph = ModelGraph(model)
        try:
            result = _on_exact_engine(graph, engine or graph.preset_engine or "mode", run)
        except UnsupportedModelError:
            result = _on_exact_engine(graph, engine, run)
    if result.attrs["stopped"] == "interrupted":
        raise KeyboardInterrupt
    return result


def _check_counts(least: int, **counts: object) -> None:
    for name, count in counts.items():
        if count is not None:
            require_count(name, count, least)


def _seed_number(seed: Seed) -> int:
    if seed is None or isinstance(seed, np.random.SeedSequence):
        return int((seed or np.random.SeedSequence()).generate_state(1)[0])
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)


class _Run:
    def __init__(
        self,
        engine: Engine,
        refusals: dict[str, str],
        seed: Seed,
        n_chains: int,
        tune: int | None,
        keep: int | None,
        cores: int | None,
        executor: Executor | None,
        progress: bool,
    ) -> None:
        self._engine, self._refusals, self._seed, self._progress = engine, refusals, _seed_number(seed), progress
        self._tune = 0 if not engine.samples else engine.tune if tune is None else tune
        seeds = np.random.SeedSequence(self._seed).spawn(n_chains if engine.samples else 1)
        storage = Storage(engine, len(seeds), keep)
        self._chains = [Chain(engine, storage, each, self._tune) for each in seeds]
        cores = cores or useful_cores(max([engine.graph.n_edges, *map(np.size, engine.graph.example.values())]))
        self._workers = Workers(partial(_take_turn, engine, storage), cores, executor if engine.samples else None)

    def finish(self, draws: int | None, max_draws: int | None) -> xr.DataTree:
        engine, chains = self._engine, self._chains
        try:
            stopped = self._sample(draws if engine.samples else 1, max_draws or engine.most_draws)
        except KeyboardInterrupt:
            stopped, chains = "interrupted", _with_draws(chains)
        attributes = {
            "engine": engine.name,
            "engine_description": engine.description,
            "refusals": json.dumps(self._refusals),
            "seed": self._seed,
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
            groups = interim(engine.graph, self._chains)
            if not (problems := shortfalls(variable_table(groups), edge_figures(groups))):
                return "converged"
            if done >= most:
                _log.warning(f"Not converged after {done} draws a chain. {problems[0]} See `mirzoo.diagnose`.")
                return "limit"
            more = min(max(done // 2, engine.first_draws), most - done)
            done += more
            self._advance(more, f"Not converged yet: on to {done} draws a chain")

    def _advance(self, steps: int, description: str) -> None:
        with progress_bar(description, steps * len(self._chains), self._progress) as report:
            while steps:
                if self._workers.are_remote:  # each turn sends the chains there and back, so turns grow longer
                    turn = min(max(_TURN, self._chains[0].n_draws // 2), steps)
                    turns, on_done = [(chain, turn, _silent) for chain in self._chains], partial(report, turn)
                else:
                    turn = min(_TURN, steps)
                    turns, on_done = [(chain, turn, report) for chain in self._chains], None
                self._chains[:], steps = self._workers.map(turns, on_done), steps - turn
        for chain in self._chains:
            chain.check_state()


def _take_turn(engine: Engine, storage: Storage, turn: tuple[Chain, int, Callable[[], None]]) -> Chain:
    """The first two are what the chains share. Given apart from the turn, they go to each worker only once."""
    chain, steps, report = turn
    return chain.advance(steps, report)


def _silent() -> None:
    pass


def _with_draws(chains: Sequence[Chain]) -> list[Chain]:
    if not any(chain.n_draws for chain in chains):
        chains[0].record_unfinished()
    return [chain for chain in chains if chain.n_draws]
