"""From a delimited file or a DataFrame to a table of cells that knows where each came from."""

from __future__ import annotations

import csv
import gzip
import io
import os
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_high

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples

type Source = str | os.PathLike[str] | pd.DataFrame

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null"])
_NOT_MEASURED = MISSING | {"none", "-", ".", "undetermined"}
_SEPARATORS = "\t;,| "
_SEARCHED_LINES = 200
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{mark}\s'’]\d{{3}})+(?:[{decimal}]\d*)?"


@dataclass
class Table:
    """Cells under their header. Columns are numbered by position, and rows by their line in the file.

    `decimal` is the decimal mark, or None if the file does not show whether `1,234` is about 1 or about 1000.
    """

    name: str
    header: dict[int, str]
    cells: pd.DataFrame
    decimal: str | None = "."
    row_word: str = "line"
    notes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        """The name without its folder, for notes."""
        return Path(self.name).name

    def place(self, row: int, column: int) -> str:
        return f"{self.name}, {self.row_word} {row}, column {self.header[column] or column + 1!r}"

    def find(self, keys: Sequence[str]) -> int | None:
        """The column headed by the earliest of `keys`, whatever its letter case and punctuation."""
        for key in keys:
            found = [column for column, title in self.header.items() if header_key(title) == key]
            if len(found) > 1:
                raise InputError(f"{self.name} has {len(found)} columns named {self.header[found[0]]!r}. Keep one.")
            if found:
                return found[0]
        return None

    def text(self, column: int) -> pd.Series:
        """A column as trimmed text, empty where there is none."""
        codes, distinct = pd.factorize(self.cells[column])
        words = [_trim(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in distinct]
        return pd.Series(np.array([*words, ""], object)[codes], self.cells.index, dtype="str")

    def holds_numbers(self, column: int) -> bool:
        """Whether at least half of a column's values are meant as numbers, even if `numbers` will refuse them."""
        if pd.api.types.is_numeric_dtype(self.cells[column]):
            return True
        words = [word for word in self.text(column) if word.lower() not in _NOT_MEASURED]
        return 2 * sum(is_number(word.strip("()<>%- ")) for word in words[:1000]) >= len(words[:1000])

    def numbers(self, column: int) -> pd.Series:
        """A column as floats, NaN where a value is missing. Any other text, and infinity, are errors."""
        cells = self.cells[column]
        if not pd.api.types.is_numeric_dtype(cells):
            words = self.text(column)
            codes, distinct = pd.factorize(words)
            parsed = [self._parse(word) for word in distinct]
            if None in parsed:
                raise self._not_a_number(words[np.array([value is None for value in parsed])[codes]], column)
            cells = pd.Series(np.array(parsed)[codes], cells.index)
        values = cells.astype(float)
        if np.isinf(values).any():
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

    def _parse(self, word: str) -> float | None:
        word = unicodedata.normalize("NFKC", word).replace("−", "-").replace("–", "-")
        if word.lower() in _NOT_MEASURED:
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
            f"{where}: {word!r} is not a number (the column has {len(words):,} such; the file's decimal mark is "
            f"{self.decimal or '.'!r}). Correct it, or leave the cell empty. A table has one header line."
        )


def read_table(
    source: Source, role: str, *, matrix: bool = False, is_header: Callable[[list[str]], bool] | None = None
) -> Table:
    """Read cells, less empty rows and columns. `role` names a DataFrame in messages.

    Cells are text, except in a `matrix`, where columns of plain numbers after the first are parsed at once.
    """
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, role)
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), matrix, is_header)
    else:
        raise InputError(f"The {role} table must be a path or a DataFrame, not {type(source).__name__}.")
    filled = table.cells.notna()
    for column in table.cells.select_dtypes(exclude="number"):
        filled[column] = table.text(column) != ""
    table.header = {column: title for column, title in table.header.items() if title or filled[column].any()}
    table.cells = table.cells.loc[filled.any(axis=1), list(table.header)]
    if table.cells.empty:
        raise InputError(f"{table.name} has no rows under its header. Check that it is the right file, and complete.")
    return table


def read_names(path: str | os.PathLike[str]) -> list[str]:
    """Read a list of names, one a line."""
    return [name for line in _read_lines(Path(path).expanduser()) if (name := _trim(line).strip('"'))]


def header_key(title: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).casefold())


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(re.sub(r"\s(?=\d{3})", "", word)) is not None


def _trim(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell)).strip().strip("\ufeff\u200b")


def _from_frame(frame: pd.DataFrame, role: str) -> Table:
    if isinstance(frame.columns, pd.MultiIndex):
        raise InputError(f"The {role} DataFrame has several levels of column names. Keep one.")
    if any(frame.index.names) or not (isinstance(frame.index, pd.RangeIndex) or frame.index.empty):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    header = dict(enumerate(map(_trim, frame.columns)))
    cells = frame.set_axis(list(header), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Table(f"the {role} DataFrame", header, cells, row_word="row")


def _read_lines(path: Path) -> list[str]:
    try:
        data = path.read_bytes()
        text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode("utf-8-sig")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'; workbooks and archives are not read.")
    if not text.strip():
        raise InputError(f"{path} is empty. Check that it is the right file.")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _from_file(path: Path, matrix: bool, is_header: Callable[[list[str]], bool] | None) -> Table:
    lines = ["" if line.startswith(("!Series", "!Sample", "!series")) else line for line in _read_lines(path)]
    separator = _separator(lines[:_SEARCHED_LINES], path)
    rows = [_split(line, separator) for line in lines[:_SEARCHED_LINES]]
    start = _header_line(rows, is_header)
    header = rows[start]
    widths = [len(row) for row in rows[start + 1 :] if any(row)] or [len(header)]
    if median_high(widths) == len(header) + 1 and any(row[-1] for row in rows[start + 1 :] if len(row) > len(header)):
        header = ["", *header]  # R's write.table does not name the column of row names
    named = max(column for column, title in enumerate(header) if title) + 1

    body = lines[start + 1 :]
    for offset, line in enumerate(body):
        if (cells := line.count(separator) + 1) < named:
            if line.startswith("#") or not line.strip(f"{separator} \t\xa0\x1a"):
                body[offset] = ""
            elif matrix:
                raise InputError(
                    f"{path}, line {start + offset + 2} has {cells} cells, and the header {named}: {line[:40]!r}. "
                    "Complete or remove the line; the file may have been cut short."
                )
    decimal = _decimal_mark(body, separator)
    width = max(len(header), max((line.count(separator) + 1 for line in body), default=0) if separator != " " else 0)
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join([separator.join(map(str, range(max(width, *widths)))), *body])),
            sep=separator,
            dtype={0: str} if matrix and decimal == "." else str,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).rename(columns=int)
    except pd.errors.ParserError as error:
        raise InputError(f"Cannot split {path} into cells: {error}. Look for a quotation mark left open.") from error
    frame.index = pd.RangeIndex(len(frame)) + start + 2
    table = Table(str(path), {column: header[column] if column < named else "" for column in frame}, frame, decimal)
    for column in frame.columns[named:]:
        if len(stray := frame.index[table.text(column) != ""]):
            raise InputError(
                f"{path}, line {stray[0]} has more cells than the header on line {start + 1}. Name every column, "
                f"and put quotation marks round any cell that contains {separator!r}."
            )
    if skipped := [" ".join(filter(None, row))[:40] for row in rows[:start] if any(row)]:
        table.notes.append(f"{path.name}: skipped {len(skipped)} lines above the header: {examples(skipped, 1)}")
    return table


def _split(line: str, separator: str) -> list[str]:
    try:
        return [_trim(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:  # a wide line is one oversized cell under the wrong separator
        return [line]


def _separator(lines: list[str], path: Path) -> str:
    """The separator that cuts the most lines into the same number of cells; a space only if no other will do."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    agreement: dict[str, int] = {}
    for separator in _SEPARATORS:
        width, count = Counter(len(_split(line, separator)) for line in reversed(lines)).most_common(1)[0]
        if width > 1 and not (separator == " " and agreement):
            agreement[separator] = count
    if not agreement:
        raise InputError(f"{path} has only one column. Separate its columns with commas, semicolons or tabs.")
    return max(agreement, key=agreement.__getitem__)


def _header_line(rows: list[list[str]], is_header: Callable[[list[str]], bool] | None) -> int:
    """The first row that names the wanted columns or, failing that, is about as full as the rows of data."""
    if is_header and (named := [line for line, row in enumerate(rows) if is_header(row)]):
        return named[0]
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_high([count for count in filled if count] or [0])
    for line, (row, count) in enumerate(zip(rows, filled, strict=True)):
        if not count or (row[0].startswith("# ") and (count < usual or usual < 4)):
            continue
        above_data = line + 1 < len(rows) and filled[line + 1] > count
        lacks_corner = count == usual - 1 and above_data and (not row[0] or len(row) == count > 1)
        if count >= usual or count > max(2, usual / 2) or lacks_corner:
            return line
    return 0


def _decimal_mark(lines: list[str], separator: str) -> str | None:
    """Judge by lines from all over the file whether the decimal mark is a point or a comma."""
    sample = lines[:: max(1, sum(map(len, lines)) // 100_000)]
    numbers = [cell for line in sample for cell in _split(line, separator) if _NUMBER.fullmatch(cell)]
    marked = [number for number in numbers if "," in number or "." in number]
    unclear = [number for number in marked if re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", number)]
    votes = Counter(map(_shown_mark, set(marked) - set(unclear)))
    if votes or not marked:
        return "," if votes[","] > votes["."] else "."
    commas = any("," in number for number in unclear)
    if len(unclear) > 0.9 * len(numbers) and (len(unclear) >= 20 or not commas):  # a fixed three decimals
        return "," if commas else "."
    return None if commas or (separator != "," and len(unclear) >= 5) else "."


def _shown_mark(number: str) -> str:
    last = re.findall(r"[.,]", number)[-1]
    return last if number.count(last) == 1 else {".": ",", ",": "."}[last]
