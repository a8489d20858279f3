"""Pieces of equations for models of curves. Each works on the current model, as opened by `curves.model()`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mirzoo.data.curves import Curves
from mirzoo.data.splines import Splines

_RIDGE = 0.01  # keeps the curves' covariance positive definite


def scaled_curves(curves: Curves) -> tuple[TensorVariable, TensorVariable, TensorVariable]:
    """The changes over their root mean square, a smooth curve's prior covariance, and the changes' Cholesky factor.

    None of them depends on a label. This also adds the coordinate `time_pair`, for `lower_triangle`.
    """
    model, change = pm.modelcontext(None), curves.change.to_numpy()
    times, size = curves.change.columns, np.sqrt(np.mean(change**2))
    later, earlier = np.tril_indices(len(times), -1)
    model.add_coord(
        "time_pair", [f"{start:g} to {end:g}" for start, end in zip(times[earlier], times[later], strict=True)]
    )
    model.add_coord("other_time", times.to_numpy())
    spread = np.linalg.cholesky(np.cov(change.T / size) + _RIDGE * np.eye(len(times)))
    return (
        model["change"] / pm.Data("typical_change", size),
        pm.Data("smoothness", Splines(curves.positions).prior_covariance(), dims=("time", "other_time")),
        pm.Data("spread", spread, dims=("time", "other_time")),
    )


def lower_triangle(diagonal: TensorVariable, below: TensorVariable) -> TensorVariable:
    """Time × time, from a value for each `time` and one for each `time_pair`."""
    times = len(pm.modelcontext(None).coords["time"])
    return (pt.eye(times) * diagonal)[np.tril_indices(times, -1)].set(below)
