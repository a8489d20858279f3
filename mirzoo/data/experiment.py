"""What kind of experiment a study is. Models, shuffles, tables and reports all read it from here."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

from mirzoo.errors import InputError
from mirzoo.io.names.spelling import as_list

if TYPE_CHECKING:
    import xarray as xr

type Perturbed = str | Iterable[str] | Mapping[str, str]

# What a model may honour, and how a refusal names it.
FEATURES = {
    "contrast": "a contrast (--contrast)",
    "pairs": "paired samples (--paired-by)",
    "perturbed": "a perturbed miRNA in place of measured ones (--perturbed)",
    "fold changes": "differential-expression tables in place of expression",
}
SIGNS = {"up": 1.0, "down": -1.0}


class Contrast(NamedTuple):
    """Two groups, as values of a column of the sample table."""

    column: str
    treated: str
    control: str


@dataclass(frozen=True)
class Experiment:
    """The default, which is false as a condition, is a cohort: independent samples with everything measured.

    `perturbed` holds each miRNA that was raised (`"up"`) or lowered (`"down"`) in the treated group and not measured.
    `fold_changes` says that the study has differential-expression tables and no samples.
    """

    contrast: Contrast | None = None
    paired_by: str | None = None
    perturbed: tuple[tuple[str, str], ...] = ()
    fold_changes: bool = False

    @classmethod
    def parse(
        cls,
        contrast: str | Sequence[str] | None = None,
        paired_by: str | None = None,
        perturbed: Perturbed | None = None,
    ) -> Experiment:
        """From `"group:treated:control"`, a column's name, and one or more such as `"hsa-miR-124-3p:up"`."""
        return cls(_contrast(contrast), None if paired_by is None else str(paired_by).strip(), _perturbed(perturbed))

    @classmethod
    def of(cls, fit: xr.DataTree) -> Experiment:
        """The experiment that a fit records."""
        saved = json.loads(fit.attrs.get("experiment", "{}"))
        contrast = Contrast(*saved["contrast"]) if saved.get("contrast") else None
        perturbed = tuple(map(tuple, saved.get("perturbed", ())))
        return cls(contrast, saved.get("paired_by"), perturbed, saved.get("fold_changes", False))

    def __bool__(self) -> bool:
        return bool(self.features)

    @property
    def features(self) -> tuple[str, ...]:
        given = (self.contrast, self.paired_by, self.perturbed, self.fold_changes)
        return tuple(name for name, value in zip(FEATURES, given, strict=True) if value)

    @property
    def compares(self) -> bool:
        """Whether one condition is set against another, in samples or in tables of fold changes."""
        return self.contrast is not None or self.fold_changes

    @property
    def mirnas(self) -> list[str]:
        """The names of the perturbed miRNAs."""
        return [name for name, _ in self.perturbed]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def require(self, honours: Collection[str]) -> None:
        """Refuse on behalf of a model that takes account only of these `FEATURES`."""
        if ignored := [FEATURES[name] for name in self.features if name not in honours]:
            raise InputError(
                f"This model cannot take account of {' or '.join(ignored)}. Use the default model, robust, or give "
                "this one plain expression tables without that. A model of your own says what it handles with "
                "`study.model(honours=...)`."
            )

    def facts(self) -> list[tuple[str, str]]:
        """Labelled lines for a study's summary."""
        facts = []
        if self.fold_changes:
            facts.append(("Data", "fold changes from differential-expression tables, with no samples"))
        if self.contrast:
            facts.append(("Contrast", "{1!r} against {2!r} in the column {0!r}".format(*self.contrast)))
        if self.paired_by:
            facts.append(("Paired by", repr(self.paired_by)))
        if self.perturbed:
            facts.append(("Perturbed", ", ".join(f"{name} {way}" for name, way in self.perturbed) + " (not measured)"))
        return facts

    def describe(self) -> str:
        """The design in a line; empty for a cohort."""
        return " ".join(f"{label}: {text}." for label, text in self.facts())


def _contrast(given: str | Sequence[str] | None) -> Contrast | None:
    if given is None:
        return None
    parts = [str(part).strip() for part in (given.split(":") if isinstance(given, str) else given)]
    if len(parts) != 3 or not all(parts):
        raise InputError(
            f"The contrast {given!r} needs three parts: a column of the sample table, its value in the treated samples "
            "and its value in the controls, as in --contrast group:treated:control."
        )
    return Contrast(*parts)


def _perturbed(given: Perturbed | None) -> tuple[tuple[str, str], ...]:
    if isinstance(given, Mapping):
        given = [f"{name}:{way}" for name, way in given.items()]
    ways: dict[str, str] = {}
    for text in (part for item in as_list(() if given is None else given) for part in str(item).split(",")):
        name, _, way = (part.strip() for part in text.rpartition(":"))
        if not name or way.lower() not in SIGNS:
            raise InputError(
                f"The perturbed miRNA {text!r} needs a name and a direction: hsa-miR-124-3p:up for a mimic or "
                "overexpression, hsa-miR-124-3p:down for an inhibitor or a knock-out."
            )
        if ways.setdefault(name, way.lower()) != way.lower():
            raise InputError(f"{name!r} is given as perturbed both up and down. Keep one.")
    return tuple(ways.items())
