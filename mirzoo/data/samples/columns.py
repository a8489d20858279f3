"""Looking up a column of the sample table, and its values, as options name them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples


def require_table(table: pd.DataFrame | None, who_needs: str, column: str) -> pd.DataFrame:
    """The sample table. For the message, `who_needs` ends in its verb, and `column` says what the table must hold."""
    if table is None:
        raise InputError(
            f"{who_needs} a sample table, with one row a sample and {column}. Give one with `samples=` (--samples)."
        )
    return table


def sample_column(table: pd.DataFrame | None, name: str, role: str, *, complete: bool = False) -> pd.Series:
    """The column `name`, in any letter case that only it has. `role`, such as `"time"`, is for messages.

    With `complete`, every sample must have a value.
    """
    table = require_table(table, f"The {role} {name!r} needs", "a column of that name")
    titles = _spelled_like(str(name), table.columns)
    if len(titles) != 1:
        raise InputError(
            f"The sample table has no column {name!r} for the {role}. "
            f"Its columns are {examples(table.columns, 20) or 'none'}."
        )
    column = table[titles[0]]
    if complete and len(absent := column.index[column.isna()]):
        raise InputError(
            f"The {role} {name!r} is missing for {len(absent)} of {len(column)} samples: {examples(absent)}. "
            f"Fill it in, or leave out those samples or the {role}."
        )
    return column


def label_of(value: object) -> str:
    """A value as people write it: `3`, not `3.0`."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.12g}"
    return str(value).strip()


def labels_of(column: pd.Series) -> pd.Series:
    """A column as text. Missing values stay missing."""
    return column.astype(object).map(label_of, na_action="ignore").astype("str")


def is_among(column: pd.Series, wanted: object) -> np.ndarray:
    """Whether each value is the wanted one, or one of several. Letter case counts only where it tells values apart."""
    labels = labels_of(column)
    known = list(labels.dropna().unique())
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in known else wanted.split(",")
    rows = np.zeros(len(column), bool)
    for value in map(label_of, wanted if isinstance(wanted, Iterable) else [wanted]):
        found = _spelled_like(value, known)
        if not found and pd.api.types.is_numeric_dtype(column):
            found = list(labels[column == pd.to_numeric(value, errors="coerce")])
        if not found:
            raise InputError(
                f"No sample has {value!r} in the column {column.name!r}. Its values are {examples(known, 20)}."
            )
        rows |= labels.isin(found).to_numpy()
    return rows


def _spelled_like(word: str, known: Iterable[str]) -> list[str]:
    alike = [each for each in known if each.casefold() == word.casefold()]
    return [each for each in alike if each == word] or alike
