"""Which samples of a study are the treated series and which the control, and their mean values at each time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.data.candidates import asked_rows
from mirzoo.data.names import as_list
from mirzoo.data.samples.columns import is_among, labels_of, require_table, sample_column
from mirzoo.data.study import Study
from mirzoo.data.tables import header_key
from mirzoo.data.times import sample_times, time_columns
from mirzoo.errors import InputError, examples

FEWEST_TIMES, MOST_TIMES = 4, 40
FIRST, SUBTRACTED = "first", "subtracted"

_REPLICATE_COLUMN = re.compile(r"(bio(logical)?|tech(nical)?)?rep(licate)?s?(id|no|number)?|batch|donor|subject|lane")
CONTROL_VALUE = re.compile(
    r"(neg(ative)?|mir|si|scrambled?)?(control|ctrl|ctl|nc)|mock|scr(ambled?)?|untreated|untransfected|vehicle"
)


class TimeCourse(NamedTuple):
    """Gene × time tables of mean log expression, whose difference is the log fold change."""

    treated: pd.DataFrame
    control: pd.DataFrame
    unit: str
    notes: list[str]


def time_series(
    study: Study, time: str | None = None, control: str | None = None, replicates: Iterable[str] = ()
) -> TimeCourse:
    """Average the replicates at each time, and pair each time with its control. `time_curves` explains the options."""
    study.experiment.require(())
    table, notes = require_table(study.samples, "A time course needs", "a column 'time'"), []
    time = str(sample_column(table, time, "time").name) if time else _time_column(table)
    if len(unlisted := table.index[table.isna().all(axis=1)]):
        notes.append(f"Curves: left out {len(unlisted)} samples that the sample table lacks: {examples(unlisted)}")
        table = table.drop(unlisted)
        study = study.subset(samples=table.index)
    times = sample_times(study, time)
    when = pd.Series(times.values, table.index)
    averaged = [sample_column(table, name, "replicates").name for name in as_list(replicates)]
    groups = table.drop(columns=[time, *averaged]).apply(labels_of).fillna("nan")

    is_control = _evident_control(groups, notes) if control is None else _named_control(table, control, notes)
    for members in (~is_control, is_control):
        _require_one_series(groups[members], when[members])
    values = asked_rows(study.mrna, study.only_genes)
    treated, baseline = (values.T[members].groupby(when[members]).mean().T for members in (~is_control, is_control))
    if (repeats := when.groupby([is_control, when]).size()).max() > 1:
        notes.append(f"Curves: averaged the replicates at each time (up to {repeats.max()} samples)")

    if baseline.shape[1] > 1:
        if len(alone := treated.columns.symmetric_difference(baseline.columns)):
            notes.append(f"Curves: left out the times that only one series has: {_listed(alone)}")
        shared = treated.columns.intersection(baseline.columns)
        treated, baseline = treated[shared], baseline[shared]
    _check_length(treated.columns.union(baseline.columns), time)
    if control == SUBTRACTED:
        baseline = 0 * treated
    elif baseline.empty:
        notes.append(f"Curves: there is no control series, so changes are from the time {treated.columns[0]:g}")
        treated, baseline = treated.iloc[:, 1:], treated.iloc[:, :1]
    baseline = pd.DataFrame(np.broadcast_to(baseline, treated.shape), treated.index, treated.columns)
    return TimeCourse(treated, baseline, times.unit, notes)


def _time_column(table: pd.DataFrame) -> str:
    found = [name for name in table if header_key(name) == "time"] or time_columns(table)
    if len(found) != 1:
        raise InputError(
            f"Which column of the sample table holds the time? It has {examples(table.columns, 20) or 'none'}. "
            "Call it 'time', or name it with `time=` (--time)."
        )
    return found[0]


def _named_control(table: pd.DataFrame, control: str, notes: list[str]) -> pd.Series:
    if control in (FIRST, SUBTRACTED):
        return pd.Series(False, table.index)
    name, separator, value = (part.strip() for part in str(control).partition("="))
    if not separator:
        raise InputError(
            f"`control=` (--control) is {control!r}. Give a column and its value, such as condition=mock; "
            f"{FIRST!r} for changes from the first time; or {SUBTRACTED!r} if the values are log fold changes."
        )
    chosen = pd.Series(is_among(sample_column(table, name, "control"), value), table.index)
    if chosen.all():
        raise InputError(f"Every sample has {name}={value}, so that cannot be the control. Name another, or {FIRST!r}.")
    notes.append(f"Curves: changes are from the control, the {chosen.sum()} samples with {name}={value}")
    return chosen


def _evident_control(groups: pd.DataFrame, notes: list[str]) -> pd.Series:
    """The samples that a column calls control, mock or the like, if there are any."""
    found = {
        f"{name}={value}": words == value
        for name, words in groups.items()
        if words.nunique() > 1
        for value in words.unique()
        if CONTROL_VALUE.fullmatch(header_key(value))
    }
    if len({tuple(chosen) for chosen in found.values()}) > 1:
        raise InputError(f"The control could be {examples(found, 5)}. Say which with `control=` (--control).")
    for condition, chosen in found.items():
        notes.append(f"Curves: changes are from the control, the {chosen.sum()} samples with {condition}")
        return chosen
    return pd.Series(False, groups.index)


def _require_one_series(groups: pd.DataFrame, when: pd.Series) -> None:
    """Refuse to average two libraries, doses or treatments as if they were replicates."""
    for name, words in groups.items():
        if _REPLICATE_COLUMN.fullmatch(header_key(name)) or not (words.groupby(when).nunique() > 1).any():
            continue
        spans = when.groupby(words).nunique()
        if len(series := spans.index[spans >= max(3, when.nunique() / 2)]) > 1:
            raise InputError(
                f"The column {name!r} splits the samples into {len(series)} series: {examples(series, 5)}. "
                f"Take one with --subset {name}={series[0]} (`study.subset(where=...)`), name the control with "
                f"--control {name}={series[1]} (`control=`), or average them with --replicates {name} (`replicates=`)."
            )


def _check_length(times: pd.Index, column: str) -> None:
    if not FEWEST_TIMES <= len(times) <= MOST_TIMES:
        remedy = (
            "Shorter series have no shape to judge" if len(times) < FEWEST_TIMES else "Round the times, or thin them"
        )
        raise InputError(
            f"The series has {len(times)} times in {column!r} ({_listed(times) or 'the two series share none'}), and "
            f"curves need {FEWEST_TIMES} to {MOST_TIMES}. {remedy}."
        )


def _listed(times: pd.Index) -> str:
    return ", ".join(f"{time:g}" for time in times[:10]) + ", ..." * (len(times) > 10)
