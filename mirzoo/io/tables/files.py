"""Opening text, compressed text and workbooks, whatever they are called, and refusing oversized ones."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import trim

MAX_VALUES = 2_000_000_000
_MAX_COLUMNS = 250_000
_COPIES = 3  # of a table, in memory at once while it is read and transformed
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_COMPRESSED |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}
_BINARY = {b"PAR1": "parquet", b"\x89HDF": "anndata", b"\xd0\xcf\x11\xe0": "workbook"}
_ENDINGS = re.compile(r"(\.[a-z]\w{0,6})?(\.(gz|zip|bz2|xz))?$", re.I)


def check_size(name: str, rows: float, columns: int, held: int = 0) -> None:
    """Refuse a table of numbers that is past the limits, or too large for the memory that is free.

    `held` is how many copies of it are in memory already.
    """
    size = f"{name} has about {rows:,.0f} rows and {columns:,} columns"
    if rows * columns > MAX_VALUES or columns > _MAX_COLUMNS:
        raise InputError(
            f"{size}, and the limit is {MAX_VALUES:,} values in {_MAX_COLUMNS:,} columns. Keep only the samples "
            "that you need, or sum transcripts to genes."
        )
    _check_memory(size, 8 * rows * columns * (_COPIES - held))


def _check_memory(what: str, needed: float) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{what}, which takes {needed / 1e9:.1f} GB of memory to read; {free / 1e9:.1f} GB is free. Keep only "
            "the samples that you need, or use a larger machine."
        )


def free_memory() -> float:
    """Bytes that this process may still take."""
    import psutil

    process = psutil.Process()
    free, used = [psutil.virtual_memory().available], process.memory_info()
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:  # as a job scheduler may set
        free.append(limit - used.vms)
    return min(free)


class Lines:
    """The lines of a text file, without their ends. `share_read` is how much of the file has gone by."""

    def __init__(self, path: Path) -> None:
        self.path, self.share_read = path, 1.0

    def __iter__(self) -> Iterator[str]:
        with _reading(self.path), ExitStack() as stack:
            raw = stack.enter_context(self.path.open("rb"))
            size = os.fstat(raw.fileno()).st_size
            text = stack.enter_context(io.TextIOWrapper(_unpacked(raw, self.path), encoding="utf-8-sig"))
            while block := text.read(2**16) + text.readline():
                if "\0" in block:
                    raise UnicodeError
                self.share_read = raw.tell() / size if size else 1.0
                yield from block.removesuffix("\n").split("\n")


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    lines = list(Lines(Path(path).expanduser()))
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Check that it is the right file.")
    return lines


def first_lines(path: Path, count: int) -> list[str]:
    """The start of a text file; nothing for other kinds."""
    return list(islice(Lines(path), count)) if kind_of(path) == "text" else []


def read_names(path: str | os.PathLike[str]) -> list[str]:
    """Read a list of names, one a line."""
    return [name for line in read_lines(path) if (name := trim(line).strip('",;'))]


def file_stem(path: str | os.PathLike[str]) -> str:
    return _ENDINGS.sub("", Path(path).name, count=1)


def kind_of(path: Path) -> str:
    """`text`, `workbook`, `parquet` or `anndata`, by content. `book.xlsx#Sheet` is a sheet of a workbook."""
    path = _without_sheet(path)[0]
    with _reading(path):
        if path.is_fifo():
            raise InputError(f"{path} is a pipe, and a table is read more than once. Save it as a file.")
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PK\x03\x04":
            with zipfile.ZipFile(path) as archive:
                return "workbook" if "[Content_Types].xml" in archive.namelist() else "text"
    return _BINARY.get(start, "text")


def sheet_lines(path: Path, notes: list[str]) -> list[str]:
    """The sheet that is named, or the only one that holds a table, as tab-separated lines."""
    path, wanted = _without_sheet(path)
    with parsing(path, "an Excel workbook"), warnings.catch_warnings(), path.open("rb") as file:
        if zipfile.is_zipfile(file):  # cells take several times as much in Python as in XML
            _check_memory(
                f"{path} is a large workbook", 4 * sum(part.file_size for part in zipfile.ZipFile(file).filelist)
            )
        warnings.simplefilter("ignore")  # about styles, which are not read
        sheets = pd.read_excel(file, None, header=None, dtype=object, keep_default_na=False)
    sheets = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    full_rows = {name: ((sheet != "").sum(axis=1) > 1).sum() for name, sheet in sheets.items()}
    chosen = [name for name, rows in full_rows.items() if rows >= min(5, max(full_rows.values()))]
    if wanted:
        chosen = [name for name in sheets if name.strip().casefold() == wanted.strip().casefold()]
    if not sheets:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    if len(chosen) != 1:
        raise InputError(
            f"{path} has the sheets {examples(sheets, 12)}. Name one after the file: "
            f"'{path.name}#{next(iter(chosen or sheets))}'."
        )
    if len(sheets) > 1 and not wanted:
        notes.append(f"{path.name}: read the sheet {chosen[0]!r}, the only one with a table")
    rows = sheets[chosen[0]].fillna("").to_numpy().tolist()  # #N/A and other errors arrive as NaN
    return ["\t".join(re.sub(r'[\t\r\n"]', " ", trim(cell)) for cell in row) for row in rows]


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise errors of every type on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path} as {kind} ({error}). Save or copy it again.") from error


def _without_sheet(path: Path) -> tuple[Path, str]:
    name, mark, sheet = path.name.partition("#")
    return (path.with_name(name), sheet) if name and mark and not path.exists() else (path, "")


def _unpacked(raw: io.BufferedReader, path: Path) -> IO[bytes]:
    start = raw.peek(8)
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(raw)
        names = [name for name in archive.namelist() if not re.search(r"/$|__MACOSX|(^|/)\.", name)]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files ({examples(names)}). Unpack it, and name the table.")
        return archive.open(names[0])
    return next((unpack(raw) for magic, unpack in _COMPRESSED.items() if start.startswith(magic)), raw)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zipfile.BadZipFile, lzma.LZMAError, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip or zip file ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as a workbook. Unpack a tar archive first, and "
            "export R data with write.csv."
        ) from error
