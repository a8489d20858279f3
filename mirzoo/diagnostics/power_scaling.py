"""ArviZ's power-scaling check: how the posterior moves when a prior is made slightly stronger or weaker."""

import warnings

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from mirzoo.diagnostics.predictive import graph_of
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.results.contents import group_of

SENSITIVE_ABOVE = 0.05  # the threshold that ArviZ documents
_FEWEST_DRAWS = 100


def power_scaling(model: pm.Model, fit: xr.DataTree) -> pd.DataFrame:
    """The influence of each prior on the posterior, without a refit.

    It reweights draws, which works only for a top-level prior on a few shared values. For the others the reading says
    so: vary those with `sensitivity`.

    Returns
    -------
    pandas.DataFrame
        A row for each free continuous variable's prior: its largest `sensitivity`, what it `moves`, and a `reading`.
    """
    graph = graph_of(model, fit)
    posterior = group_of(fit, "posterior")
    rows: dict[str, tuple[float, str, str]] = {}
    for name in graph.moving(filter(graph.structure.is_continuous, graph.structure.free)):
        if reason := _why_not_valid(graph, posterior, name):
            rows[name] = np.nan, "", f"not checked: {reason}"
            continue
        by_variable = _sensitivities(graph, posterior, name)
        largest = float(by_variable.max())
        rows[name] = (
            largest,
            str(by_variable.idxmax()),
            "the prior matters" if largest > SENSITIVE_ABOVE else "little effect",
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["sensitivity", "moves", "reading"])


def _why_not_valid(graph: ModelGraph, posterior: xr.Dataset, name: str) -> str | None:
    if name not in posterior:
        return "too many values to reweight"
    if graph.structure.variables_in(graph.structure.terms[name]) - {name}:
        return "its parameters are learned"
    return "too few draws" if posterior.sizes["chain"] * posterior.sizes["draw"] < _FEWEST_DRAWS else None


def _sensitivities(graph: ModelGraph, posterior: xr.Dataset, name: str) -> pd.Series:
    import arviz as az

    term = graph.terms(name)
    log_prior = np.array(
        [
            [term(graph.example | {name: np.asarray(draw)})[0].sum() for draw in chain]
            for chain in posterior[name].values
        ]
    )
    if np.ptp(log_prior) < 1e-12:  # a uniform prior, which no power changes
        return pd.Series({"": 0.0})
    varying = posterior[[variable for variable in posterior if posterior[variable].std(("chain", "draw")).min() > 0]]
    tree = xr.DataTree.from_dict(
        {"posterior": varying, "log_prior": xr.Dataset({name: (("chain", "draw"), log_prior)})}
    )
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # xarray's, about ArviZ's own calls
        result = az.psense(tree, group="prior")
    return pd.Series({str(variable): float(values.max()) for variable, values in result.data_vars.items()})
