"""Lists of validated targets."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from mirzoo.io.names.genes import GeneIndex
from mirzoo.io.names.kinds import species_of_genes
from mirzoo.io.names.mirnas import MirnaIndex
from mirzoo.io.names.references import References
from mirzoo.io.tables.cells import MISSING, Table, header_key
from mirzoo.io.tables.opening import Source
from mirzoo.readers.pairs.columns import Chosen
from mirzoo.readers.pairs.listing import AGAINST, RESULT, Listing, says
from mirzoo.readers.pairs.matching import Matcher, names_at
from mirzoo.readers.pairs.predictions import read_rows

_NOT_VALIDATED = rf"{AGAINST}|not(?!ch).*|false|no|0|predicted"
_METHOD = ("experiments", "experimentalmethod", "experiment", "method")
_STRONG_METHOD = r".*(reporter|luciferase|western|q(rt)?pcr).*"


class _ValidatedListing(Listing):
    """Its one score is 1 for strong evidence, and otherwise 0."""

    role = "validated"
    result_headers = (*RESULT, "validated", "functional", "label", "type")
    why_left_out = "are evidence against their pair, or none"

    def __init__(self, source: Source) -> None:
        super().__init__(source, Chosen())
        self.method_column = self.table.find(_METHOD)

    def scores(self, part: Table) -> pd.DataFrame:
        return pd.DataFrame({"source": "strong", "score": self._is_strong(part).astype(float)})

    def score_columns(self) -> list[int | None]:
        return [self.method_column]

    def is_against(self, part: Table, column: int) -> pd.Series:
        against = says(part, column, _NOT_VALIDATED)
        if header_key(part.header[column]) == "validated":  # miRWalk leaves it empty for a mere prediction
            against |= part.text(column).str.lower().isin(MISSING)
        return against

    def _is_strong(self, part: Table) -> pd.Series:
        """As the list grades it; or else as miRTarBase would, by the method."""
        by_method = pd.Series(False, part.cells.index)
        if self.method_column is not None:
            by_method = says(part, self.method_column, _STRONG_METHOD)
        for column in self.result_columns:
            if header_key(part.header[column]) in ("supporttype", "evidence"):
                of_tarbase = says(part, column, "positive|negative")  # rows that are against their pair are gone
                return says(part, column, "strong|functionalmti") | (of_tarbase & by_method)
        return by_method


def read_validated(source: Source, *, species: str | int | None = None) -> pd.DataFrame:
    """Read `mirna, gene, strong`, one row a pair. Rows that are evidence against a pair are left out and counted.

    Strong evidence is `strong` or `Functional MTI` in a column named `evidence` or `Support Type`; without one, a
    reporter assay, western blot or qPCR. `species` is as for `read_predictions`.
    """
    listing, rows = read_rows(lambda: _ValidatedListing(source), species)
    pairs = rows.assign(strong=rows["score"] > 0).groupby(["mirna", "gene"], as_index=False, sort=False)["strong"].any()
    pairs.attrs["notes"] = listing.notes
    return pairs


def match_validated(
    source: Source, genes: Iterable[str], mirnas: Iterable[str], references: References | None = None
) -> pd.DataFrame:
    """As `read_validated`, for these features only and in their spelling.

    `attrs["comparison"]` shows both sides' names, for a message if too little matches.
    """
    gene_index = GeneIndex(genes, references=references)
    mirna_index = MirnaIndex(mirnas, None, references, species_of_genes(gene_index.names))
    listing = _ValidatedListing(source)
    matched = Matcher(listing, gene_index, mirna_index).run()
    pairs = pd.DataFrame(
        {
            "mirna": names_at(matched.rows["mirna"], mirna_index.names),
            "gene": names_at(matched.rows["gene"], gene_index.names),
            "strong": matched.rows["high"] > 0,
        }
    )
    pairs.attrs = {"notes": listing.notes, "comparison": matched.comparison}
    return pairs
