"""`Table`: cells under their header, as text or as numbers."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.limits import MAX_ROWS_HELD, check_held

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>"])
UNDETECTED = frozenset(["undetermined", "undet.", "no ct", "no cq", "nd", "n.d.", "not detected"])
NOT_MEASURED = MISSING | UNDETECTED | {"none", "-", "--", "–", "—", ".", "n.a.", "filtered"}
NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{mark}\s'’]\d{{3}})+(?:[{decimal}]\d*)?"
_PADDING = " \t\r\n\xa0\ufeff\u200b\u3000"


@dataclass
class Table:
    """Cells under their header. Columns are numbered by position, and rows by their line in the file.

    `decimal` is the decimal mark, or None if the file does not show whether `1,234` is about 1 or about 1000.
    `above` holds the rows before the header, and `below` the rows of words between a matrix's header and its numbers.
    A table from `open_table` holds the first rows only, unless it `is_whole`, and `parts` goes on from there.
    """

    name: str
    header: dict[int, str]
    cells: pd.DataFrame
    decimal: str | None = "."
    row_word: str = "line"
    notes: list[str] = field(default_factory=list)
    above: list[list[str]] = field(default_factory=list)
    below: list[list[str]] = field(default_factory=list)
    has_header: bool = True
    is_whole: bool = True
    later_cells: Callable[[list[int]], Iterable[pd.DataFrame]] = lambda columns: ()

    @property
    def label(self) -> str:
        """The name without its folder, for notes."""
        return Path(self.name).name

    def parts(self, columns: Iterable[int] | None = None) -> Iterator[Table]:
        """This table, then the rest of its file in pieces that have only `columns`. It can be iterated only once."""
        yield replace(self)
        if not self.is_whole:
            for cells in self.later_cells(sorted(set(self.header if columns is None else columns))):
                yield replace(self, cells=cells)

    def whole(self, most_rows: int = MAX_ROWS_HELD) -> Table:
        """With all its parts joined."""
        parts, size = [], 0
        for part in self.parts():
            parts.append(part.cells)
            size += part.cells.memory_usage().sum()
            check_held(self.name, sum(map(len, parts)), size, most_rows)
        return replace(self, cells=pd.concat(parts), is_whole=True)

    def place(self, row: int, column: int) -> str:
        return f"{self.name}, {self.row_word} {row}, column {self.header[column] or column + 1!r}"

    def find(self, keys: Sequence[str]) -> int | None:
        """The column headed by the earliest of `keys`, whatever its letter case and punctuation."""
        titles = {column: header_key(title) for column, title in self.header.items()}
        for key in keys:
            found = [column for column, title in titles.items() if title == key]
            if len(found) > 1:
                raise InputError(f"{self.name} has {len(found)} columns named {self.header[found[0]]!r}. Keep one.")
            if found:
                return found[0]
        return None

    def find_all(self, keys: Iterable[str]) -> list[int]:
        """The columns headed by any of `keys`, in their order."""
        return [column for key in keys if (column := self.find([key])) is not None]

    def text(self, column: int) -> pd.Series:
        """A column as trimmed text, empty where there is none."""
        cells = self.cells[column]
        if isinstance(cells.dtype, pd.StringDtype) and cells.str.isascii().all():
            return cells.fillna("").astype("str").str.strip()
        codes, distinct = pd.factorize(cells)
        return pd.Series(pd.array([*map(trim, distinct), ""], dtype="str").take(codes), cells.index)

    def holds_numbers(self, column: int) -> bool:
        """Whether at least half of a column's values are meant as numbers, even if `numbers` will refuse them."""
        if pd.api.types.is_numeric_dtype(self.cells[column]):
            return True
        words = self.text(column)
        words = words[~words.str.lower().isin(NOT_MEASURED)].iloc[:1000].tolist()
        return 2 * sum(is_number(word.strip("()<>%-$€ ")) for word in words) >= len(words)

    def numbers(self, column: int, *, bounds: bool = False, infinite: bool = False) -> pd.Series:
        """A column as floats, NaN where a value is missing. Any other text is an error.

        With `bounds`, `< 0.1` is read as 0.1 and `70%` as 70. Infinity is an error unless `infinite` allows it.
        """
        cells = self.cells[column]
        if not pd.api.types.is_numeric_dtype(cells):
            words = self.text(column)
            cells = self._from_words(words.str.lstrip("<>≤≥= ").str.rstrip("% ") if bounds else words, column)
        values = cells.astype(float)
        if not infinite and np.isinf(values).any():
            raise InputError(
                f"{self.place(values.index[np.isinf(values)][0], column)}: the value is infinite. If it is the log of "
                "0, add a pseudo-count before taking logs; otherwise empty the cell."
            )
        return values

    def matrix(self, columns: list[int]) -> np.ndarray:
        """`numbers` for many columns. Those that are numbers already are taken in one piece."""
        plain = self.cells[columns].select_dtypes("number")
        values = plain.reindex(columns=columns).to_numpy(float, na_value=np.nan, copy=True)
        for position in np.flatnonzero(np.isinf(values).any(axis=0) | ~np.isin(columns, plain.columns)):
            values[:, position] = self.numbers(columns[position])
        return values

    def _from_words(self, words: pd.Series, column: int) -> pd.Series:
        if self.decimal == ".":
            with suppress(ValueError):  # the quick way, for plain numbers
                plain = words.mask(words.str.lower().isin(NOT_MEASURED)).astype("float64[pyarrow]")
                return pd.Series(plain.to_numpy(float, na_value=np.nan), words.index)
        codes, distinct = pd.factorize(words)
        parsed = [self._parse(word) for word in distinct.tolist()]
        if None in parsed:
            raise self._not_a_number(words[np.array([value is None for value in parsed])[codes]], column)
        return pd.Series(np.array(parsed)[codes], words.index)

    def _parse(self, word: str) -> float | None:
        word = unicodedata.normalize("NFKC", word).replace("−", "-").replace("–", "-")
        if word.lower() in NOT_MEASURED:
            return np.nan
        thousands = "." if self.decimal == "," else ","
        if self.decimal and re.fullmatch(_GROUPED.format(mark=thousands, decimal=self.decimal), word):
            word = re.sub(rf"[{thousands}\s'’]", "", word)
        if thousands in word or "_" in word or (self.decimal is None and "." in word):
            return None
        try:
            return float(word.replace(",", "."))
        except ValueError:
            return None

    def _not_a_number(self, words: pd.Series, column: int) -> InputError:
        where, word = self.place(words.index[0], column), words.iloc[0]
        if self.decimal is None and is_number(word):
            return InputError(
                f"{where}: the mark in {word!r} could be a decimal mark or separate thousands. "
                "Save the table without thousands separators, or with more decimals."
            )
        return InputError(
            f"{where}: {word[:40]!r} is not a number (the column has {len(words):,} such; the file's decimal mark is "
            f"{self.decimal or '.'!r}). Correct it, or leave the cell empty."
        )


def require_headings(wanted: Iterable[str], tables: Iterable[Table], kind: str, what: str) -> None:
    """Refuse a column that the user names and none of the tables has."""
    titles = list(dict.fromkeys(title for table in tables for title in table.header.values()))
    if absent := [title for title in wanted if header_key(title) not in map(header_key, titles)]:
        raise InputError(
            f"No {kind} table has the {what} {examples(absent)}. The headings are: {examples(titles, 20) or 'none'}."
        )


def header_key(title: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).casefold())


def is_number(word: str) -> bool:
    return NUMBER.fullmatch(re.sub(r"[\s'’](?=\d{3})", "", word)) is not None


def trim(cell: object) -> str:
    """A cell as text. Whole numbers have no `.0`, and dates no midnight."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    elif isinstance(cell, datetime):
        cell = str(cell).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", str(cell)).strip(_PADDING).strip()
