"""Priors as text: read from a TOML file such as `eta = -3`, and described in a table."""

import os
import reprlib
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
import pymc as pm
from pymc.printing import str_for_dist
from pytensor.graph.traversal import ancestors

from mirzoo.errors import InputError
from mirzoo.models.priors import Prior, label

_MOST_LEVELS, _MOST_BYTES = 5, 2**20
_SHARED_MEANINGS = {"active": "whether the miRNA regulates the gene"}


def read_priors(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read priors from a TOML file.

    Returns
    -------
    dict
        One prior a name, for `priors=`. A list of numbers fixes one value per source or other dimension.
    """
    return {name: _prior(entry, f"{path}: {name}") for name, entry in _entries(path).items()}


def read_prior_choices(path: str | os.PathLike[str]) -> dict[str, list[Any]]:
    """Read from a TOML file the priors that `sensitivity` is to try.

    Returns
    -------
    dict
        A list of priors for each name.
    """
    return {
        name: [_prior(entry, f"{path}: {name}") for entry in (entries if isinstance(entries, list) else [entries])]
        for name, entries in _entries(path).items()
    }


def _entries(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        if Path(path).stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MB, which is too large for a file of priors. Check the path.")
        entries = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. A line looks like: eta = -3.5") from error
    except RecursionError as error:
        raise InputError(f"{path} has brackets nested too deeply to read. A line looks like: eta = -3.5") from error
    if not entries:
        raise InputError(f"{path} holds no priors. A line looks like: eta = -3.5")
    return entries


def _prior(entry: Any, place: str, level: int = 1) -> Any:
    if isinstance(entry, dict):
        if level > _MOST_LEVELS:
            raise InputError(f"{place} nests priors more than {_MOST_LEVELS} deep. Give this parameter a number.")
        given = {
            key.lower() if key.lower() in {"distribution", "dims", "squared"} else key: entry[key] for key in entry
        }
        if "distribution" not in given:
            raise InputError(f'{place} names no family. Add a key such as distribution = "Normal".')
        options = {key: given.pop(key) for key in ("distribution", "dims", "squared") if key in given}
        parameters = {key: _prior(value, f"{place}.{key}", level + 1) for key, value in given.items()}
        try:
            return Prior(**options, **parameters)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    if not all(type(number) in {int, float} for number in (entry if isinstance(entry, list) else [entry])):
        raise InputError(
            f"{place} is {reprlib.repr(entry)}. "
            'Give a number, or a table such as { distribution = "Normal", mu = 0 }.'
        )
    return entry


def describe_priors(model: pm.Model) -> pd.DataFrame:
    """List a model's priors with their meanings.

    Returns
    -------
    pandas.DataFrame
        One row a prior. `swappable` ones can be named in `priors=`; a number is a fixed value.
    """
    used = set(ancestors(model.observed_RVs + model.potentials))
    rows = {}
    for name, variable in model.named_vars.items():
        declared = getattr(variable.tag, "prior", None)
        if variable not in used or not (declared or variable in model.free_RVs):
            continue
        if variable in model.data_vars:
            prior = label(variable.get_value())
        else:
            prior = declared["prior"] if declared else str_for_dist(variable).partition(" ~ ")[2]
        meaning = declared["meaning"] if declared else _SHARED_MEANINGS.get(name, "")
        rows[declared["name"] if declared else name] = (
            prior,
            " × ".join(map(str, model.named_vars_to_dims.get(name, ()))),
            meaning,
            bool(declared),
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["prior", "one_per", "meaning", "swappable"])
