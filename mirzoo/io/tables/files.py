"""Telling a file's kind by its content, and reading text, compressed or not, line by line."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import trim
from mirzoo.io.tables.limits import MAX_LINE, check_held

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_COMPRESSED |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}
_BINARY = {b"PAR1": "parquet", b"\x89HDF": "anndata", b"\xd0\xcf\x11\xe0": "workbook"}
_WEB_PAGE = re.compile(r"\s*<(!doctype html|html|p>)", re.I)
_ENDINGS = re.compile(r"(\.[a-z]\w{0,6})?(\.(gz|zip|bz2|xz))?$", re.I)


class Lines:
    """The lines of a text file, without their ends. `share_read` is how much of the file has gone by.

    A byte that is not UTF-8 becomes its code, as in `\\xb5`, so that names which differ in such bytes stay different.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.share_read = path, 1.0

    def __iter__(self) -> Iterator[str]:
        with _reading(self.path), ExitStack() as stack:
            raw = stack.enter_context(self.path.open("rb"))
            size = os.fstat(raw.fileno()).st_size
            text = stack.enter_context(io.TextIOWrapper(_unpacked(raw, self.path), "utf-8-sig", "backslashreplace"))
            while block := text.read(2**16) + text.readline(MAX_LINE):
                self._check(block)
                self.share_read = raw.tell() / size if size else 1.0
                yield from block.removesuffix("\n").split("\n")

    def _check(self, block: str) -> None:
        if "\0" in block:
            raise InputError(
                f"{self.path} is not UTF-8 text, or is damaged. Save it as 'CSV UTF-8' or as a workbook. Unpack a tar "
                "archive first, and export R data with write.csv."
            )
        if len(block) >= MAX_LINE:
            raise InputError(
                f"{self.path} has a line of more than the limit of {MAX_LINE:,} characters. Check that it is the "
                "right file, with one row on each line."
            )
        if _WEB_PAGE.match(block):
            raise InputError(f"{self.path} is a web page, and no table. Download the file itself, as plain text.")


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """All the lines of a text file that is not empty."""
    stream, lines, size = iter(Lines(Path(path).expanduser())), [], 0
    while part := take_lines(stream, 2**22):
        lines += part
        size += sum(map(sys.getsizeof, part))
        check_held(str(path), len(lines), size)
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Check that it is the right file.")
    return lines


def first_lines(path: Path, count: int) -> list[str]:
    """The start of a text file; nothing for other kinds."""
    return take_lines(islice(Lines(path), count), 2**20) if kind_of(path) == "text" else []


def take_lines(stream: Iterator[str], characters: int, fewest: int = 0) -> list[str]:
    """The next lines, up to so many characters; or more to reach `fewest` lines, unless they are very long."""
    lines, size = [], 0
    for line in stream:
        lines.append(line)
        size += len(line) + 1
        if size >= characters and (len(lines) >= fewest or size >= 2 * MAX_LINE):
            break
    return lines


def read_names(path: str | os.PathLike[str]) -> list[str]:
    """Read a list of names, one a line."""
    return [name for line in read_lines(path) if (name := trim(line).strip('",;'))]


def file_stem(path: str | os.PathLike[str]) -> str:
    return _ENDINGS.sub("", Path(path).name, count=1)


def kind_of(path: Path) -> str:
    """`text`, `workbook`, `parquet` or `anndata`, by content. `book.xlsx#Sheet` is a sheet of a workbook."""
    path = split_sheet(path)[0]
    with _reading(path):
        if path.is_fifo():
            raise InputError(f"{path} is a pipe, and a table is read more than once. Save it as a file.")
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PK\x03\x04":
            with zipfile.ZipFile(path) as archive:
                return "workbook" if "[Content_Types].xml" in archive.namelist() else "text"
    return _BINARY.get(start, "text")


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise errors of every type on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path} as {kind} ({error}). Save or copy it again.") from error


def split_sheet(path: Path) -> tuple[Path, str]:
    """The file and the sheet of `book.xlsx#Sheet`."""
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
