"""A fit's tables and verdict, each worked out once, when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import xarray as xr

from mirzoo.diagnostics.findings.verdict import Verdict, diagnose
from mirzoo.diagnostics.tables.calls import called
from mirzoo.diagnostics.tables.contents import group_of, require_fit
from mirzoo.diagnostics.tables.groups import groups
from mirzoo.diagnostics.tables.mirnas import mirna_table
from mirzoo.diagnostics.tables.ranking import ranking_of


@dataclass(frozen=True, eq=False)
class Results:
    fit: xr.DataTree

    def __post_init__(self) -> None:
        require_fit(self.fit)

    @cached_property
    def verdict(self) -> Verdict:
        return diagnose(self.fit)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Of pairs or, if the fit has none, of genes."""
        return ranking_of(self.fit)

    @cached_property
    def calls(self) -> pd.DataFrame:
        return called(self.ranking)

    @cached_property
    def mirnas(self) -> pd.DataFrame:
        return mirna_table(self.fit, self.ranking)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return groups(self.fit)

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
        return group_of(self.fit)
