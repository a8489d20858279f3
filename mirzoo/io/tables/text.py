"""Parsing delimited text into a table, some megabytes at a time."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import Table, header_key
from mirzoo.io.tables.dialect import (
    RowTest,
    find_decimal_mark,
    find_header,
    find_separator,
    rows_of_words,
    split,
    untrimmed,
)
from mirzoo.io.tables.files import Lines, take_lines
from mirzoo.io.tables.limits import check_size

type Rewrite = Callable[[Iterable[str]], Iterable[str]]
FIRST_PART, LATER_PART = 2**22, 2**23  # characters
_FEWEST_LINES = 500  # pandas has a cost for each column of each part
_SEARCHED_LINES = 200
_NAME_COLUMNS = 3  # kept as text in a matrix, so that 007 survives
_GEO = re.compile(r'"?(![a-z]+_|\^[a-z]+ =)', re.I)
_OPEN_QUOTE = re.compile(r'(^|[\t;,])"([^"]|"")*$')


@dataclass(frozen=True)
class Expected:
    """What a reader knows of a file before it is opened. See `open_table`."""

    matrix: bool = False
    is_header: RowTest | None = None
    is_data: Callable[[list[list[str]]], bool] | None = None
    rewrite: Rewrite | None = None
    titles_above: tuple[str, ...] = ()


def from_lines(lines: Iterable[str], name: str, expected: Expected, separator: str | None = None) -> Table:
    """The first part of a table. `separator` is given for a workbook's lines."""
    stream = iter((expected.rewrite or iter)(_whole_records(lines)))
    # A workbook is in memory already.
    first = take_lines(stream, FIRST_PART, _FEWEST_LINES) if isinstance(lines, Lines) else list(stream)
    preamble = _preamble(first)
    searched = [line for line in range(len(first)) if first[line].strip() and line not in preamble][:_SEARCHED_LINES]
    if not searched:
        raise InputError(f"{name} is empty. Check that it is the right file.")
    from_workbook = separator is not None
    if declared := re.fullmatch(r'"?sep=(.)"?', first[searched[0]]) if len(searched) > 1 else None:
        separator, searched = declared[1], searched[1:]
    searched = searched[: max(30, 2**20 // (len(first[searched[-1]]) + 1))]
    separator = separator or find_separator([first[line] for line in searched])
    if not separator and expected.matrix:
        raise InputError(f"{name} has only one column. Separate its columns with commas, semicolons or tabs.")
    separator = separator or "\t"
    check_size(name, 1, max(first[line].count(separator) for line in searched) // 2)  # before it is slow to split
    rows = [split(first[line], separator) for line in searched]
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty. Check that it is the right file.")
    at = find_header(rows, expected.is_header)
    above = [split(first[line], separator) for line in sorted(preamble) if line < searched[at]]
    titles = [row for row in rows[:at] if any(row)]

    rows[at] = _with_titles_above(rows[at], titles, expected.titles_above)
    has_header = not (expected.is_data and expected.is_data([row for row in rows[at:] if any(row)]))
    header = _complete(rows[at], rows[at + 1 :]) if has_header else _numbered(rows[at:])
    worded = rows_of_words(rows[at + 1 :]) if has_header and expected.matrix else 0
    if above and above[0][0] == "#1.3":  # GCT says how many of its rows describe the samples
        worded = int(above[1][3])
    start = searched[min(at + worded, len(searched) - 1)] + has_header
    body = first[start:]
    if expected.matrix and isinstance(lines, Lines):
        check_size(name, len(body) / lines.share_read, len(header))
    decimal = find_decimal_mark(body, separator) or ("." if from_workbook else None)
    parser = _Parser(name, separator, decimal, header, expected.matrix, line=start + 1)
    cells = parser.parse(body, list(range(len(header))))

    def later_cells(columns: list[int]) -> Iterator[pd.DataFrame]:
        while part := take_lines(stream, LATER_PART, _FEWEST_LINES):
            yield parser.parse(part, columns)

    table = Table(name, dict(enumerate(header)), cells, decimal, has_header=has_header, later_cells=later_cells)
    table.is_whole = not isinstance(lines, Lines) or sum(map(len, first)) + len(first) < FIRST_PART
    table.above, table.below = above + titles, [row for row in rows[at + 1 : at + 1 + worded] if any(row)]
    if titles:
        shown = examples((" ".join(filter(None, row))[:40] for row in titles), 1)
        table.notes.append(f"{table.label}: skipped {len(titles)} lines above the header: {shown}")
    return table


@dataclass
class _Parser:
    """Parses one batch of lines after another, and keeps count of their line numbers."""

    name: str
    separator: str
    decimal: str | None
    header: list[str]
    matrix: bool
    line: int  # the number of the next line

    def parse(self, lines: list[str], columns: list[int]) -> pd.DataFrame:
        width = len(self.header)
        for offset, line in enumerate(lines):
            if line.count(self.separator) + 1 != width or '"' in line or line.startswith("#"):
                lines[offset] = self._checked(line, self.line + offset)
        plain = self.matrix and self.decimal is not None
        na_values = {str(c): ["", "NA"] if plain and c >= _NAME_COLUMNS else [""] for c in columns}
        try:
            cells = pd.read_csv(
                io.BytesIO("\n".join([self.separator.join(map(str, range(width))), *lines, ""]).encode()),
                sep=self.separator,
                usecols=columns,
                index_col=False,
                dtype=dict.fromkeys(map(str, range(_NAME_COLUMNS)), "str") if plain else "str",
                decimal=self.decimal or ".",
                keep_default_na=False,
                na_values=na_values,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            ).copy()  # joins the columns into blocks, which spares every later step a cost for each
            if len(cells) != len(lines):
                raise pd.errors.ParserError("a cell runs over several lines")
        except pd.errors.ParserError as error:
            raise InputError(
                f"Cannot split {self.name} into cells: {error}. Look for a stray quotation mark."
            ) from error
        cells.index, cells.columns = pd.RangeIndex(len(cells)) + self.line, pd.Index(columns)
        self.line += len(lines)
        blank = f'{self.separator} \t\xa0"'
        return cells[np.array([line.strip(blank) != "" for line in lines], bool)]

    def _checked(self, line: str, number: int) -> str:
        """The line, or nothing if it is no part of the table."""
        if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
            raise InputError(f"{self.name}, line {number} has a quotation mark left open. Close or remove it.")
        cells, width = untrimmed(line, self.separator), len(self.header)
        if any(map(str.strip, cells[width:])) and not line.startswith("# "):
            raise InputError(
                f"{self.name}, line {number} has more cells than the header's {width}. Name every column, "
                f"and put quotation marks round any cell that contains {self.separator!r}."
            )
        remark = line.startswith(("#", "<")) and (line.startswith("# ") or not any(map(str.strip, cells[1:])))
        if remark or _GEO.match(line) or not line.strip(f"{self.separator} \t\xa0\x1a"):
            return ""
        if len(cells) < width and self.matrix:
            raise InputError(
                f"{self.name}, line {number} has {len(cells)} cells, and the header {width}: {line[:40]!r}. "
                "Complete or remove the line; the file may have been cut short."
            )
        return line


def skipping(is_skipped: Callable[[str], object]) -> Rewrite:
    """A `rewrite` that empties the lines which are no part of the table."""
    return lambda lines: ("" if is_skipped(line) else line for line in lines)


def _whole_records(lines: Iterable[str]) -> Iterator[str]:
    """Join the lines of a quoted cell. Empty lines take their place, so that later lines keep their numbers."""
    stream = iter(lines)
    for line in stream:
        joined = 0
        while '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line) and joined < 20:
            if line.startswith(("#", "!")) or not (more := list(islice(stream, 1))):
                break
            line, joined = f"{line} {more[0]}", joined + 1
        yield line
        if joined:
            yield from [""] * joined


def _preamble(lines: list[str]) -> set[int]:
    """The lines in which GEO and GCT files describe their table."""
    if len(lines) > 2 and re.match(r"#1\.2\b\W*\n\d+\s|#1\.3\b\W*\n(\d+\t){3}\d", "\n".join(lines[:2])):
        return {0, 1}
    return {number for number, line in enumerate(lines) if _GEO.match(line)}


def _with_titles_above(header: list[str], above: list[list[str]], labels: tuple[str, ...]) -> list[str]:
    """Fill the header's empty end from the best of the labelled rows that names each such column differently."""
    start = max((column + 1 for column, title in enumerate(header) if title), default=0)
    for label in labels:
        for row in above:
            names = list(filter(None, row[start:]))
            width = max(sum(map(bool, other[start:])) for other in above)
            if header_key(row[0]) == label and len(set(names)) == width > 0:
                return header[:start] + row[start:]
    return header


def _complete(header: list[str], rows: list[list[str]]) -> list[str]:
    """The header with a cell for each column, and no more."""
    widths = [len(row) for row in rows if any(row)] or [len(header)]
    if median_high(widths) == len(header) + 1 and any(row[-1] for row in rows if len(row) > len(header)):
        header = ["", *header]  # R's write.table does not name the column of row names
    return header[: max((column for column, title in enumerate(header) if title), default=0) + 1]


def _numbered(rows: list[list[str]]) -> list[str]:
    width = max(column for row in rows for column, cell in enumerate(row) if cell) + 1
    return [f"column {column + 1}" for column in range(width)]
