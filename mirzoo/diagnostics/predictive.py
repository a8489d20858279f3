"""Data simulated from a model's prior, or from its posterior."""

import numpy as np
import pymc as pm
import xarray as xr

from mirzoo.diagnostics.replay import MOST_VALUES, arviz_tree, at_complete_draws, for_arviz, graph_of
from mirzoo.errors import InputError
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.result import by_chain_and_draw, labelled
from mirzoo.inference.running import compact


def prior_predictive(model: pm.Model, draws: int = 100, *, seed: int | None = 0) -> xr.DataTree:
    """What the priors imply, for `plot_prior_predictive` and ArviZ.

    `prior` has every free variable, `slope`, and `regulators`: each gene's number of active edges.
    `prior_predictive` has the simulated observations.
    """
    graph, rng = ModelGraph(model), np.random.default_rng(seed)
    structure = graph.structure
    if model.potentials:
        raise InputError(
            f"The potential {model.potentials[0].name!r} changes the prior in a way that cannot be simulated forwards. "
            "Move it into a prior, or check a copy of the model without it."
        )
    observed = dict(zip(structure.observed, graph.values(*structure.observed)({}), strict=True))
    most = MOST_VALUES // sum(values.size for values in (graph.example | observed).values())
    if not 1 <= draws <= most:
        raise InputError(f"draws must be from 1 to {most:,} for a model of this size, not {draws!r}.")

    samplers = {name: graph.draws(name) for name in [*structure.free, *structure.observed]}
    derived = [name for name in structure.deterministics if name == "slope" or graph.is_on(name, "gene")]
    derive = graph.values(*derived)
    columns: dict[str, list[np.ndarray]] = {}
    for _ in range(draws):
        point: dict[str, np.ndarray] = {}
        for name, sample in samplers.items():
            [point[name]] = sample(point, rng)
        point |= dict(zip(derived, derive(point), strict=True))
        for name, values in point.items():
            if values.size:
                columns.setdefault(name, []).append(
                    compact(values) if name not in observed else values.astype(np.float32)
                )

    simulated = by_chain_and_draw(graph, {name: [columns.pop(name)] for name in observed})
    prior = by_chain_and_draw(graph, {name: [values] for name, values in columns.items()})
    if graph.indicator:
        counts = [np.bincount(graph.edge_gene, active, graph.n_genes) for active in columns[graph.indicator]]
        prior["regulators"] = ("chain", "draw", "gene"), np.array([counts], int)
        prior = prior.assign_coords(gene=list(model.coords["gene"])).assign_attrs(indicator=graph.indicator)
    return arviz_tree({"prior": prior, "prior_predictive": simulated, "observed_data": labelled(graph, observed)})


def posterior_predictive(model: pm.Model, fit: xr.DataTree, *, seed: int | None = 0) -> xr.DataTree:
    """Observations simulated from the fit's complete draws, indicators included, for `az.plot_ppc_dist`.

    `pm.sample_posterior_predictive` on a fit would draw the indicators from their prior instead.
    """
    graph, rng = graph_of(model, fit), np.random.default_rng(seed)
    names = graph.structure.observed
    sample = graph.draws(*names)
    return for_arviz(fit, posterior_predictive=at_complete_draws(graph, fit, names, lambda point: sample(point, rng)))
