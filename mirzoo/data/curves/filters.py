"""The gene filters of Parker and Wen."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from mirzoo.data.curves.series import SUBTRACTED, time_series
from mirzoo.data.gene_labels import LEAST_FALL
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples

MOST_RISE = float(np.log2(1.3))


def filter_genes(
    study: Study,
    *,
    expressed: bool = True,
    probes: Mapping[str, str] | pd.Series | None = None,
    fall: float | None = LEAST_FALL,
    rise: float | None = MOST_RISE,
    time: str | None = None,
    control: str | None = None,
    replicates: Iterable[str] = (),
) -> Study:
    """The study with only the genes that are expressed and repressed. Its notes count what each filter left out.

    Parameters
    ----------
    expressed
        Keep the rows whose control is above the median of all control values at half of the times or more.
    probes
        Each row's gene, if the rows are probes. A gene's probes that are left are averaged.
    fall, rise
        Keep the genes whose log2 fold change goes below `-fall` at some time, and never above `rise`. None keeps all.
    time, control, replicates
        As in `time_curves`.
    """
    series, notes = time_series(study, time, control, replicates), []
    change = series.treated - series.control

    def keep(passing: pd.Series, others: str) -> pd.DataFrame:
        if not passing.any():
            raise InputError(f"All {len(passing):,} genes that reach this filter {others}. Do without the filter.")
        notes.append(f"Filters: left out {(~passing).sum():,} of {len(passing):,} rows that {others}")
        return change[passing]

    if expressed and control != SUBTRACTED:
        above = series.control > np.median(series.control)
        change = keep(above.mean(axis=1) >= 0.5, "are below the control's median at most times")
    values = study.mrna.loc[change.index]
    if probes is not None:
        gene = pd.Series(probes).rename(index=str).reindex(change.index)
        if gene.isna().all():
            raise InputError(
                f"`probes` names none of the rows, such as {examples(change.index)}. Map each to its gene."
            )
        change = keep(gene.notna(), "belong to no gene").groupby(gene, sort=False).mean()
        values = values.groupby(gene, sort=False).mean()
    if fall is not None:
        change = keep(change.min(axis=1) < -fall, f"never fall by more than {fall:.2g} in log2")
    if rise is not None:
        change = keep(change.max(axis=1) <= rise, f"rise by more than {rise:.2g} in log2 at some time")
    return Study(values.loc[change.index], samples=study.samples, notes=(*study.notes, *notes))
