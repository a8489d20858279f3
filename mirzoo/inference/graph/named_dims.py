"""Rewrites a model that has `pymc.dims` variables with plain tensors, which are all that the engines read."""

from collections.abc import Sequence
from typing import Any

import pymc as pm
from pymc.distributions.distribution import SymbolicRandomVariable
from pytensor.graph.basic import Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.type import TensorType

from mirzoo.errors import InputError
from mirzoo.inference.graph.structure import preparing
from mirzoo.inference.pymc_internals import default_transform


def with_plain_tensors(model: pm.Model) -> pm.Model:
    """The model itself, or an equal one that shares its data."""
    observed = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    roots = [*model.named_vars.values(), *observed]
    if not any(map(_has_named_dims, ancestors(roots))):
        return model
    with preparing:
        tensor = dict(zip(roots, _lowered(roots), strict=True))
    plain = pm.Model(model=None)
    for dim, labels in model.coords.items():
        plain.add_coord(dim, labels, length=model.dim_lengths[dim])
    for name, variable in model.named_vars.items():
        own, dims = tensor[variable], model.named_vars_to_dims.get(name)
        if variable in model.basic_RVs:
            given = (
                {"observed": tensor[model.rvs_to_values[variable]]}
                if variable in model.observed_RVs
                else _as_free(model, variable, own)
            )
            plain.register_rv(_require_random(name, own), name, dims=dims, **given)
        elif variable in model.data_vars and own is variable:
            plain.register_data_var(own, dims)
        else:
            own = (pm.Potential if variable in model.potentials else pm.Deterministic)(
                name, own, model=plain, dims=dims
            )
        if hasattr(variable.tag, "prior"):
            own.tag.prior = variable.tag.prior
    return plain


def _has_named_dims(variable: Variable) -> bool:
    return not isinstance(variable.type, TensorType) and hasattr(variable.type, "dims")


def _lowered(roots: Sequence[Variable]) -> list[Variable]:
    outputs = [root.values if _has_named_dims(root) else root for root in roots]
    fgraph = FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)
    return rewrite_graph(fgraph, include=("lower_xtensor",)).outputs


def _as_free(model: pm.Model, variable: Variable, own: Variable) -> dict[str, Any]:
    transform = model.rvs_to_transforms[variable]
    if _has_named_dims(variable):
        usual = default_transform(_require_random(variable.name, own))
        if transform is not None and transform.name != getattr(usual, "name", None):
            raise _cannot_read(variable.name)
        transform = usual
    return {"default_transform": transform, "initval": model.rvs_to_initial_values[variable]}


def _require_random(name: str, variable: Variable) -> Variable:
    if not isinstance(variable.owner.op, RandomVariable | SymbolicRandomVariable):
        raise _cannot_read(name)
    return variable


def _cannot_read(name: str) -> InputError:
    return InputError(
        f"{name!r} is a `pymc.dims` variable whose distribution, transform or order of dimensions mirzoo cannot read. "
        f"Write it with plain PyMC, as in pm.Normal({name!r}, ..., dims=...)."
    )
