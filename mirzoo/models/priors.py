"""Priors as data, and the lookup that lets a user swap any of a model's defaults."""

import difflib
import inspect
from collections.abc import Mapping
from functools import partial
from types import TracebackType
from typing import Any, Literal, Self

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import ancestors

from mirzoo.errors import InputError

type Support = Literal["real", "positive", "non-negative"]
type Dims = str | tuple[str, ...] | None

_UNCOMPILED = Mode(linker="py", optimizer=None)
_TRIAL_DRAWS = 200
_TAKE_LISTS = {"Interpolated", "NormalMixture", "Categorical"}
# PyMC gives LogitNormal no transform, so a sampler would step outside 0 to 1.
_UNTRANSFORMED = {"LogitNormal": {"default_transform": pm.distributions.transforms.logodds}}
_FAMILIES = [name for name in pm.distributions.__all__ if hasattr(getattr(pm, name), "dist")]


class Prior:
    """A PyMC distribution by name, with its parameters: `Prior("LogNormal", mu=-1, sigma=0.5)`.

    Parameters
    ----------
    distribution
        The name of a PyMC distribution.
    dims
        `"mirna"` or `"gene"` gives each miRNA or gene its own value.
    squared
        Put the distribution on the square: on a variance, where the model has an sd.
    **parameters
        Those of the distribution. One that is itself a `Prior` makes the prior hierarchical.
    """

    def __init__(self, distribution: str, *, dims: Dims = None, squared: bool = False, **parameters: Any) -> None:
        if distribution not in _FAMILIES:
            close = difflib.get_close_matches(str(distribution), _FAMILIES) or ["Normal", "LogNormal", "Gamma"]
            raise InputError(f"PyMC has no distribution {distribution!r}. Try one of: {', '.join(close)}.")
        # PyMC itself ignores a parameter that it does not know.
        signature = inspect.signature(getattr(pm, distribution).dist).parameters.values()
        known = [parameter.name for parameter in signature if parameter.name not in {"args", "kwargs"}]
        if unknown := [name for name in parameters if name not in known]:
            raise InputError(f"{distribution} has no parameter {unknown[0]!r}. It takes: {', '.join(known)}.")
        self.distribution, self.dims, self.squared, self.parameters = distribution, _as_tuple(dims), squared, parameters

    def __repr__(self) -> str:
        shown = [f"{name}={label(value)}" for name, value in self.parameters.items()]
        shown += [f"dims={' × '.join(self.dims)}"] * bool(self.dims) + ["squared=True"] * self.squared
        return f"{self.distribution}({', '.join(shown)})"

    def create_variable(self, name: str, dims: Dims = None) -> Variable:
        """Add the variable to the current model, with `dims` unless the prior has its own.

        Returns
        -------
        TensorVariable
        """
        dims = self.dims or _as_tuple(dims)
        parameters = {key: _parameter(f"{name}_{key}", value, dims) for key, value in self.parameters.items()}
        family = partial(getattr(pm, self.distribution), **_UNTRANSFORMED.get(self.distribution, {}))
        self._check_lengths(name, dims)
        try:
            variable = family(f"{name}_squared" if self.squared else name, **parameters, dims=dims or None)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The prior {self!r} of {name!r} cannot be built: {error}. "
                f"`help(pymc.{self.distribution})` lists its parameters."
            ) from error
        return pm.Deterministic(name, pt.sqrt(variable), dims=dims or None) if self.squared else variable

    def _check_lengths(self, name: str, dims: tuple[str, ...]) -> None:
        length = len(pm.modelcontext(None).coords[dims[-1]]) if dims else 1
        for key, value in self.parameters.items():
            listed = isinstance(value, list | tuple | np.ndarray) and np.ndim(value) == 1
            if listed and len(value) not in {1, length} and self.distribution not in _TAKE_LISTS:
                wanted = f"one, or one for each {dims[-1]} ({length})" if dims else "one, or give the prior dims"
                raise InputError(f"The prior of {name!r} has {len(value)} values of {key!r}. Give {wanted}.")


class Priors:
    """Declares a model's priors, putting the user's choices in place of the defaults.

    Use it as `with study.model() as model, Priors(priors) as prior:`. On leaving the block, a choice that the model
    never asked for, or that cannot affect it, is an error.
    """

    def __init__(self, chosen: Mapping[str, Any] | None = None) -> None:
        self._chosen = dict(chosen or {})
        self._declared: dict[str, Variable] = {}

    def __call__(
        self,
        name: str,
        default: Any,
        meaning: str = "",
        *,
        dims: Dims = None,
        per: str | None = None,
        support: Support = "real",
    ) -> Variable:
        """Create the variable `name` from the user's prior, or else from `default`.

        Parameters
        ----------
        meaning
            A few words for `describe_priors` and the report.
        dims
            The dimensions of the variable.
        per
            `"edge"` says that the model uses one value for all edges, so that a user may ask for one a miRNA or gene
            instead. The result is then repeated for each edge.
        support
            The values that the equations allow. A user's prior that allows others is refused.

        Returns
        -------
        TensorVariable
        """
        prior = self._chosen.get(name, default)
        variable = _create(name, prior, _as_tuple(dims))
        if name in self._chosen:
            _check_support(name, variable, support)
        # The description goes on the free variable, since a deterministic loses its tag when the model is copied.
        free = pm.modelcontext(None).named_vars.get(f"{name}_squared", variable)
        free.tag.prior = {"name": name, "prior": label(prior), "meaning": meaning, "chosen": name in self._chosen}
        self._declared[name] = variable
        if dims and variable.ndim == 0:  # another library's prior, with one value for all
            return pt.broadcast_to(variable, [pm.modelcontext(None).dim_lengths[dim] for dim in _as_tuple(dims)])
        return _aligned(variable, _as_tuple(dims or per))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if kind is not None:
            return
        model = pm.modelcontext(None)
        used = set(ancestors(model.observed_RVs + model.potentials))
        for name in self._chosen:
            if name not in self._declared:
                close = difflib.get_close_matches(str(name), self._declared, n=1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                raise InputError(f"The model has no prior {name!r}.{hint} Its priors are: {', '.join(self._declared)}.")
            if used and self._declared[name] not in used:
                raise InputError(
                    f"The prior given for {name!r} would have no effect: it is a parameter of a default prior "
                    "that was replaced too. Leave it out."
                )


def _as_tuple(dims: Dims) -> tuple[str, ...]:
    return (dims,) if isinstance(dims, str) else tuple(dims or ())


def _is_prior(value: Any) -> bool:
    return hasattr(value, "create_variable") or hasattr(value, "to_pymc")


def _create(name: str, prior: Any, dims: tuple[str, ...]) -> Variable:
    coords = pm.modelcontext(None).coords
    if isinstance(prior, Prior):
        if unknown := [dim for dim in prior.dims if dim not in coords]:
            raise InputError(
                f"The prior of {name!r} has the dimension {unknown[0]!r}. Choose from: {', '.join(coords)}."
            )
        return prior.create_variable(name, dims)
    if hasattr(prior, "create_variable"):
        takes_dims = dims and "dims" in inspect.signature(prior.create_variable).parameters
        return prior.create_variable(name, dims=dims) if takes_dims else prior.create_variable(name)
    if hasattr(prior, "to_pymc"):
        return prior.to_pymc(name, dims=dims or None, **_UNTRANSFORMED.get(type(prior).__name__, {}))
    shape = [len(coords[dim]) for dim in dims]
    return pm.Data(name, _numbers(name, prior, shape), dims=dims or None)


def _numbers(name: str, value: Any, shape: list[int] | None = None) -> np.ndarray:
    try:
        numbers = np.array(value, dtype=float)
        numbers = numbers if shape is None else np.broadcast_to(numbers, shape).copy()
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if np.isnan(numbers).any():
        several = f", or {' × '.join(map(str, shape))} of them" if shape else ""
        raise InputError(f"{name!r} was given as {value!r}. Give a Prior, a PreliZ distribution or a number{several}.")
    return numbers


def _parameter(name: str, value: Any, dims: tuple[str, ...]) -> Any:
    if _is_prior(value):
        return _aligned(_create(name, value, ()), dims)
    if isinstance(value, Variable) or value is None:
        return value
    # Shared, not constant, so that models which differ only in such numbers reuse each other's compiled functions.
    numbers = _numbers(name, value)
    return pytensor.shared(numbers, shape=numbers.shape)


def _aligned(variable: Variable, dims: tuple[str, ...]) -> Variable:
    """The variable, with a value for each miRNA or gene repeated for each of its edges if `dims` ask for that."""
    model = pm.modelcontext(None)
    own = tuple(model.named_vars_to_dims.get(variable.name, ()))
    if own in {("mirna",), ("gene",)} and dims == ("edge",):
        return variable[model[f"edge_{own[0]}"]]
    if own and own != dims:
        allowed = "'mirna', 'gene' or 'edge'" if dims == ("edge",) else repr(dims) if dims else "none"
        raise InputError(f"The prior of {variable.name!r} has dims {own!r}, but the model can use only: {allowed}.")
    return variable


def _check_support(name: str, variable: Variable, support: Support) -> None:
    """Raise an InputError unless every value of `variable` lies in `support`."""
    model = pm.modelcontext(None)
    if variable.dtype not in pt.type.float_dtypes:
        raise InputError(f"{name!r} is continuous, but its prior is a distribution of whole numbers.")
    if variable.owner is None:
        values = variable.get_value()
        if not np.isfinite(values).all():
            raise InputError(f"{name!r} must be finite, but was fixed at {values.min():g}.")
        if (support == "positive" and (values <= 0).any()) or (support == "non-negative" and (values < 0).any()):
            raise InputError(f"{name!r} must be {support}, but was fixed at {values.min():g}.")
    elif support != "real" and not _lowest_value(variable, model) >= 0:
        raise InputError(
            f"{name!r} must be {support}, but its prior allows negative values. Use a family such as LogNormal, "
            "Gamma, HalfNormal or TruncatedNormal(lower=0); to allow either sign, edit a copy of the model function."
        )


def _lowest_value(variable: Variable, model: pm.Model) -> float:
    """The lower end of a prior's support, read from the transform that PyMC gave the variable."""
    if variable.name and f"{variable.name}_squared" in model.named_vars:
        variable = model[f"{variable.name}_squared"]
    with np.errstate(all="ignore"):
        if variable not in model.free_RVs:  # a function of other variables: only draws can tell
            return pm.draw(variable, _TRIAL_DRAWS, random_seed=0, mode=_UNCOMPILED).min(initial=np.inf)
        transform = model.rvs_to_transforms[variable]
        if transform is None:
            return -np.inf
        # With only an upper bound, the transform runs the other way.
        ends = [
            transform.backward(pt.full((1,) * variable.ndim, far), *variable.owner.inputs) for far in (-700.0, 700.0)
        ]
        return pt.minimum(*ends).eval(mode=_UNCOMPILED).min(initial=np.inf)


def label(value: Any) -> str:
    """A prior, or a parameter of one, as text."""
    if isinstance(value, Variable):
        return _formula(value)
    if _is_prior(value):
        return repr(value)
    return np.array2string(np.asarray(value), separator=", ", threshold=8, formatter={"float": "{:g}".format})


def _formula(variable: Variable) -> str:
    """A parameter that depends on other variables, as a short formula in their names."""
    if variable.name:
        return variable.name
    if variable.owner is None:
        return label(variable.data) if hasattr(variable, "data") else "?"
    scalar_op = getattr(variable.owner.op, "scalar_op", None)
    if scalar_op is None:  # indexing and broadcasting
        return _formula(variable.owner.inputs[0])
    parts = [_formula(part) for part in variable.owner.inputs]
    if sign := {"add": "+", "sub": "-", "mul": "*", "true_div": "/"}.get(scalar_op.name):
        return f" {sign} ".join(f"({part})" if " " in part else part for part in parts)
    return f"{scalar_op.name}({', '.join(parts)})"
