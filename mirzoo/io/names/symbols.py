"""Finding the symbols of genes that a study names by other ids."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from mirzoo.io.names.genes import ACCESSION_AND_SYMBOL, GeneIndex, gene_keys
from mirzoo.io.names.kinds import feature_evidence, kind_of_gene_names
from mirzoo.io.names.spelling import blank_if_missing
from mirzoo.io.tables.cells import header_key

# Best first. Old and alias symbols have headings of their own, which do not match.
_HEADINGS = (
    r"(gene|hgnc|hugo|mgi|approved|official|officialgene|target|targetgene)?symbols?",
    r"(external)?gene(short)?names?|(orthologof)?targetgene",
    r"gene|name",
)


def symbol_column[K](columns: Mapping[K, tuple[str, pd.Series]]) -> K | None:
    """Which of these columns, each a title and its text, holds gene symbols: by its title, or else by its content."""
    words = {key: text[~text.isin(["", "NA", "-"])].iloc[:5000] for key, (_, text) in columns.items()}
    possible = [
        key
        for key, text in words.items()
        if len(text) and text.str.contains(" ").mean() < 0.5 and kind_of_gene_names(text) == "symbols"
    ]
    headed = (key for heading in _HEADINGS for key in possible if re.fullmatch(heading, header_key(columns[key][0])))
    return next(headed, next((key for key in possible if feature_evidence(words[key]) == 1), None))


def find_symbols(genes: GeneIndex, others: Iterable[pd.Series]) -> pd.Series | None:
    """The symbol of each gene that has one; None if no input gives any, or the genes are named by symbols already.

    The genes' own table is trusted first, then the gene map, then `others`, which are indexed by the genes' positions.
    """
    in_names = pd.Series([found[2] if (found := ACCESSION_AND_SYMBOL.fullmatch(name)) else "" for name in genes.names])
    sources = [_symbols_in(genes.other_ids), in_names]
    if (table := genes.references.gene_table) is not None and len(mapped := _symbols_in(table)):
        rows = [(gene, symbol) for found, symbol in zip(genes.in_map_rows, mapped, strict=True) for gene in found]
        sources.append(pd.Series(dict(reversed(rows)), dtype="str"))
    symbols = blank_if_missing(pd.concat([*sources, *others]).astype("str").fillna(""))
    symbols = symbols[symbols.str.strip("-?. ") != ""]
    symbols = symbols[~symbols.index.duplicated()].sort_index()
    names = [genes.names[position] for position in symbols.index]
    if 2 * sum(gene_keys(name) == gene_keys(symbol) for name, symbol in zip(names, symbols, strict=True)) >= len(names):
        return None
    return symbols.set_axis(pd.Index(names, dtype="str", name="gene")).rename("symbol")


def _symbols_in(table: pd.DataFrame) -> pd.Series:
    columns = {place: (str(title), text) for place, (title, text) in enumerate(table.items())}
    found = symbol_column(columns)
    return pd.Series(dtype="str") if found is None else columns[found][1].reset_index(drop=True)
