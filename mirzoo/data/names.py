"""Matching names that two tables spell differently."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

import pandas as pd

from mirzoo.errors import examples

_MIRNA = re.compile(r"[a-z]{3,4}[-._](mir|let|lin)[-._].*|(mir|let)-?\d+[a-z]*(-\d)?(-[35]p|\*)?|MIMAT\d+", re.I)
_GENE_ID = re.compile(r"(ENS[A-Z]*[GT]|[NX][MR]_)\d+(\.\d+)?", re.I)


def feature_key(name: str) -> str:
    """Features match whatever their letter case. Arms, species prefixes and versions are never ignored."""
    return name.casefold()


def sample_key(name: str) -> str:
    """Samples match whatever their letter case, and after R's `make.names` has changed their punctuation."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[^\w+]|_", ".", name.casefold()))


def respell(names: Iterable[str], known: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Map each name that is not known to the known name with its key, if there is exactly one."""
    known = set(known)
    spellings = defaultdict(list)
    for name in known:
        spellings[key(name)].append(name)
    matches = {name: spellings.get(key(name), []) for name in names if name not in known}
    return {name: found[0] for name, found in matches.items() if len(found) == 1}


def respell_samples(names: pd.Index, known: pd.Index) -> dict[str, str]:
    """As `respell`, but two samples never become one."""
    keys = names.map(sample_key)
    return respell(names[~keys.duplicated(keep=False)], known, sample_key)


def commonest_spellings(labels: pd.Series) -> dict[str, str]:
    """Map each label to the commonest of those that differ from it only in letter case or a final full stop."""
    keys = {label: unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in labels.value_counts().index}
    commonest = {key: label for label, key in reversed(keys.items())}
    return {label: commonest[key] for label, key in keys.items()}


def respelling_note(subject: str, changes: dict[str, str]) -> list[str]:
    """A note that counts the names matched under another spelling, if there are any."""
    shown = examples(f"{old} = {new}" for old, new in changes.items())
    return [f"{subject}: matched {len(changes):,} names that differ in case or punctuation: {shown}"] if changes else []


def look_like_mirnas(names: pd.Index) -> bool:
    return _mostly(_MIRNA, names)


def look_like_features(names: pd.Index) -> bool:
    """Whether these are miRNA names or gene accessions. Gene symbols look too much like sample names to tell."""
    return _mostly(_MIRNA, names) or _mostly(_GENE_ID, names)


def _mostly(pattern: re.Pattern[str], names: pd.Index) -> bool:
    return sum(pattern.fullmatch(name) is not None for name in names) > 0.75 * len(names)
