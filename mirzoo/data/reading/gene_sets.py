"""Named sets of genes, as GMT files hold them."""

from __future__ import annotations

import os
from collections.abc import Iterable

from mirzoo.data.tables import read_lines
from mirzoo.errors import InputError

type GeneSets = dict[str, list[str]]


def read_gene_sets(path: str | os.PathLike[str]) -> GeneSets:
    """Read a GMT file. Each line has a set's name, a description and its genes, with tabs between them."""
    return parse_gmt(read_lines(path), str(path))


def parse_gmt(lines: Iterable[str], file: str) -> GeneSets:
    """Each set's distinct genes, in the order written. `file` is for messages."""
    sets: GeneSets = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        name, *cells = (cell.strip() for cell in line.split("\t"))
        if not name or not cells:
            raise InputError(
                f"{file}, line {number} is not a gene set: {line[:40]!r}. In a GMT file each line has the set's name, "
                "a description and the genes, with tabs between them."
            )
        if name in sets:
            raise InputError(f"{file}, line {number}: the set {name!r} is there twice. Rename or remove one.")
        sets[name] = list(dict.fromkeys(filter(None, cells[1:])))
    if not any(sets.values()):
        raise InputError(f"{file} lists no genes. In a GMT file they follow the set's name and a description.")
    return sets
