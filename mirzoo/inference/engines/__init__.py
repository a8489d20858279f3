"""The engines, fastest first. Each can say why it refuses a model, and can run one."""

from collections.abc import Mapping

from mirzoo.errors import InputError, UnsupportedModelError
from mirzoo.inference.engines.add_delete_swap import AddDeleteSwap
from mirzoo.inference.engines.base import Engine
from mirzoo.inference.engines.blackjax import Blackjax
from mirzoo.inference.engines.mode import Mode
from mirzoo.inference.engines.nuts import Nuts, SumOut
from mirzoo.inference.engines.stock import Stock
from mirzoo.inference.engines.sweep import Sweep
from mirzoo.inference.graph.model_graph import ModelGraph

AUTOMATIC: tuple[type[Engine], ...] = (Sweep, SumOut, AddDeleteSwap, Nuts)
ON_REQUEST: tuple[type[Engine], ...] = (Blackjax, Mode, Stock)
ENGINES = {engine.name: engine for engine in AUTOMATIC + ON_REQUEST}


def choose_engine(
    graph: ModelGraph, name: str | None = None, refused: Mapping[str, str] | None = None
) -> tuple[Engine, dict[str, str]]:
    """The named engine, or else the first that is exact for the model; and why each one before it refused."""
    if name is not None and name not in ENGINES:
        raise InputError(f"There is no engine {name!r}. Choose from: {', '.join(ENGINES)}.")
    refusals = dict(refused or {})
    for engine in AUTOMATIC if name is None else [ENGINES[name]]:
        if engine.name in refusals:
            continue
        try:
            return engine(graph), refusals
        except UnsupportedModelError as refusal:
            refusals[engine.name] = str(refusal)
    if name is not None:
        raise UnsupportedModelError(
            f"The engine {name!r} cannot fit this model: {refusals[name]}. Leave `engine` out to get one that can."
        )
    reasons = "".join(f"\n  {engine}: {reason}" for engine, reason in refusals.items())
    raise UnsupportedModelError(
        f"No fast engine is exact for this model.{reasons}\nWrite the term per edge or per gene, with dims, or pass "
        'engine="pymc": stock PyMC steps, which are valid for any model but thousands of times slower.'
    )
