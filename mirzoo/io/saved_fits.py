"""Saving and loading fits, as netCDF."""

import io
import os
import sys
from contextlib import nullcontext
from numbers import Integral
from pathlib import Path
from typing import Any

import h5py
import xarray as xr

from mirzoo.errors import InputError
from mirzoo.io import format_1
from mirzoo.io.whole_files import whole_file
from mirzoo.parallel.memory import make_room
from mirzoo.provenance import FORMAT_VERSION


def save(fit: xr.DataTree, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a fit to a netCDF file, whole or not at all.

    An existing file is replaced only with `overwrite=True`.

    Returns
    -------
    None
    """
    if not isinstance(fit, xr.DataTree) or "format_version" not in fit.attrs:
        raise InputError("Only a result of mirzoo.fit or mirzoo.analyze can be saved: call save(fit, path).")
    with whole_file(path, overwrite, "fit.nc") as draft:
        write_netcdf(fit, draft)


def load(path: str | os.PathLike[str]) -> xr.DataTree:
    """Read a saved fit into memory, and close the file.

    Returns
    -------
    xarray.DataTree
        The fit, converted if it has an earlier format.
    """
    source = Path(path).expanduser()
    if not source.is_file():
        raise InputError(f"There is no file {path}. Give the path of a saved fit, such as results/fit.nc.")
    try:
        read_attributes(source)
        fit = xr.load_datatree(source, engine="h5netcdf")
    except MemoryError:
        raise
    except Exception as error:  # HDF5 raises errors of many kinds on a damaged file
        raise InputError(f"{path} is not a saved fit, or is damaged: {error}") from error
    if not isinstance(fit.attrs.get("format_version"), Integral):
        raise InputError(f"{path} was not written by mirzoo. Open it with xarray.load_datatree.")
    if fit.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {fit.attrs['format_version']}, and this mirzoo reads up to {FORMAT_VERSION}. "
            "Upgrade mirzoo."
        )
    return format_1.converted(fit) if fit.attrs["format_version"] == 1 else fit


def read_attributes(path: Path) -> dict[str, Any]:
    """A netCDF file's own attributes. Read them first: if h5netcdf cannot, it prints a traceback when collected."""
    with h5py.File(path) as file:
        return dict(file.attrs)


def write_netcdf(data: xr.DataTree | xr.Dataset, path: Path) -> None:
    """Build the file in memory first, since HDF5 crashes the process if its own write fails, as on a full disk."""
    make_room(data.nbytes)
    content = io.BytesIO()  # Python 3.12 can crash on xarray's own buffer, if a traceback holds it
    dask = sys.modules.get("dask")  # xarray would ask an open Client for a lock on that memory, and fail
    with dask.config.set(scheduler="synchronous") if dask else nullcontext():
        data.to_netcdf(content, engine="h5netcdf")
    path.write_bytes(content.getvalue())
