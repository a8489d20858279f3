"""A fit's tables and verdict, worked out once for all parts of the page."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import pandas as pd
import xarray as xr

from mirzoo.diagnostics.findings.verdict import Verdict, diagnose
from mirzoo.diagnostics.tables.calls import called
from mirzoo.diagnostics.tables.edges import edges
from mirzoo.diagnostics.tables.genes import genes
from mirzoo.diagnostics.tables.groups import groups
from mirzoo.diagnostics.tables.mirnas import mirnas
from mirzoo.errors import InputError


@dataclass(frozen=True, eq=False)
class Results:
    fit: xr.DataTree
    verdict: Verdict
    ranking: pd.DataFrame  # of pairs or, if the fit has none, of genes
    calls: pd.DataFrame
    mirnas: pd.DataFrame
    called_groups: pd.DataFrame

    @classmethod
    def of(cls, fit: xr.DataTree) -> Results:
        if "edges" in fit.children:
            pairs = edges(fit)
            return cls(fit, diagnose(fit), pairs, called(pairs), mirnas(fit), called(groups(fit)))
        if "genes" not in fit.children:
            raise InputError("This fit ranks neither pairs nor genes, so there is nothing to report.")
        nothing = pd.DataFrame()
        return cls(fit, diagnose(fit), genes(fit), nothing, nothing, nothing)

    @property
    def has_pairs(self) -> bool:
        return "edges" in self.fit.children

    @property
    def has_controls(self) -> bool:
        return "controls" in self.fit.children

    @property
    def has_chains(self) -> bool:
        return self.fit.attrs["engine"] not in {"mode", "method"} and "variational" not in self.fit.children

    @property
    def noun(self) -> str:
        return "pair" if self.has_pairs else "gene"

    @property
    def data(self) -> xr.Dataset:
        return self.fit["constant_data"].to_dataset() if "constant_data" in self.fit.children else xr.Dataset()

    def recorded(self, name: str, otherwise: Any) -> Any:
        """An attribute that is stored as JSON, which older fits may lack."""
        return json.loads(self.fit.attrs[name]) if name in self.fit.attrs else otherwise


def fingerprint(fit: xr.DataTree) -> int:
    """A number by which files made from a fit can be matched with it."""
    scores = [fit[group]["score"].to_numpy().tobytes() for group in ("edges", "genes") if group in fit.children]
    return crc32(b"".join([*scores, *(name.encode() for name in sorted(fit.children))]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
