"""Reading a sheet of an Excel workbook as lines of text."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import trim
from mirzoo.io.tables.files import parsing, split_sheet
from mirzoo.io.tables.limits import check_memory, check_size

type _Rows = Iterable[Sequence[object]]
_MOST_CELLS = 200_000_000  # with the empty ones to the left of a row's last


def sheet_lines(path: Path, notes: list[str]) -> list[str]:
    """The sheet that is named, or the only one that holds a table, as tab-separated lines."""
    path, wanted = split_sheet(path)
    with parsing(path, "an Excel workbook"), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")  # about styles, which are not read
        sheets = {name: lines for name, rows in _sheets(file, path) if any(lines := _as_lines(rows, path))}
    if not sheets:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    full_rows = {name: sum("\t" in line.lstrip() for line in lines) for name, lines in sheets.items()}
    chosen = [name for name, rows in full_rows.items() if rows >= min(5, max(full_rows.values()))]
    if wanted:
        chosen = [name for name in sheets if name.strip().casefold() == wanted.strip().casefold()]
    if len(chosen) != 1:
        raise InputError(
            f"{path} has the sheets {examples(sheets, 12)}. Name one after the file: "
            f"'{path.name}#{next(iter(chosen or sheets))}'."
        )
    if len(sheets) > 1 and not wanted:
        notes.append(f"{path.name}: read the sheet {chosen[0]!r}, the only one with a table")
    lines = sheets[chosen[0]]
    tabs = max(line.count("\t") for line in lines)
    check_size(str(path), sum(map(bool, lines)), tabs + 1)
    return [line and line + "\t" * (tabs - line.count("\t")) for line in lines]


def _sheets(file: IO[bytes], path: Path) -> Iterator[tuple[str, _Rows]]:
    """Row by row, since pandas would fill in every cell up to a stray one in a sheet's far corner."""
    from openpyxl import load_workbook

    if not zipfile.is_zipfile(file):  # the old format, whose sheets are small
        for name, frame in pd.read_excel(file, None, header=None, dtype=object, keep_default_na=False).items():
            yield name, frame.fillna("").to_numpy().tolist()  # #N/A and other errors arrive as NaN
        return
    # Cells take several times as much in Python as in XML.
    check_memory(f"{path} is a large workbook", 4 * sum(part.file_size for part in zipfile.ZipFile(file).filelist))
    with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()
            yield sheet.title, sheet.iter_rows(values_only=True)


def _as_lines(rows: _Rows, path: Path) -> list[str]:
    """Without the empty ends of the sheet and of each row. Cells such as #DIV/0! are empty."""
    from openpyxl.cell.cell import ERROR_CODES

    lines, count = [], 0
    for row in rows:
        if (count := count + len(row) + 40) > _MOST_CELLS:  # an empty row takes as long as 40 empty cells
            raise InputError(f"{path} has a sheet of over {_MOST_CELLS:,} cells. Save the table alone, as CSV.")
        cells = ["" if cell is None or cell in ERROR_CODES else re.sub(r'[\t\r\n"]', " ", trim(cell)) for cell in row]
        lines.append("\t".join(cells).rstrip("\t"))
    return "\n".join(lines).rstrip("\n").split("\n")
