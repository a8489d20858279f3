"""Data simulated from a model's prior, or from its posterior."""

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph.traversal import ancestors

from mirzoo.diagnostics.model_checks.replay import MOST_VALUES, arviz_tree, at_complete_draws, for_arviz, graph_of
from mirzoo.errors import InputError
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.result import by_chain_and_draw, with_dims
from mirzoo.inference.running import compact

# Where a model keeps the size of an edge's effect, and in what units.
EFFECT_NAMES = {"slope": "change per unit of miRNA", "shift": "shift of the association, in sds"}


def _require_draws(graph: ModelGraph, names: list[str]) -> None:
    for name in names:
        if not graph.can_draw(name):
            raise InputError(
                f"{name!r} cannot be simulated: its distribution is flat, has no `random`, or is cut short by a "
                "transform. Give it a proper distribution, such as a wide normal or a truncated one."
            )


def prior_predictive(model: pm.Model, draws: int = 100, *, seed: int | None = 0) -> xr.DataTree:
    """What the priors imply, for `plot_prior_predictive` and ArviZ.

    `prior` has every free variable, each edge's `effect_size`, and each gene's number of `regulators`.
    `prior_predictive` has the simulated observations.
    """
    graph, rng = ModelGraph(model), np.random.default_rng(seed)
    structure = graph.structure
    # One that reads an observed variable weighs the likelihood, and leaves the prior alone.
    if on_prior := [each.name for each in model.potentials if set(model.observed_RVs).isdisjoint(ancestors([each]))]:
        raise InputError(
            f"The potential {on_prior[0]!r} changes the prior in a way that cannot be simulated forwards. "
            "Move it into a prior, or check a copy of the model without it."
        )
    _require_draws(graph, [*structure.free, *structure.observed])
    observed = dict(zip(structure.observed, graph.values(*structure.observed)({}), strict=True))
    most = MOST_VALUES // sum(values.size for values in (graph.example | observed).values())
    if not 1 <= draws <= most:
        raise InputError(f"draws must be from 1 to {most:,} for a model of this size, not {draws!r}.")

    samplers = {name: graph.draws(name) for name in [*structure.free, *structure.observed]}
    derived = [name for name in structure.deterministics if graph.is_on(name, "gene")]
    derive = graph.values(*derived)
    effect = next((name for name in EFFECT_NAMES if name in [*structure.free, *structure.deterministics]), None)
    effect_sizes, sizes = graph.per_edge(effect) if effect else None, []
    columns: dict[str, list[np.ndarray]] = {}
    for _ in range(draws):
        point: dict[str, np.ndarray] = {}
        for name, sample in samplers.items():
            [point[name]] = sample(point, rng)
        point |= dict(zip(derived, derive(point), strict=True))
        sizes += effect_sizes(point) if effect_sizes else []
        for name, values in point.items():
            if values.size:
                columns.setdefault(name, []).append(
                    compact(values) if name not in observed else values.astype(np.float32)
                )

    simulated = by_chain_and_draw(graph, {name: [columns.pop(name)] for name in observed})
    prior = by_chain_and_draw(graph, {name: [values] for name, values in columns.items()})
    if effect:
        prior["effect_size"] = ("chain", "draw", "edge"), np.array([sizes], np.float32), {"units": EFFECT_NAMES[effect]}
    if graph.indicator:
        counts = [np.bincount(graph.edge_gene, active, graph.n_genes) for active in columns[graph.indicator]]
        prior["regulators"] = ("chain", "draw", "gene"), np.array([counts], int)
        prior = prior.assign_coords(gene=list(model.coords["gene"])).assign_attrs(indicator=graph.indicator)
    return arviz_tree({"prior": prior, "prior_predictive": simulated, "observed_data": with_dims(graph, observed)})


def posterior_predictive(model: pm.Model, fit: xr.DataTree, *, seed: int | None = 0) -> xr.DataTree:
    """Observations simulated from the fit's complete draws, indicators included, for `az.plot_ppc_dist`.

    `pm.sample_posterior_predictive` on a fit would draw the indicators from their prior instead.
    """
    graph, rng = graph_of(model, fit), np.random.default_rng(seed)
    names = graph.structure.observed
    _require_draws(graph, names)
    sample = graph.draws(*names)
    return for_arviz(fit, posterior_predictive=at_complete_draws(graph, fit, names, lambda point: sample(point, rng)))
