"""The result of a method: laid out like a fit, with scores and no posterior."""

import xarray as xr

from mirzoo.provenance import FORMAT_VERSION, versions


def method_result(description: str, seed: int, **groups: xr.Dataset) -> xr.DataTree:
    """A tree that the tables, `save` and `report` accept. `groups` holds `edges` or `genes`, and `constant_data`."""
    return as_method_result(xr.DataTree.from_dict(groups), seed, description)


def as_method_result(result: xr.DataTree, seed: int, description: str = "a method of your own") -> xr.DataTree:
    """Add the attributes of a fit that the tree lacks."""
    needed = {
        "format_version": FORMAT_VERSION,
        "engine": "method",
        "engine_description": description,
        "seed": seed,
        "versions": versions(),
    }
    result.attrs = needed | result.attrs
    return result
