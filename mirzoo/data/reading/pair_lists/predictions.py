"""`read_predictions`: a list of pairs on its own, with names and scores as written."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from mirzoo.data.names import as_list
from mirzoo.data.names.species import HUMAN, Species, species_named, species_of_genes
from mirzoo.data.reading.pair_lists.directions import UnknownDirectionError
from mirzoo.data.reading.pair_lists.listing import Listing, SeveralSpeciesError
from mirzoo.data.reading.pair_lists.scored import ScoredListing
from mirzoo.data.tables import Source
from mirzoo.data.validation import PAIR_AND_SOURCE
from mirzoo.errors import InputError


def read_predictions(
    source: Source, *, name: str | None = None, columns: Iterable[str] = (), species: str | int | None = None
) -> pd.DataFrame:
    """Read `mirna, gene, source, score`, with names and scores as written. `attrs["notes"]` says what was set aside.

    A pair with several sites has its strongest score; where it is not known which way is stronger, it keeps all its
    rows. The whole list is held in memory, whereas `read_study` keeps only the study's pairs.

    Parameters
    ----------
    name
        What to call a lone score; by default its column's header or, if that is just `score`, the file's name.
    columns
        The columns that hold scores, where the table has any of them.
    species
        Whose rows to keep. If a species column names several, the default is that of the gene ids, or else human.
    """
    wanted = as_list(columns)
    listing, rows = read_rows(lambda: ScoredListing(source, name, wanted), species)
    strength = pd.Series(np.nan, rows.index)
    reducible = pd.Series(False, rows.index)
    for label, scores in rows.groupby("source", sort=False)["score"]:
        try:
            direction = listing.direction(label, scores)
        except UnknownDirectionError:
            continue
        strength[scores.index], reducible[scores.index] = scores if direction == "higher" else -scores, True
    strongest_first = strength.sort_values(ascending=False, kind="stable").index
    weaker = rows.loc[strongest_first].duplicated(PAIR_AND_SOURCE).sort_index() & reducible
    if weaker.any():
        listing.notes.append(
            f"{listing.table.label}: {len(rows):,} rows became {(~weaker).sum():,}; each pair has its strongest score"
        )
    rows = rows[~weaker].reset_index(drop=True)
    rows.attrs["notes"] = listing.notes
    return rows


def read_rows[L: Listing](open_listing: Callable[[], L], species: str | int | None) -> tuple[L, pd.DataFrame]:
    """Every row of one species, under the list's best columns of names."""
    listing = open_listing()
    try:
        return listing, _rows(listing, None if species is None else species_named(str(species)))
    except SeveralSpeciesError:
        listing = open_listing()
        of_genes = (species_of_genes(listing.table.text(column)) for column in listing.genes)
        default = next(filter(None, of_genes), HUMAN)
        listing.notes.append(
            f"{listing.table.label}: has several species; {default.name} is taken unless `species=` is given"
        )
        return listing, _rows(listing, default)


def _rows(listing: Listing, species: Species | None) -> pd.DataFrame:
    mirna = listing.mirnas[0] if listing.mirnas else None
    parts = [
        listing.names(part, mirna, listing.genes[0]).join(listing.scores(part), how="inner").sort_index(kind="stable")
        for part in listing.parts(species)
    ]
    rows = pd.concat(parts, ignore_index=True)
    if rows.empty and not any("against" in note for note in listing.notes):
        raise InputError(
            f"{listing.table.name} has no row that names both a miRNA and a gene. Check that it is complete."
        )
    if rows["gene"].str.contains(";").any():  # PITA joins the genes that share a 3' UTR
        rows = rows.assign(gene=rows["gene"].str.strip("; ").str.split(r"\s*;\s*", regex=True)).explode(
            "gene", ignore_index=True
        )
    return rows.astype(dict.fromkeys(PAIR_AND_SOURCE, "str"))
