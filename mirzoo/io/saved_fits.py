"""Saving and loading fits, as netCDF."""

import io
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import xarray as xr

from mirzoo.errors import InputError
from mirzoo.io import format_1
from mirzoo.io.whole_files import whole_file
from mirzoo.parallel.memory import make_room
from mirzoo.provenance import FORMAT_VERSION


def save(fit: xr.DataTree, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write the whole fit or nothing. An existing file is replaced only with `overwrite=True`."""
    if not isinstance(fit, xr.DataTree) or "format_version" not in fit.attrs:
        raise InputError("Only a result of mirzoo.fit or mirzoo.analyze can be saved: call save(fit, path).")
    with whole_file(path, overwrite, "fit.nc") as draft:
        write_netcdf(fit, draft)


def write_netcdf(data: xr.DataTree | xr.Dataset, path: Path) -> None:
    """By way of memory: when a write of HDF5's own fails, as on a full disk, the process crashes."""
    make_room(data.nbytes)
    content = io.BytesIO()  # Python 3.12 can crash on xarray's own buffer, if a traceback holds it
    dask = sys.modules.get("dask")  # xarray would ask an open Client for a lock on that memory, and fail
    with dask.config.set(scheduler="synchronous") if dask else nullcontext():
        data.to_netcdf(content, engine="h5netcdf")
    path.write_bytes(content.getvalue())


def load(path: str | os.PathLike[str]) -> xr.DataTree:
    """Read a saved fit into memory, and close the file. One of an earlier format is converted."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise InputError(f"There is no file {path}. Give the path of a saved fit, such as results/fit.nc.")
    try:
        fit = xr.load_datatree(source, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a saved fit, or is damaged: {error}") from error
    if "format_version" not in fit.attrs:
        raise InputError(f"{path} was not written by mirzoo. Open it with xarray.load_datatree.")
    if fit.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {fit.attrs['format_version']}, and this mirzoo reads up to {FORMAT_VERSION}. "
            "Upgrade mirzoo."
        )
    return format_1.converted(fit) if fit.attrs["format_version"] == 1 else fit
