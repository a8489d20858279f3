"""Looking things up in the sample table: a column, a subset, the two groups of a contrast, and pairs."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from mirzoo.data.experiment import Contrast, Experiment
from mirzoo.data.validation import MIN_SAMPLES
from mirzoo.errors import InputError, examples
from mirzoo.io.names.spelling import as_list

type Conditions = str | Iterable[str] | Mapping[str, object]
_CONDITION = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>)\s*(.+?)\s*")
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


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


def choose_samples(
    table: pd.DataFrame | None, names: pd.Index, subset: Conditions | None, experiment: Experiment, notes: list[str]
) -> pd.Index:
    """Those of `names` that are in the subset and take part in the experiment. The others are counted in `notes`."""
    if experiment.perturbed and not experiment.contrast:
        raise InputError(
            "A perturbed miRNA needs a contrast that says which samples were treated, such as "
            "--samples samples.csv --contrast group:mimic:control."
        )
    if not (subset or experiment):
        return names
    table = require_table(table, "A subset, a contrast or pairs need", "a column such as 'group'").reindex(names)
    if subset:
        table = _kept(table, matching(table, subset), "are not in the subset", notes)
    if contrast := experiment.contrast:
        table = _kept(table, np.logical_or(*groups(table, contrast)), "are in neither group of the contrast", notes)
    if experiment.paired_by:
        table = _kept(table, _has_partner(table, experiment.paired_by, contrast), "have no partner", notes)
    _require_enough(table, experiment)
    return table.index


def matching(table: pd.DataFrame, conditions: Conditions) -> np.ndarray:
    """Whether each row meets all the conditions, such as `"tissue=liver,lung"`, `"sex!=m"` or `"time<=6"`.

    A mapping gives each column's wanted value or values. A row with no value meets no condition.
    """
    if isinstance(conditions, Mapping):
        tests = [(str(name), "=", value) for name, value in conditions.items()]
    else:
        tests = [_parsed(text) for text in as_list(conditions)]
    rows = np.ones(len(table), bool)
    for name, relation, value in tests:
        column = sample_column(table, name, "subset")
        if relation in _ORDER:
            rows &= _ORDER[relation](*_as_numbers(column, value)).to_numpy()
        else:
            rows &= (is_among(column, value) != (relation == "!=")) & column.notna().to_numpy()
    return rows


def groups(table: pd.DataFrame, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row is treated, and whether it is a control."""
    column = sample_column(table, contrast.column, "contrast")
    treated, control = is_among(column, contrast.treated), is_among(column, contrast.control)
    if (treated & control).any():
        raise InputError(
            f"The contrast has {examples(table.index[treated & control])} on both sides. Name two different groups."
        )
    return treated, control


def pair_numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    """Each row's pair, numbered from 0."""
    column = sample_column(table, name, "pairing", complete=True)
    return pd.factorize(column)[0]


def _kept(table: pd.DataFrame, rows: np.ndarray, reason: str, notes: list[str]) -> pd.DataFrame:
    if len(others := table.index[~rows]):
        notes.append(f"Left out {len(others):,} of {len(table):,} samples that {reason}: {examples(others)}")
    return table[rows]


def _has_partner(table: pd.DataFrame, name: str, contrast: Contrast | None) -> np.ndarray:
    kind = pd.Series(groups(table, contrast)[0] if contrast else np.arange(len(table)))
    paired = kind.groupby(pair_numbers(table, name)).transform("nunique").to_numpy() > 1
    if not paired.any():
        sharers = "a treated sample and a control" if contrast else "two samples"
        raise InputError(
            f"No value of the column {name!r} is shared by {sharers}, so it names no pairs. Give the column that "
            "says which samples belong together, such as the patient."
        )
    return paired


def _require_enough(table: pd.DataFrame, experiment: Experiment) -> None:
    if not experiment:
        if len(table) < MIN_SAMPLES:
            raise InputError(f"The subset holds {len(table)} samples; at least {MIN_SAMPLES} are needed. Widen it.")
        return
    means = int(pair_numbers(table, experiment.paired_by).max()) + 1 if experiment.paired_by else 1
    if len(table) - means < MIN_SAMPLES:
        found = f"{len(table)} samples" + (f" in {means} pair{'s' * (means != 1)}" if experiment.paired_by else "")
        raise InputError(
            f"With {found}, too few degrees of freedom are left to tell a change from noise. The least that can be "
            "analysed is four samples (two against two), or three pairs."
        )


def _parsed(text: str) -> tuple[str, str, object]:
    if not (match := _CONDITION.fullmatch(str(text))):
        raise InputError(f"The subset {text!r} needs a column and a value, as in --subset tissue=liver or 'time<=6'.")
    return match[1], match[2], match[3]


def _as_numbers(column: pd.Series, value: object) -> tuple[pd.Series, float]:
    limit = pd.to_numeric(str(value), errors="coerce")
    if not pd.api.types.is_numeric_dtype(column) or np.isnan(limit):
        raise InputError(
            f"Only numbers can be compared by size, but the column {column.name!r} holds {examples(column.unique())} "
            f"and the limit is {value!r}. List the wanted values instead, as in {column.name}=a,b."
        )
    return column.astype(float), limit
