"""Opening a table, whether it is text, a workbook, a Parquet file or a DataFrame."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import Table, trim
from mirzoo.io.tables.dialect import RowTest
from mirzoo.io.tables.files import Lines, kind_of, parsing
from mirzoo.io.tables.limits import check_size
from mirzoo.io.tables.text import Expected, Rewrite, from_lines
from mirzoo.io.tables.workbooks import sheet_lines

type Source = str | os.PathLike[str] | pd.DataFrame


def read_table(source: Source, role: str, **expected: Any) -> Table:
    """All of a table, less empty rows and columns. The arguments are those of `open_table`."""
    return open_table(source, role, **expected).whole()


def open_table(
    source: Source,
    role: str,
    *,
    matrix: bool = False,
    is_header: RowTest | None = None,
    is_data: Callable[[list[list[str]]], bool] | None = None,
    rewrite: Rewrite | None = None,
    titles_above: tuple[str, ...] = (),
) -> Table:
    """The first megabytes of a table; `Table.parts` gives the rest. `role` names a DataFrame in messages.

    Parameters
    ----------
    matrix
        Whether most columns are numbers, which are then parsed at once. Otherwise a text file's cells are text.
    is_header
        Whether a row's cells are the header. Where none is, the first full row is taken.
    is_data
        Whether the first of these rows is data, so that the file has no header.
    rewrite
        Turns the lines of a program's report into those of a table, one for one.
    titles_above
        The labels, best first, of rows above the header that may name the columns which it leaves unnamed.
    """
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, f"the {role} DataFrame")
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), Expected(matrix, is_header, is_data, rewrite, titles_above))
    else:
        raise InputError(f"The {role} table must be a path or a DataFrame, not {type(source).__name__}.")
    untitled = [column for column, title in table.header.items() if not title or not table.has_header]
    for column in untitled if len(untitled) < 100 else ():
        if (table.text(column) == "").all():
            del table.header[column], table.cells[column]
    if table.cells.empty:
        raise _no_rows(table)
    return table


def _from_file(path: Path, expected: Expected) -> Table:
    kind = kind_of(path)
    if kind == "workbook":
        notes: list[str] = []
        table = from_lines(sheet_lines(path, notes), str(path), expected, separator="\t")
        return replace(table, row_word="row", notes=notes + table.notes)
    if kind == "parquet":
        return _from_parquet(path, expected.matrix)
    if kind == "anndata":
        raise InputError(f"{path} is an HDF5 file, which is read only as expression in AnnData's form. Give a table.")
    return from_lines(Lines(path), str(path), expected)


def _from_frame(frame: pd.DataFrame, name: str, first_row: int = 1) -> Table:
    if isinstance(frame.columns, pd.MultiIndex):
        raise InputError(f"{name[0].upper()}{name[1:]} has several levels of column names. Keep one.")
    if any(frame.index.names) or not (isinstance(frame.index, pd.RangeIndex) or frame.index.empty):
        names = frame.index.to_frame(index=False, name=list(range(frame.index.nlevels)))
        titles = [title or "" for title in frame.index.names] + list(frame.columns)
        frame = pd.concat([names, frame.reset_index(drop=True)], axis=1).set_axis(titles, axis=1)
    header = dict(enumerate(map(trim, frame.columns)))
    cells = frame.set_axis(list(header), axis=1).set_axis(pd.RangeIndex(len(frame)) + first_row)
    filled = cells.notna().any(axis=1)
    return Table(name, header, cells if filled.all() else cells[filled], row_word="row")


def _from_parquet(path: Path, matrix: bool) -> Table:
    from pyarrow.parquet import ParquetFile

    def parts() -> Iterator[Table]:
        with parsing(path, "Parquet"), ParquetFile(path) as file:
            if matrix:
                check_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
            size = max(2000, 2**21 // max(file.metadata.num_columns, 1))
            for number, batch in enumerate(file.iter_batches(size)):
                yield _from_frame(batch.to_pandas(), str(path), 1 + number * size)

    later = parts()
    first = next(later, Table(str(path), {}, pd.DataFrame()))
    return replace(first, is_whole=False, later_cells=lambda columns: (part.cells[columns] for part in later))


def _no_rows(table: Table) -> InputError:
    files = [row[1].rpartition("/")[2] for row in table.above if row[0] == "!Series_supplementary_file" and row[1:]]
    if any(row[0].startswith("!Series") for row in table.above):
        return InputError(
            f"The table in {table.name} is empty: it has no rows for its {len(table.header) - 1} samples, as is usual "
            "for sequencing data in GEO. Download the values named in its !Series_supplementary_file lines "
            f"({examples(files, 6) or 'there are none'}), and give this file as the sample table."
        )
    return InputError(f"{table.name} has no rows under its header. Check that it is the right file, and complete.")
