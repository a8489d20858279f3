"""Evaluates a model at its fit's complete draws, and simulates data from its prior or its posterior."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph.traversal import ancestors

from mirzoo.diagnostics.arviz_trees import arviz_tree, for_arviz
from mirzoo.errors import InputError
from mirzoo.inference.accumulators import compact
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.predictive_check import simulations
from mirzoo.inference.result import by_chain_and_draw, first_log_density, with_dims

MOST_VALUES = 300_000_000  # 1.2 GB in single precision
# Where a model keeps the size of an edge's effect, and in what units.
EFFECT_NAMES = {"slope": "change per unit of miRNA", "shift": "shift of the association, in sds"}


def graph_of(model: pm.Model, fit: xr.DataTree) -> ModelGraph:
    """The model's graph, having checked that the fit is this model's."""
    graph = ModelGraph(model)
    if not isinstance(fit, xr.DataTree) or "complete" not in fit.children:
        raise InputError("The second argument must be the result of mirzoo.fit for this model.")
    if "variational" in fit.children:
        raise InputError("A variational fit has no posterior draws. Leave out `engine` and `preset` to sample.")
    complete = fit["complete"].to_dataset()
    shapes = {name: value.shape for name, value in graph.example.items() if value.size}
    same_variables = all(name in complete and complete[name].shape[2:] == shape for name, shape in shapes.items())
    if not same_variables or not np.isclose(
        first_log_density(graph, complete), complete.attrs["first_log_density"], rtol=1e-9, atol=1e-6, equal_nan=True
    ):
        raise InputError(
            "This fit is not of this model: their variables, priors, likelihood or data differ. "
            "Pass the model that was fitted, or build it again in the same way."
        )
    return graph


def over_complete_draws(graph: ModelGraph, fit: xr.DataTree, rows: Iterator[Sequence[np.ndarray]]) -> xr.Dataset:
    """The rows as one group. There is a row for each complete draw, with an array for each observed variable."""
    names, lead = graph.structure.observed, (fit["complete"].sizes["chain"], fit["complete"].sizes["draw"])
    if not names:
        raise InputError(
            "The model has no observed variable. Write its likelihood with `observed=`, not as a potential."
        )
    first = next(rows)
    if (needed := np.prod(lead) * sum(values.size for values in first)) > MOST_VALUES:
        raise InputError(
            f"That would take {needed:,} values, and the limit is {MOST_VALUES:,}. "
            "Fit again with a smaller `keep`, or on a subset of the genes."
        )
    results = {name: np.empty((*lead, *values.shape), np.float32) for name, values in zip(names, first, strict=True)}
    for draw, row in zip(np.ndindex(lead), chain([first], rows), strict=True):
        for name, values in zip(names, row, strict=True):
            results[name][draw] = values
    return by_chain_and_draw(graph, results)


def _require_draws(graph: ModelGraph, names: list[str]) -> None:
    for name in names:
        if not graph.can_draw(name):
            raise InputError(
                f"{name!r} cannot be simulated: its distribution is flat, has no `random`, or is cut short by a "
                "transform. Give it a proper distribution, such as a wide normal or a truncated one."
            )


def prior_predictive(model: pm.Model, draws: int = 100, *, seed: int | None = 0) -> xr.DataTree:
    """Data simulated from the priors, for `plot_prior_predictive` and ArviZ.

    Returns
    -------
    xarray.DataTree
        `prior` has every free variable, each edge's `effect_size`, and each gene's number of `regulators`.
        `prior_predictive` has the simulated observations, and `observed_data` the real ones.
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
        counts = [
            np.bincount(graph.edge_gene, graph.is_active({graph.indicator: active}), graph.n_genes)
            for active in columns[graph.indicator]
        ]
        prior["regulators"] = ("chain", "draw", "gene"), np.array([counts], int)
        prior = prior.assign_coords(gene=list(model.coords["gene"])).assign_attrs(indicator=graph.indicator)
    return arviz_tree({"prior": prior, "prior_predictive": simulated, "observed_data": with_dims(graph, observed)})


def posterior_predictive(model: pm.Model, fit: xr.DataTree, *, seed: int | None = 0) -> xr.DataTree:
    """Observations simulated from each of the fit's complete draws, indicators included.

    Returns
    -------
    xarray.DataTree
        With `posterior`, `observed_data` and `posterior_predictive`, for `az.plot_ppc_dist`. The dimension `sample` is
        called `specimen`, since ArviZ uses the first name itself.
    """
    graph = graph_of(model, fit)
    _require_draws(graph, graph.structure.observed)
    rows = simulations(graph, fit, graph.structure.observed, seed)
    return for_arviz(fit, posterior_predictive=over_complete_draws(graph, fit, rows))
