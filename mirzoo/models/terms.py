"""Pieces of equations that models share. Each works on the current model, as opened by `study.model()`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mirzoo.data.times import MOST_TIMES_WITH_EFFECTS, Times
from mirzoo.errors import InputError

_MOST_LATER_SLOPES = 4_000_000


def count_per_gene(active: TensorVariable) -> TensorVariable:
    """The number of each gene's edges that are active."""
    model = pm.modelcontext(None)
    count = pt.zeros(model.dim_lengths["gene"])[model["edge_gene"]].inc(active)
    count.name = "k"
    return count


def regulation(slope: TensorVariable, mirna_expression: TensorVariable) -> TensorVariable:
    """Gene × sample: the sum, over a gene's edges, of the edge's slope times its miRNA's expression."""
    model = pm.modelcontext(None)
    matrix = pt.zeros((model.dim_lengths["gene"], model.dim_lengths["mirna"]))
    return matrix[model["edge_gene"], model["edge_mirna"]].set(slope) @ mirna_expression


def regulation_by_fold(slope: TensorVariable, regressors: TensorVariable) -> TensorVariable:
    """As `regulation`, with a table of regressors for each fold of genes. Gene i is in the fold i % folds."""
    model = pm.modelcontext(None)
    n_genes, (n_folds, n_mirnas, n_columns) = model.dim_lengths["gene"], regressors.shape
    place, fold = model["edge_gene"] // n_folds, model["edge_gene"] % n_folds
    matrix = pt.zeros((n_folds, (n_genes - 1) // n_folds + 1, n_mirnas))[fold, place, model["edge_mirna"]].set(slope)
    return (matrix @ regressors).transpose(1, 0, 2).reshape((-1, n_columns))[:n_genes]


def regulation_in_network(
    slope: TensorVariable, regulator: TensorVariable, target: TensorVariable, values: TensorVariable
) -> TensorVariable:
    """As `regulation`, for edges that each run from the row `regulator` of `values` to the feature `target`."""
    matrix = pt.zeros((pm.modelcontext(None).dim_lengths["feature"], values.shape[0]))
    return matrix[target, regulator].set(slope) @ values


def expression(preprocess: str = "center") -> tuple[TensorVariable, TensorVariable]:
    """The miRNA and gene tables, each row centred (`"center"`), scaled too (`"standardize"`) or as given (`"none"`)."""
    if preprocess not in {"center", "standardize", "none"}:
        raise InputError(f"preprocess must be 'center', 'standardize' or 'none', not {preprocess!r}.")

    def prepared(table: TensorVariable) -> TensorVariable:
        if preprocess != "none":
            table = table - table.mean(axis=1, keepdims=True)
        return table / table.std(axis=1, keepdims=True) if preprocess == "standardize" else table

    model = pm.modelcontext(None)
    return prepared(model["mirna_expression"]), prepared(model["mrna_expression"])


def nuisance_directions(basis: np.ndarray) -> TensorVariable:
    """Covariate × sample data from orthonormal columns, of which the first, the intercept, is left out."""
    directions = basis[:, 1:].T * np.sqrt(len(basis))
    pm.modelcontext(None).add_coord("covariate", np.arange(len(directions)))
    return pm.Data("covariates", directions, dims=("covariate", "sample"))


def project_out(table: TensorVariable, directions: TensorVariable) -> TensorVariable:
    """What is left of each row once `nuisance_directions` are removed."""
    return table - table @ directions.T @ directions / directions.shape[1]


def later_expression(times: Times, preprocess: str = "center", *, recenter: bool = True) -> list[TensorVariable]:
    """For each time after the first: the miRNA table with zeros at all other times, less any `nuisance_directions`.

    Centred genes have lost the mean of whatever these tables add, so `recenter` takes it from the tables too.
    This adds the dimensions `time` and `later`, which is `time` without the first.
    """
    model, n_later = pm.modelcontext(None), len(times.labels) - 1
    if n_later >= MOST_TIMES_WITH_EFFECTS:
        raise InputError(
            f"There are {n_later + 1} different times, and at most {MOST_TIMES_WITH_EFFECTS} can have a slope. "
            "Group the times into a few stages, or use time as a covariate instead."
        )
    if (n_slopes := n_later * len(model.coords["edge"])) > _MOST_LATER_SLOPES:
        raise InputError(
            f"{n_later} later times for each pair make {n_slopes:,} slopes, and the limit is {_MOST_LATER_SLOPES:,}. "
            "Group the times, or ask about fewer features with `study.subset` (--genes, --mirnas)."
        )
    model.add_coords({"time": times.labels, "later": times.labels[1:]})
    at_time = pm.Data("at_time", np.eye(n_later + 1)[:, times.index], dims=("time", "sample"))
    tables = [expression(preprocess)[0] * at_time[later + 1] for later in range(n_later)]
    centring = pm.Data("later_centring", float(recenter))
    tables = [table - centring * table.mean(axis=1, keepdims=True) for table in tables]
    return [project_out(table, model["covariates"]) for table in tables] if "covariates" in model else tables
