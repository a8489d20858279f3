"""A fit's tables and verdict, each worked out once, when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import xarray as xr

from mirzoo.diagnostics.findings.verdict import Verdict, diagnose
from mirzoo.diagnostics.tables.calls import called, distinct
from mirzoo.diagnostics.tables.contents import group_of, require_fit
from mirzoo.diagnostics.tables.groups import group_table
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
        """One row a call. A family's is that of its best member."""
        return called(self.distinct_pairs)

    @cached_property
    def distinct_pairs(self) -> pd.DataFrame:
        """The `ranking`, with one row for each family and gene."""
        return distinct(self.ranking)

    @cached_property
    def active(self) -> pd.DataFrame:
        """One row for each active family or, if the model has no families, miRNA."""
        active = distinct(called(self.mirnas))
        if self.regulator == "family" and len(active):  # its members' candidates may differ a little
            by_family = self.distinct_pairs.groupby("family")
            active["expected_targets"] = active["family"].map(by_family["probability"].sum())
            active["called_targets"] = active["family"].map(self.calls["family"].value_counts()).fillna(0).astype(int)
        return active

    @cached_property
    def mirnas(self) -> pd.DataFrame:
        return mirna_table(self.fit, self.ranking)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return group_table(self.fit, self.ranking)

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
    def regulator(self) -> str:
        """The column that names what represses."""
        return "family" if "family" in self.ranking else "mirna"

    def regulators(self, count: int) -> str:
        """Such as "1 miRNA" or "3 miRNA families"."""
        nouns = ("miRNA family", "miRNA families") if self.regulator == "family" else ("miRNA", "miRNAs")
        return f"{count:,} {nouns[count != 1]}"

    @property
    def data(self) -> xr.Dataset:
        return group_of(self.fit)
