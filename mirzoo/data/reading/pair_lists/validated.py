"""Lists of validated targets."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from mirzoo.data.names import GeneIndex, MirnaIndex, References
from mirzoo.data.names.species import species_of_genes
from mirzoo.data.reading.pair_lists.listing import Listing
from mirzoo.data.reading.pair_lists.matching import Matcher
from mirzoo.data.reading.pair_lists.predictions import read_rows
from mirzoo.data.tables import Source


def read_validated(source: Source, *, species: str | int | None = None) -> pd.DataFrame:
    """Read `mirna, gene, strong`, one row a pair. Rows that are evidence against a pair are left out and counted.

    Strong evidence is `strong` or `Functional MTI` in a column named `evidence` or `Support Type`; without one, a
    reporter assay, western blot or qPCR. `species` is as for `read_predictions`.
    """
    listing, rows = read_rows(lambda: Listing(source, "validated"), species)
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
    listing = Listing(source, "validated")
    matched = Matcher(listing, gene_index, mirna_index).run()
    pairs = pd.DataFrame(
        {
            "mirna": pd.array(mirna_index.names, dtype="str").take(matched.rows["mirna"].to_numpy(int)),
            "gene": pd.array(gene_index.names, dtype="str").take(matched.rows["gene"].to_numpy(int)),
            "strong": matched.rows["high"] > 0,
        }
    )
    pairs.attrs = {"notes": listing.notes, "comparison": matched.comparison}
    return pairs
