"""Evaluates a model at the complete draws of its fit."""

from collections.abc import Callable, Sequence

import numpy as np
import pymc as pm
import xarray as xr

from mirzoo.errors import InputError
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.result import by_chain_and_draw, first_log_density, point_of

MOST_VALUES = 300_000_000  # 1.2 GB in single precision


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


def at_complete_draws(
    graph: ModelGraph, fit: xr.DataTree, names: Sequence[str], function: Callable[[Point], Sequence[np.ndarray]]
) -> xr.Dataset:
    """`function`, which gives one array for each of the observed variables `names`, at every complete draw."""
    complete = fit["complete"].to_dataset()
    lead = complete.sizes["chain"], complete.sizes["draw"]
    if not names:
        raise InputError(
            "The model has no observed variable. Write its likelihood with `observed=`, not as a potential."
        )
    observed = dict(zip(names, function(point_of(graph, complete, 0, 0)), strict=True))
    if (needed := np.prod(lead) * sum(values.size for values in observed.values())) > MOST_VALUES:
        raise InputError(
            f"That would take {needed:,} values, and the limit is {MOST_VALUES:,}. "
            "Fit again with a smaller `keep`, or on a subset of the genes."
        )
    results = {name: np.empty((*lead, *values.shape), np.float32) for name, values in observed.items()}
    for chain, draw in np.ndindex(lead):
        for name, values in zip(names, function(point_of(graph, complete, chain, draw)), strict=True):
            results[name][chain, draw] = values
    return by_chain_and_draw(graph, results)


def for_arviz(fit: xr.DataTree, **groups: xr.Dataset) -> xr.DataTree:
    """A tree whose posterior is the complete draws, so that it lines up with these groups."""
    base = {"posterior": fit["complete"].to_dataset(), "observed_data": fit["observed_data"].to_dataset()}
    return arviz_tree(base | groups)


def arviz_tree(groups: dict[str, xr.Dataset]) -> xr.DataTree:
    """ArviZ stacks chains and draws into a dimension called `sample`, so ours becomes `specimen` here."""
    return xr.DataTree.from_dict(
        {name: g.rename(sample="specimen") if "sample" in g.dims else g for name, g in groups.items()}
    )
