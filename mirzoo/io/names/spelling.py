"""Names that differ only in how they are written."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from mirzoo.errors import examples
from mirzoo.io.tables.cells import MISSING


@dataclass(frozen=True)
class Matches:
    """`spelling` maps each name that has exactly one partner to that partner, itself included."""

    spelling: dict[str, str]
    ambiguous: list[str]

    def respelled(self, names: Iterable[str]) -> tuple[str, ...]:
        """Each name's partner, or the name itself."""
        return tuple(self.spelling.get(name, name) for name in names)

    def notes(self, subject: str) -> list[str]:
        """What was matched under another name, and what could be several things."""
        notes = respelling_note(subject, {old: new for old, new in self.spelling.items() if old != new})
        if self.ambiguous:
            notes.append(f"{subject}: {len(self.ambiguous):,} names have several matches: {examples(self.ambiguous)}")
        return notes


def as_list(names: str | Iterable[str]) -> list[str]:
    """A lone string is one name, not its letters."""
    return [names] if isinstance(names, str) else list(names)


def feature_key(name: str) -> str:
    """A name whatever its letter case, and whichever dashes a word processor has put in it."""
    if not name.isascii():
        name = "".join("-" if unicodedata.category(letter) == "Pd" or letter == "−" else letter for letter in name)
    return unicodedata.normalize("NFKC", name).casefold().strip()


def without_coordinates(name: str) -> str:
    """A FASTA name without the `::chr1:100-200(+)` that bedtools adds."""
    return re.sub(r"::[^\s:]+:\d+-\d+(\([-+.]?\))?", "", name) if "::" in name else name


def blank_if_missing(ids: pd.Series) -> pd.Series:
    """R writes NA for each gene that has no such id, and they are not all one gene."""
    return ids.mask(ids.str.lower().isin(MISSING), "")


def natural_key(name: str) -> tuple[str, str]:
    """Sorts names whatever their letter case, with gene2 before gene10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def respell(names: Iterable[str], known: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Map each name that is not known to the known name with its key, if there is exactly one."""
    known = set(known)
    spellings = defaultdict(list)
    for name in known:
        spellings[key(name)].append(name)
    matches = {name: spellings.get(key(name), []) for name in names if name not in known}
    return {name: found[0] for name, found in matches.items() if len(found) == 1}


def commonest_spellings(labels: pd.Series) -> dict[str, str]:
    """Map each label to the commonest of those that differ from it only in letter case or a final full stop."""
    counts = labels.value_counts().sort_index(ascending=False)  # so that the order of rows settles no tie
    counts = counts.sort_values(ascending=False, kind="stable")
    keys = {label: feature_key(label).rstrip(".") for label in counts.index}
    commonest = {key: label for label, key in reversed(keys.items())}
    return {label: commonest[key] for label, key in keys.items()}


def respelling_note(subject: str, changes: dict[str, str]) -> list[str]:
    """A note that counts the names matched under another spelling, if there are any."""
    shown = examples(f"{old} = {new}" for old, new in changes.items())
    return [f"{subject}: matched {len(changes):,} names that are written differently: {shown}"] if changes else []
