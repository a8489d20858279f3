"""What was measured of the miRNAs, added up by family."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from mirzoo.data.activities.regression import Activities
from mirzoo.data.activities.whitening import Whitened
from mirzoo.data.changes import CHANGED_Z
from mirzoo.data.families import Families, has_abundances
from mirzoo.data.linear_algebra import centred, unit_rows
from mirzoo.data.study import Study


@dataclass(frozen=True, eq=False)
class FamilyLevels:
    values: np.ndarray  # family × sample, on the log scale; with no columns if nothing was measured in samples
    share: np.ndarray  # of each miRNA, in its family
    abundance: np.ndarray  # of each family, as a percentile
    changes: pd.DataFrame | None = None  # of the families, in a study of fold changes

    def directions(self, whitened: Whitened, activities: Activities, noise: float = 1.0) -> np.ndarray:
        """Family × component, of length 1; or zeros for a family that was not measured or did not change.

        The more `noise` the measurements have, the less they are trusted along components in which genes hardly vary.
        """
        if self.changes is not None:
            return (np.sign(self.changes[["z"]]) * (self.changes[["z"]].abs() >= CHANGED_Z)).to_numpy()
        if not self.values.size:
            return np.zeros(activities.values.shape)
        rows = activities.cleared(whitened.transform(unit_rows(centred(self.values))))
        return unit_rows(activities.cleared(rows * whitened.reliability(noise)))


def family_levels(study: Study, families: Families) -> FamilyLevels:
    no_values, unknown = np.empty((len(families.names), 0)), np.full(len(families.names), 0.5)
    if study.infers_mirnas:
        return FamilyLevels(no_values, families.shares(np.zeros(len(families.mirnas))), unknown)
    if study.changes is None:
        measured = study.mirna.loc[families.mirnas].to_numpy(float)
        values, share = families.levels(measured)
        is_known = has_abundances(measured) and not study.experiment.perturbed
        return FamilyLevels(values, share, _percentiles(values.mean(axis=1)) if is_known else unknown)

    members, total = study.changes.mirnas.loc[families.mirnas], families.members
    level = members["abundance"].fillna(members["abundance"].min()).fillna(0).to_numpy()
    share = families.shares(level)
    change, z, error = (share * members[name].to_numpy() for name in ("log_fold_change", "z", "error"))
    columns = {  # the members' errors are taken as independent
        "log_fold_change": total @ change,
        "z": total @ z / np.sqrt(total @ share**2),
        "error": np.sqrt(total @ error**2),
        "abundance": total @ (share * (level - np.log2(share))),
    }
    abundance = _percentiles(columns["abundance"]) if level.any() else unknown
    return FamilyLevels(no_values, share, abundance, pd.DataFrame(columns, families.names))


def _percentiles(values: np.ndarray) -> np.ndarray:
    return (rankdata(values.round(6)) - 0.5) / len(values)
