"""Refuses a prior that allows values the model cannot take."""

from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Variable

from mirzoo.errors import InputError

type Support = Literal["real", "positive", "non-negative"]

_UNCOMPILED = Mode(linker="py", optimizer=None)
_TRIAL_DRAWS = 200


def check_support(name: str, variable: Variable, support: Support) -> None:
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
