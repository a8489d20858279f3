"""Subsamples and bootstrap samples that keep the groups' shares."""

import numpy as np
import pandas as pd

from mirzoo.data.samples.columns import sample_column
from mirzoo.data.study import Study
from mirzoo.errors import require_count

SHARE = 0.8
MOST_RESAMPLES = 1000


def resample(
    study: Study, count: int, rng: np.random.Generator, bootstrap: bool = False, stratify: str | None = None
) -> np.ndarray:
    """Rows of sample positions: 80% without replacement, or all with, within the groups of the column `stratify`."""
    require_count("resamples", count, 1, MOST_RESAMPLES)
    n = study.mrna.shape[1]
    group = np.zeros(n, int)
    if stratify is not None:
        group = pd.factorize(sample_column(study.samples, stratify, "stratum"), use_na_sentinel=False)[0]
    if bootstrap:
        members = [np.flatnonzero(group == each) for each in range(group.max() + 1)]
        return np.hstack([rng.choice(each, (count, len(each))) for each in members])
    # Evenly spaced picks from the shuffled groups, laid end to end, round each group's share up or down.
    size = round(SHARE * n)
    rows = [np.lexsort((rng.random(n), rng.permutation(group.max() + 1)[group])) for _ in range(count)]
    return np.sort([row[(np.arange(size) * n + rng.integers(n)) // size] for row in rows])
