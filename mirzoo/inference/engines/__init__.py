"""The engines, fastest first. Each can say why it refuses a model, and can run one."""

from collections.abc import Mapping

from mirzoo.errors import InputError, UnsupportedModelError
from mirzoo.inference.engines.add_delete_swap import AddDeleteSwap
from mirzoo.inference.engines.base import Engine
from mirzoo.inference.engines.mixture.gibbs import MixtureGibbs, MixtureMode
from mirzoo.inference.engines.network.gibbs import NetworkGibbs
from mirzoo.inference.engines.pymc_steps import PyMCSteps
from mirzoo.inference.engines.shared_effects.gibbs import SharedEffectsGibbs
from mirzoo.inference.engines.shared_effects.variational import SharedEffectsVariational
from mirzoo.inference.engines.sparse_regression.gibbs import SparseRegressionGibbs
from mirzoo.inference.engines.stage_levels.gibbs import StageLevelsGibbs
from mirzoo.inference.engines.stage_levels.variational import StageLevelsVariational
from mirzoo.inference.engines.summed_out.blackjax import Blackjax
from mirzoo.inference.engines.summed_out.nuts import Mode, Nuts, SumOut
from mirzoo.inference.graph.model_graph import ModelGraph

# Each of these is for one family of models.
DERIVED: tuple[type[Engine], ...] = (NetworkGibbs, StageLevelsGibbs, SharedEffectsGibbs, MixtureGibbs)
AUTOMATIC: tuple[type[Engine], ...] = (*DERIVED, SparseRegressionGibbs, SumOut, AddDeleteSwap, Nuts)
ON_REQUEST: tuple[type[Engine], ...] = (
    StageLevelsVariational,
    Blackjax,
    MixtureMode,
    Mode,
    PyMCSteps,
    SharedEffectsVariational,
)
NAMES = list(dict.fromkeys(engine.name for engine in AUTOMATIC + ON_REQUEST))


def choose_engine(
    graph: ModelGraph, name: str | None = None, refused: Mapping[str, str] | None = None
) -> tuple[Engine, dict[str, str]]:
    """The named engine, the preset's, or else the first that is exact; and why each one before it refused."""
    name = name or graph.preset_engine
    if name is not None and name not in NAMES:
        raise InputError(f"There is no engine {name!r}. Choose from: {', '.join(NAMES)}.")
    refusals = dict(refused or {})
    for engine in AUTOMATIC if name is None else [each for each in AUTOMATIC + ON_REQUEST if each.name == name]:
        if engine.name in refusals or not engine.is_meant_for(graph):
            continue
        if graph.condition and not engine.takes_conditions:
            refusals[engine.name] = f"the indicators differ by {graph.condition!r}"
            continue
        try:
            return engine(graph), refusals
        except UnsupportedModelError as refusal:
            refusals[engine.name] = str(refusal)
    if name is not None:
        reason = refusals.get(name, "its updates were derived for a model with other variables")
        left_out = "the preset" if graph.preset_engine else "`engine`"
        raise UnsupportedModelError(
            f"The engine {name!r} cannot fit this model: {reason}. Leave {left_out} out to get one that can."
        )
    reasons = "".join(f"\n  {engine}: {reason}" for engine, reason in refusals.items())
    raise UnsupportedModelError(
        f"No fast engine is exact for this model.{reasons}\nWrite the term per edge or per gene, with dims, or pass "
        'engine="pymc": stock PyMC steps, which are valid for any model but thousands of times slower.'
    )
