"""Pieces of equations that models share. Each works on the current model, as opened by `study.model()`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mirzoo.errors import InputError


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
