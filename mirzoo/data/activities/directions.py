"""The direction in which each family represses: its measured level, and its targets' activity."""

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

_FEWEST_FOLDS, _MOST_FOLDS, _MOST_VALUES = 4, 40, 8_000_000
_LEAST_MIRNA_WEIGHT, _LEAST_EXCESS = 0.3, 0.02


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


def count_folds(n_families: int, n_components: int, n_genes: int) -> int:
    """As many as there is room for, since each fold's genes are lost to the activities that judge them."""
    affordable = _MOST_VALUES // (n_families * max(n_families, n_components))
    return min(max(affordable, _FEWEST_FOLDS), _MOST_FOLDS, n_genes)


def cross_fitted(
    activities: Activities, mirnas: np.ndarray, reliability: np.ndarray, uses_targets: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Fold × family × component, of length 1. Each fold's directions leave out its own genes, which they will judge.

    `mirnas` has each family's measured direction, or zeros. Only the families in `uses_targets` add their activity.
    """
    directions = np.repeat(mirnas[None].astype(np.float32), fold.max() + 1, axis=0)
    for number, own in enumerate(directions if uses_targets.any() else ()):
        left_out = activities.weights[:, fold == number]
        values = activities.cleared(activities.values - left_out @ activities.residual[fold == number])
        values /= np.sqrt(np.maximum(1 - np.vecdot(left_out, left_out), 1e-6))[:, None]
        values[uses_targets] = _expected(values[uses_targets], mirnas[uses_targets], reliability, activities.df)
        own[uses_targets] = unit_rows(activities.cleared(values))[uses_targets]
    return directions


def _expected(values: np.ndarray, mirnas: np.ndarray, reliability: np.ndarray, df: int) -> np.ndarray:
    """The true activities' posterior means, with priors that are fitted to each family."""
    along = np.vecdot(values, mirnas)[:, None]
    apart = values - along * mirnas
    # The variance beyond that of noise is real. It lies mostly in the components along which genes vary most.
    excess = np.square(apart) @ reliability / reliability.mean() / (df - 1) - 1
    effective_df = reliability.sum() ** 2 / np.sum(reliability**2)
    excess = _shrunk(excess, along[:, 0] ** 2 + 1, effective_df) if mirnas.any() else excess.clip(_LEAST_EXCESS)
    real = excess[:, None] * reliability * effective_df / reliability.sum()
    return (np.maximum(along, 0) ** 3 / (along**2 + 2) + _LEAST_MIRNA_WEIGHT) * mirnas + real / (1 + real) * apart


def _shrunk(excess: np.ndarray, size: np.ndarray, df: float) -> np.ndarray:
    """What the miRNA misses of an activity is mostly its error of measurement, and so in proportion to its `size`.

    That proportion, and each family's departure from it, count only as far as they exceed chance.
    """
    expected = max(np.median(excess / size), 0) * size
    variance = 2 / df * (1 + expected) ** 2
    expected *= max(1 - 2 * variance.mean() / len(excess) / max(expected.mean(), 1e-9) ** 2, 0)
    departure = excess - expected
    return (expected + departure * np.maximum(1 - 4 * variance / (departure**2 + 1e-12), 0)).clip(0)
