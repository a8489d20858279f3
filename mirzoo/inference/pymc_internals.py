"""All that relies on PyMC's private names. `test_pymc_internals.py` fails if a release of PyMC changes them."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.transforms import _default_transform
from pytensor.graph.basic import Variable


def default_transform(rv: Variable) -> Any:
    """The transform that PyMC gives a variable of this distribution, or None."""
    return _default_transform(rv.owner.op, rv)


def nuts_on(density: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], size: int, **options: Any) -> pm.NUTS:
    """PyMC's NUTS for one vector `z`, from a function that gives its log density and gradient.

    NUTS expects a compiled function of a model. It gets an object with the same attributes, which spares compiling.
    """
    function = SimpleNamespace(_pytensor_function=density, _raveled_inputs=True, _extra_vars_shared={}, dtype="float64")
    with pm.Model(model=None):
        z = pm.Flat("z", shape=size)
        return pm.NUTS([z], logp_dlogp_func=function, initial_point={"z": np.zeros(size)}, **options)
