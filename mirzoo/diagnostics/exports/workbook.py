"""A fit's tables as an Excel workbook, in which every name stays text."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from mirzoo.diagnostics.exports.shared import legible
from mirzoo.diagnostics.findings.results import Results
from mirzoo.diagnostics.tables.calls import best, called
from mirzoo.diagnostics.tables.columns import meanings
from mirzoo.diagnostics.tables.contents import recorded
from mirzoo.diagnostics.tables.controls import control_table, judged_controls
from mirzoo.errors import InputError

USUAL_ROWS, MOST_ROWS = 100_000, 2**20 - 1  # Excel's own limit, less the heading


def write(fit: xr.DataTree, path: Path, fdr: float, top: int | None) -> None:
    """One sheet a table, and one with the verdict and what the columns mean."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    try:
        for name, table in _sheets(fit, fdr, top).items():
            _add_sheet(book, name, table)
        book.save(path)
    except OSError:
        _abandon(book)
        raise


def _abandon(book: Any) -> None:
    """Left open on a full disk, a sheet's streams would fail again when collected, and print a traceback."""
    for sheet in book:
        for stream in filter(None, (sheet._rows, sheet._writer)):
            with suppress(OSError):
                stream.close()


def _sheets(fit: xr.DataTree, fdr: float, top: int | None) -> dict[str, pd.DataFrame]:
    results = Results(fit)
    ranking, name = results.ranking, f"{results.noun}s".capitalize()
    shown = best(ranking, USUAL_ROWS if top is None else top)
    if len(shown) > MOST_ROWS:
        raise InputError(f"A sheet holds {MOST_ROWS:,} rows, not {len(shown):,}. Lower `top`, or use edges.csv.")
    extent = f"The best {len(shown):,} of {len(ranking):,}." if len(shown) < len(ranking) else f"All {len(ranking):,}."
    if top is None and len(shown) < len(ranking):
        warnings.warn(f"The workbook has the best {len(shown):,} of {len(ranking):,} rows. Raise `top`.", stacklevel=4)
    if "q_value" in shown:
        shown = shown.assign(called=shown.index.isin(called(shown, fdr).index))
    sheets = {name: shown}
    if results.has_pairs:
        sheets |= {"miRNAs": results.mirnas, "Groups": results.groups}
    if results.has_controls:
        sheets["Controls"] = judged_controls(fit) if results.has_pairs else control_table(fit)

    verdict = results.verdict
    about = [("Verdict", verdict.title), *(("Problem", reason) for reason in verdict.reasons), (name, extent)]
    about += [("Command", fit.attrs["command"])] if "command" in fit.attrs else []
    about += [("Note", note) for note in recorded(fit, "notes", [])]
    about += meanings(shown).items()
    about += [("called", f"Whether q_value is at most {fdr:g}.")] * ("called" in shown)
    sheets["About"] = pd.DataFrame(about, columns=["subject", "text"])
    return {name: table for name, table in sheets.items() if len(table)}


def _add_sheet(book: Any, name: str, table: pd.DataFrame) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(name)

    def cell(value: object) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else str(value) if value in (math.inf, -math.inf) else value
        text = WriteOnlyCell(sheet, legible(value))
        # Never a formula or an error code, and no date even after it is edited.
        text.data_type, text.number_format = "s", "@"
        return text

    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}"
    headings = [cell(str(heading)) for heading in table]
    for position, (heading, (_, column)) in enumerate(zip(headings, table.items(), strict=True), 1):
        heading.font = Font(bold=True)
        longest = max((len(value) for value in column.head(100) if isinstance(value, str)), default=8)
        sheet.column_dimensions[get_column_letter(position)].width = min(max(longest, len(heading.value) + 2), 100) + 2
    sheet.append(headings)
    for row in table.itertuples(index=False):
        sheet.append([cell(value) for value in row])
