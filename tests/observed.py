"""What the default model observes of a study, for each of the study's own pairs."""

from typing import NamedTuple

import numpy as np
import pymc as pm

from mirzoo.data.activities.observed import family_model
from mirzoo.provenance import record_of


class Observed(NamedTuple):
    association: np.ndarray
    slope: np.ndarray
    slope_margin: np.ndarray
    model: pm.Model


def observed(study, covariates=None, factors="auto"):
    model = family_model(study, covariates, factors)
    members = record_of(model)["families"]["members"]
    slope, high = (model[name].get_value()[members["edge_pair"]] for name in ("slope", "slope_high"))
    return Observed(members["association"].to_numpy(), slope, high - slope, model)
