"""`Expression`: values, with what their file says about their rows and their samples."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from zlib import crc32

import numpy as np
import pandas as pd

from mirzoo.io.names.spelling import natural_key
from mirzoo.io.tables.cells import Table

_TRAITS = (
    *("age", "sex", "gender", "bmi", "stage", "grade", "status", "purity", "rin", "patient", "subject", "donor"),
    *("batch", "plate", "replicate", "group", "condition", "treatment", "dose", "time", "day", "hour", "week"),
)


@dataclass(frozen=True, eq=False)
class Expression:
    """Features × samples. `about_features` and `about_samples` have a row for each, in the same order.

    `unit` is `counts` or `linear` where the file says so, and `ct_sign` the words, if any, that suggest Ct values.
    """

    values: pd.DataFrame
    about_features: pd.DataFrame
    about_samples: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    unit: str | None = None
    ct_sign: str = ""
    named_samples: bool = True

    def transposed(self) -> Expression:
        """A table with its samples in rows may have columns such as `age`, which describe them."""
        traits = self.values.columns.str.lower().isin(_TRAITS)
        described = self.values.loc[:, traits].set_axis(self.about_features.index)
        rest = self.columns(np.flatnonzero(~traits))
        about = pd.concat([self.about_features, described], axis=1)
        return replace(self, values=rest.values.T, about_features=rest.about_samples, about_samples=about)

    def level(self) -> np.ndarray:
        """Each row's mean, rounded so that ties stay ties in any order of the samples."""
        return self.values.mean(axis=1).round(9).to_numpy()

    def in_order(self) -> Expression:
        """Rows sorted by name. Those that share one are sorted by what they hold, so the file's order has no say."""
        names, values, by_sample = self.values.index, self.values.to_numpy(), self.values.columns.argsort()
        repeated = np.flatnonzero(names.duplicated(keep=False)).tolist()
        about = self.about_features.iloc[repeated].to_numpy().tolist()
        content = {row: (crc32(values[row, by_sample]), str(ids)) for row, ids in zip(repeated, about, strict=True)}
        keys = [(natural_key(name), content.get(row)) for row, name in enumerate(names.tolist())]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
        # Models read the table row by row, so each row is made contiguous.
        values = pd.DataFrame(np.ascontiguousarray(values[order]), names[order], self.values.columns, copy=False)
        return replace(self, values=values, about_features=self.about_features.iloc[order])

    def rows(self, positions: np.ndarray) -> Expression:
        if np.array_equal(positions, np.arange(len(self.values))):  # spares a large table a copy
            return self
        return replace(self, values=self.values.iloc[positions], about_features=self.about_features.iloc[positions])

    def columns(self, positions: np.ndarray) -> Expression:
        if np.array_equal(positions, np.arange(self.values.shape[1])):
            return self
        return replace(self, values=self.values.iloc[:, positions], about_samples=self.about_samples.iloc[positions])

    def samples(self, names: pd.Index) -> Expression:
        return self.columns(self.values.columns.get_indexer(names))

    def renamed(self, samples: dict[str, str]) -> Expression:
        return replace(self, values=self.values.rename(columns=samples))


def nothing_about(count: int) -> pd.DataFrame:
    return pd.DataFrame(index=pd.RangeIndex(count))


def about_samples(table: Table, columns: list[int]) -> pd.DataFrame:
    """One row for each of `columns`. Entries that are the same for all samples are left out."""
    entries: dict[str, dict[int, str]] = defaultdict(dict)
    for label, *cells in [row for row in table.above if row[0].startswith("!Sample_")] + table.below:
        label = label.removeprefix("!Sample_").removesuffix("_ch1") or "group"
        if label.startswith(("supplementary", "relation", "contact", "data_", "geo_")):
            continue
        while label in entries and label != "characteristics":
            label += "_2"
        for column, cell in enumerate(cells, 1):
            # GEO's characteristics are `name: value`, and one line may hold different ones for different samples.
            name, colon, value = cell.partition(":") if label == "characteristics" else ("", "", "")
            if cell:
                entries[name.strip() if colon else label][column] = value.strip() if colon else cell
    about = pd.DataFrame(entries, columns, dtype="str").reset_index(drop=True)
    return about.loc[:, about.nunique(dropna=False) > 1]
