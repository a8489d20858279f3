"""What a results folder holds for its report: later analyses, and the checksum of an unedited page."""

import json
import warnings
from pathlib import Path
from zlib import crc32

import pandas as pd
import xarray as xr

from mirzoo.errors import InputError
from mirzoo.io.saved_fits import read_attributes
from mirzoo.io.whole_files import whole_file
from mirzoo.results.contents import fingerprint


def keep_evaluation(fit: xr.DataTree, table: pd.DataFrame, folder: Path, command: str) -> Path:
    """Save a result of `evaluate`. Its name comes from its content, so it replaces no other."""
    content = {"fit": fingerprint(fit), "table": json.loads(table.to_json(orient="split")), **table.attrs}
    path = folder / f"evaluation-{crc32(json.dumps(content).encode()):08x}.json"
    if not path.exists():
        with whole_file(path, False, path.name) as draft:
            draft.write_text(json.dumps(content | {"command": command}, indent=1), encoding="utf-8")
    return path


def evaluations_in(folder: Path, fit: xr.DataTree) -> list[pd.DataFrame]:
    """The kept evaluations of this fit, oldest first."""
    tables = []
    for path in sorted(folder.glob(f"evaluation-{'[0-9a-f]' * 8}.json"), key=lambda path: path.stat().st_mtime):
        try:
            content = json.loads(path.read_text(encoding="utf-8"))
            table, evaluated = pd.DataFrame(**content.pop("table"), dtype=float), content.pop("fit")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is damaged, or was not written by `mirzoo evaluate`. Move it away.") from error
        if evaluated != fingerprint(fit):
            warnings.warn(f"{path} is of another fit, so it is left out. Run `mirzoo evaluate` again.", stacklevel=2)
            continue
        table.index.name, table.attrs = "method", content
        tables.append(table)
    return tables


def sensitivity_in(folder: Path) -> xr.Dataset | None:
    if not (path := folder / "sensitivity.nc").exists():
        return None
    try:
        read_attributes(path)
        return xr.load_dataset(path, engine="h5netcdf")
    except Exception as error:  # HDF5 raises errors of many kinds on a damaged file
        raise InputError(f"{path} is damaged, or was not written by `mirzoo sensitivity`. Move it away.") from error


def is_report_of(fit: xr.DataTree, path: Path) -> bool:
    """Whether the file is a report of this fit that nobody has edited, so that replacing it loses nothing."""
    if not path.expanduser().is_file():
        return False
    content, length = path.expanduser().read_bytes(), len(checksum_line(fit, b""))
    return content[-length:] == checksum_line(fit, content[:-length])


def checksum_line(fit: xr.DataTree, page: bytes) -> bytes:
    return f"\n<!-- {crc32(page, fingerprint(fit)):08x} -->\n".encode()
