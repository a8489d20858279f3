"""A model's priors as a table."""

import pandas as pd
import pymc as pm
from pymc.printing import str_for_dist
from pytensor.graph.traversal import ancestors

from mirzoo.models.priors import label

_SHARED_MEANINGS = {"active": "whether the miRNA regulates the gene"}


def describe_priors(model: pm.Model) -> pd.DataFrame:
    """Each prior with its meaning. `swappable` ones can be named in `priors=`; a number is a fixed value."""
    used = set(ancestors(model.observed_RVs + model.potentials))
    rows = {}
    for name, variable in model.named_vars.items():
        declared = getattr(variable.tag, "prior", None)
        if variable not in used or not (declared or variable in model.free_RVs):
            continue
        if variable in model.data_vars:
            prior = label(variable.get_value())
        else:
            prior = declared["prior"] if declared else str_for_dist(variable).partition(" ~ ")[2]
        meaning = declared["meaning"] if declared else _SHARED_MEANINGS.get(name, "")
        rows[declared["name"] if declared else name] = (
            prior,
            " × ".join(map(str, model.named_vars_to_dims.get(name, ()))),
            meaning,
            bool(declared),
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["prior", "one_per", "meaning", "swappable"])
