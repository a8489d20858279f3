"""Priors in TOML files: `eta = -3`, or `effect = { distribution = "LogNormal", mu = -1, sigma = 0.5 }`."""

import os
import tomllib
from pathlib import Path
from typing import Any

from mirzoo.errors import InputError
from mirzoo.models.priors import Prior


def read_priors(path: str | os.PathLike[str]) -> dict[str, Any]:
    """One prior a name, for `priors=`. A list of numbers fixes one value per source or other dimension."""
    return {name: _prior(entry, f"{path}: {name}") for name, entry in _entries(path).items()}


def read_prior_choices(path: str | os.PathLike[str]) -> dict[str, list[Any]]:
    """A list of priors to try for each name, for `sensitivity`."""
    return {
        name: [_prior(entry, f"{path}: {name}") for entry in (entries if isinstance(entries, list) else [entries])]
        for name, entries in _entries(path).items()
    }


def _entries(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        entries = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. A line looks like: eta = -3.5") from error
    if not entries:
        raise InputError(f"{path} holds no priors. A line looks like: eta = -3.5")
    return entries


def _prior(entry: Any, place: str) -> Any:
    if isinstance(entry, dict):
        given = {
            key.lower() if key.lower() in {"distribution", "dims", "squared"} else key: entry[key] for key in entry
        }
        if "distribution" not in given:
            raise InputError(f'{place} names no family. Add a key such as distribution = "Normal".')
        options = {key: given.pop(key) for key in ("distribution", "dims", "squared") if key in given}
        parameters = {key: _prior(value, f"{place}.{key}") for key, value in given.items()}
        try:
            return Prior(**options, **parameters)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    if not all(type(number) in {int, float} for number in (entry if isinstance(entry, list) else [entry])):
        raise InputError(
            f'{place} is {entry!r}. Give a number, or a table such as {{ distribution = "Normal", mu = 0 }}.'
        )
    return entry
