"""Judging from a text file's first lines what its separator, header and decimal mark are."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from statistics import median_high

from mirzoo.io.tables.cells import NOT_MEASURED, NUMBER, is_number, trim

type RowTest = Callable[[list[str]], bool]
_SEPARATORS = "\t;,| "
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def split(line: str, separator: str) -> list[str]:
    return [trim(cell) for cell in untrimmed(line, separator)]


def untrimmed(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a wide line is one oversized cell under the wrong separator
        return [line]


def find_separator(lines: list[str]) -> str | None:
    """The separator that cuts the most lines into the same number of cells; a space only if no other will do."""
    lines = [line for line in lines if line.strip() and not line.startswith(("#", "<"))] or lines
    agreement: dict[str, int] = {}
    for separator in _SEPARATORS:
        width, count = Counter(len(untrimmed(line, separator)) for line in reversed(lines)).most_common(1)[0]
        if width > 1 and not (separator == " " and agreement):
            agreement[separator] = count
    if not agreement:
        return None
    if all("\t" in line for line in lines):  # even if a list inside one column is more regular
        return "\t"
    best = max(agreement, key=agreement.__getitem__)
    # Lists or decimal commas in the cells can be as regular as the columns, but they do not cut the header.
    if best == "|" and (others := [mark for mark in ";, " if all(mark in line for line in lines)]):
        return best if "|" in lines[0] else others[0]
    return best


def find_header(rows: list[list[str]], is_header: RowTest | None) -> int:
    """The first row that names the wanted columns or, failing that, is about as full as the rows of data."""
    if is_header and (named := [line for line, row in enumerate(rows) if is_header(row)]):
        return named[0]
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_high([count for count in filled if count] or [0])
    for line, (row, count) in enumerate(zip(rows, filled, strict=True)):
        if not count or (row[0].startswith(("# ", "##")) and (count < usual or usual < 4)):
            continue
        above_data = line + 1 < len(rows) and filled[line + 1] > count
        lacks_corner = count == usual - 1 and (not row[0] or len(row) == count > 1)
        lacks_two = count == usual - 2 and len(row) == usual and not any(row[:2])  # HTSeq's ids and gene names
        if count >= usual or count > max(2, usual / 2) or (above_data and (lacks_corner or lacks_two)):
            return line
    return 0


def rows_of_words(rows: list[list[str]]) -> int:
    """How many of a matrix's first rows have words where the rows after them have numbers."""
    for count, row in enumerate(rows[:20]):
        words = [cell for cell in row[1:] if cell.lower() not in NOT_MEASURED]
        if any(is_number(word) for word in words):
            numeric = [column for column, cell in enumerate(row) if column and is_number(cell)]
            worded = [
                any(column < len(early) and early[column].lower() not in NOT_MEASURED for column in numeric)
                for early in rows[:count]
            ]
            return count - worded[::-1].index(True) if any(worded) else 0
    return 0


def find_decimal_mark(lines: list[str], separator: str) -> str | None:
    """Judge by a spread of lines whether the decimal mark is a point or a comma. None if they do not show it."""
    sample = lines[:: max(1, sum(map(len, lines)) // 100_000)]
    cells = [(column, cell.strip()) for line in sample for column, cell in enumerate(untrimmed(line, separator))]
    numbers = [(column, cell) for column, cell in cells if NUMBER.fullmatch(cell)]
    marked = [(column, number) for column, number in numbers if "," in number or "." in number]
    unclear = [number for _, number in marked if _DECIMAL_OR_THOUSANDS.fullmatch(number)]
    votes = Counter(map(_shown_mark, {number for _, number in marked} - set(unclear)))
    if votes or not marked:
        return "," if votes[","] > votes["."] else "."
    commas = any("," in number for number in unclear)
    ungrouped = {column for column, cell in cells if re.fullmatch(r"\d{4,}|\d+\s\d{3}.*", cell)}
    fixed_decimals = len(unclear) > 0.9 * len(numbers) and (len(unclear) >= 20 or not commas)
    if fixed_decimals or ungrouped & {column for column, _ in marked}:
        return "," if commas else "."
    return None if commas or (separator != "," and len(unclear) >= 5) else "."


def _shown_mark(number: str) -> str:
    last = re.findall(r"[.,]", number)[-1]
    return last if number.count(last) == 1 else {".": ",", ",": "."}[last]
