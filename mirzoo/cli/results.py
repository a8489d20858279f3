"""What commands print and write. Files are checked before the work, and written all or none."""

from __future__ import annotations

import csv
import io
import os
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import mirzoo as mz
from mirzoo.cli.console import INTERRUPTED, tell, typed_command
from mirzoo.errors import InputError, examples
from mirzoo.io.whole_files import clear_abandoned, whole_files

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


FIT = "fit.nc"
_ROWS_AT_ONCE = 20_000
PAIR_FILES = ("report.html", "edges.csv", "mirnas.csv", "groups.csv", "activities.csv", "summary.txt", FIT)
GENE_FILES = ("report.html", "genes.csv", "summary.txt", FIT)
NETWORK, ACTIVITIES = "network.csv", "activities.csv"


class ResultFolder:
    """Where the files `names` will go. Make it before the work, so that a folder that won't do is refused at once."""

    def __init__(self, path: Path, names: Sequence[str], overwrite: bool, inputs: Sequence[Path] = ()) -> None:
        self._path, self._names, self._overwrite, self._inputs = path.expanduser(), names, overwrite, inputs
        try:
            clear_abandoned(self._path)
            self._check_free()
            nearest = next(filter(os.path.lexists, [self._path, *self._path.absolute().parents]))
            with tempfile.TemporaryFile(dir=nearest) as trial:
                trial.write(b"?")
        except OSError as error:
            raise InputError(f"Cannot write results to the folder {path}: {error.strerror}. Choose another.") from error

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Give a place to write the files. They move in together if the block succeeds."""
        usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the drafts go
        try:
            with whole_files(self._path, self._outdated) as stage:
                yield stage
                self._check_free()  # another run may have finished meanwhile
        finally:
            signal.signal(signal.SIGTERM, usual)

    def _check_free(self) -> None:
        earlier = [name for name in self._names if (self._path / name).exists()]
        for name in earlier:
            if source := self._input_at(name):
                raise InputError(f"The result {name} would replace your input file {source}. Choose another --out.")
        if earlier and not self._overwrite:
            raise InputError(
                f"{self._path} already holds results ({examples(earlier, 5)}). "
                "Choose another --out, or add --overwrite."
            )
        if folders := [name for name in earlier if (self._path / name).is_dir()]:
            raise InputError(
                f"{examples(folders)} in {self._path} is a folder, which is never replaced. Choose another --out."
            )

    def _outdated(self) -> list[str]:
        tables = _tables_of(self._path / FIT) if FIT in self._names else []
        return [*self._names, *(name for name in tables if not self._input_at(name))]

    def _input_at(self, name: str) -> Path | None:
        return next((source for source in self._inputs if source.exists() and source.samefile(self._path / name)), None)


def write_csv(table: pd.DataFrame, path: Path | None = None) -> str | None:
    """Write a table, or return it. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", newline="") if path else io.StringIO() as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, table.columns))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            columns = [_cells(column) for _, column in table.iloc[start : start + _ROWS_AT_ONCE].items()]
            writer.writerows(zip(*columns, strict=True))
        return file.getvalue() if isinstance(file, io.StringIO) else None


def _cells(column: pd.Series) -> list[object]:
    """Several times as fast as pandas' own `float_format`, which matters at a million pairs."""
    cells = list(map("{:.6g}".format if column.dtype.kind == "f" else _as_text, column.tolist()))
    for position in column.isna().to_numpy().nonzero()[0]:
        cells[position] = ""
    return cells


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _tables_of(fit: Path) -> list[str]:
    """The tables that were written with an earlier fit. Another model's would otherwise pass for the new fit's."""
    import h5netcdf

    with suppress(OSError), h5netcdf.File(fit) as file:
        listed = file.attrs.get("tables", "").split()
        return [name for name in listed if name == Path(name).name and fit.with_name(name).is_file()]
    return []


def write_fit(result: xr.DataTree, summary: str, folder: Path, names: Sequence[str] = PAIR_FILES) -> None:
    """Write the fit, the summary, the report and those tables that `names` lists."""
    tables = {"edges.csv": mz.edges, "mirnas.csv": mz.mirnas, "groups.csv": mz.groups, "genes.csv": mz.genes}
    tables = {name: table for name, table in (tables | {NETWORK: mz.papers.chu.network}).items() if name in names}
    if "activities" in result.children:
        tables[ACTIVITIES] = lambda fit: mz.activities(fit).reset_index(allow_duplicates=True)
    result.attrs |= {"command": typed_command(), "tables": " ".join(tables)}
    mz.save(result, folder / FIT)
    for name, table in tables.items():
        write_csv(table(result), folder / name)
    (folder / "summary.txt").write_text(summary + "\n", encoding="utf-8")
    try:
        mz.report(result, folder / "report.html")
    except OSError:
        raise
    except Exception as error:  # the fit may have taken hours
        tell(f"Warning: the report could not be made ({error!r}). The other results are complete.")


def _was_interrupted(result: xr.DataTree) -> bool:
    return result.attrs.get("stopped") == "interrupted"


def describe_outcome(result: xr.DataTree) -> str:
    label = ["INTERRUPTED: these results are from a partial fit."] if _was_interrupted(result) else []
    return "\n\n".join([*label, mz.summarize(result), str(mz.diagnose(result))])


def finish(result: xr.DataTree, out: Path | None, names: Sequence[str]) -> None:
    if out:
        written = [name for name in names if (out.expanduser() / name).exists()]
        tell(f"Wrote {'a partial fit: ' if _was_interrupted(result) else ''}{', '.join(written)} to {out}")
    if _was_interrupted(result):
        raise typer.Exit(INTERRUPTED)
