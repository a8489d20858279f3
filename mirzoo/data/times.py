"""A time column of the sample table, as people write it: `3`, `day3`, `4 h`, `T2`, or `30min` beside `2h`."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.data.samples import labels_of, sample_column
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import header_key

MOST_TIMES_WITH_EFFECTS = 20
_TIME_COLUMN = re.compile(r"time.*|hours?|hrs?|h|hp[a-z]|days?|dp[a-z]|min(ute)?s?|weeks?|t")
_DAY = 86_400
_UNITS = {  # seconds, and spellings; hpf, dpi and their like count from fertilisation, infection and so on
    "s": (1, "s|secs?|seconds?"),
    "min": (60, "mins?|minutes?"),
    "h": (3600, "h|hrs?|hours?|hp[a-z]"),
    "days": (_DAY, "d|days?|dp[a-z]"),
    "weeks": (7 * _DAY, "w|wks?|weeks?|wp[a-z]"),
    "months": (30.4375 * _DAY, "mos?|months?"),
    "years": (365.25 * _DAY, "y|yrs?|years?"),
}
_ONE_NUMBER = re.compile(
    r"(?P<before>[^\d]*?)(?P<minus>-?)(?P<number>\d+(?:[.,]\d+)?|(?<![a-z])\.\d+)(?P<after>[^\d]*)"
)


class Times(NamedTuple):
    """When each sample was taken."""

    points: np.ndarray  # the distinct times, increasing, in `unit`
    labels: list[str]  # of each point, as the table writes it
    index: np.ndarray  # type: ignore[assignment]  # of each sample, in the study's order: its position in `points`
    unit: str  # such as "h" or "days"; empty if the table names none

    @property
    def values(self) -> np.ndarray:
        """Each sample's time."""
        return self.points[self.index]


def time_columns(table: pd.DataFrame) -> list[str]:
    """The columns of a sample table that are named like a time."""
    return [name for name in table if _TIME_COLUMN.fullmatch(header_key(name))]


def sample_times(study: Study, column: str) -> Times:
    """Read a column of the sample table as at least two time points.

    Mixed units are converted to the commonest. An ordered `pd.Categorical` of words gives the times 0, 1, 2, ...
    """
    written = sample_column(study.samples, column, "time", complete=True)
    words = labels_of(written)
    values, unit = _as_numbers(written, words)
    if not np.isfinite(values).all():
        raise InputError(f"The time {column!r} is infinite for {examples(words.index[np.isinf(values)])}. Correct it.")
    points, first, index = np.unique(values.round(9), return_index=True, return_inverse=True)
    if len(points) < 2:
        raise InputError(f"The time {column!r} is {words.iloc[0]!r} in every sample. At least two times are needed.")
    return Times(points, words.iloc[first].tolist(), index, unit)


def _as_numbers(written: pd.Series, words: pd.Series) -> tuple[np.ndarray, str]:
    if pd.api.types.is_numeric_dtype(written):
        return written.to_numpy(float), ""
    if pd.api.types.is_timedelta64_dtype(written):
        return written.dt.total_seconds().to_numpy() / 3600, "h"
    if words.str.match(r"\d{4}-\d\d-\d\d").all():
        dates = pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True)
        if dates.notna().all():
            return (dates - dates.min()).dt.total_seconds().to_numpy() / _DAY, "days"
    try:
        return _read_words(words)
    except InputError:
        if isinstance(written.dtype, pd.CategoricalDtype) and written.cat.ordered:
            return written.cat.remove_unused_categories().cat.codes.to_numpy(float), ""
        raise


def _read_words(words: pd.Series) -> tuple[np.ndarray, str]:
    """Each value is one number, with a unit or with the same words around it as the others have."""
    parts = words.str.lower().str.replace("−", "-").str.extract(f"^{_ONE_NUMBER.pattern}$")
    if len(unread := words[parts["number"].isna()]):
        raise InputError(
            f"The time {words.name!r} cannot be read from {examples(unread.unique())} (sample {unread.index[0]!r}). "
            "Write each time as one number, with or without a unit: 0, 4h, day3, T2. A baseline is usually 0."
        )
    numbers = parts["number"].str.replace(",", ".").to_numpy(float)
    negative = (parts["minus"] == "-").to_numpy()
    after_word = parts["before"].str.contains("[a-z]$").to_numpy()
    if negative[after_word].all():  # day-0, day-3: hyphens. In day-1, day0, day3 it is a sign.
        negative = negative & ~after_word
    numbers = np.where(negative, -numbers, numbers)

    wording = (parts["before"] + " " + parts["after"]).str.findall(r"[^\W_]+").map(_standard_words)
    wording = wording.mask((numbers == 0) & (wording == ""))  # a plain 0 needs no unit
    kinds = wording.value_counts().index
    if len(kinds) <= 1:
        return numbers, kinds[0] if len(kinds) and kinds[0] in _UNITS else ""
    if not kinds.isin(_UNITS).all():
        shown = examples(words[wording.notna() & ~wording.duplicated()], 5)
        raise InputError(
            f"The times in {words.name!r} cannot be put in order: {shown}. Write them all in one way, or give each "
            f"a unit ({', '.join(_UNITS)})."
        )
    seconds = wording.fillna(kinds[0]).map(lambda unit: _UNITS[unit][0]).to_numpy(float)
    return numbers * seconds / _UNITS[kinds[0]][0], kinds[0]


def _standard_words(words: list[str]) -> str:
    """The unit, if the words name one and otherwise only say "time"; else the words."""
    units = [unit for word in words for unit, (_, spellings) in _UNITS.items() if re.fullmatch(spellings, word)]
    others = [word for word in words if word not in {"t", "tp", "time"}]
    return units[0] if len(units) == len(others) == 1 else " ".join(words)
