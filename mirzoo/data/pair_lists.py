"""Reading lists of miRNA-gene pairs: predictions with their scores, and validated targets."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from mirzoo.data.names import commonest_spellings
from mirzoo.data.tables import MISSING, Source, Table, header_key, read_table
from mirzoo.errors import InputError, examples

# Headers, best first, in lower case and without punctuation.
_MIRNA = ("mirna", "mirnaname", "microrna", "mir", "mirnas", "maturemirna", "maturemirnaid", "mirnaid", "mirbaseid")
_GENE = (
    *("genesymbol", "targetsymbol", "targetgene", "gene", "target", "symbol", "genename", "mrna", "genes", "targets"),
    *("geneid", "targetid"),
)
_SOURCE = ("source", "database", "tool", "algorithm", "predictor")
_EVIDENCE = ("supporttype", "evidence", "positivenegative", "result", "validated", "functional", "label")

_NOT_A_SCORE = re.compile(
    r"(?<![a-z])(id|ids|start|end|pos|position|chr|strand|length|year|row|index|x)(?![a-z])"
    r"|(gene|tax|taxon|transcript|mirna)id|entrez|pmid|pubmed|species|chromosome|unnamed|publication|^$",
    re.I,
)
_MOST_SCORE_COLUMNS = 8
_STRONG = ("strong", "functionalmti")
_AGAINST = re.compile(r"nonfunctional.*|not.*|negative|false|no|0")


def read_predictions(source: Source, *, name: str | None = None, columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read `mirna, gene, source, score`, with names and scores as written. `attrs["notes"]` says what was set aside.

    The table has either `source` and `score` columns, or one column a score, or no score. `columns` picks among the
    score columns, where the table has any of them. A lone score is called `name`, by default its column's header or,
    if that is just `score`, the file's name.
    """
    table, pairs, used = _read_pairs(source, "predictions")
    stem = "predictions" if isinstance(source, pd.DataFrame) else re.sub(r"(\.\w+)?(\.gz)?$", "", Path(source).name)
    source_column = table.find(_SOURCE)
    scores = _score_columns(table, [*used, source_column], columns, long=source_column is not None)
    titles = [table.header[column] for column in scores]
    if source_column is not None:
        rows = pairs.assign(source=_sources(table, source_column), score=table.numbers(scores[0]) if scores else np.nan)
        described = {source: f"{source} {' '.join(titles)}" for source in rows["source"].unique()}
    elif len(scores) > 1:
        values = pd.DataFrame({title: table.numbers(column) for title, column in zip(titles, scores, strict=True)})
        parts = [pairs.assign(source=title, score=values[title]).dropna() for title in titles]
        unscored = pairs[values.isna().all(axis=1)].assign(source=titles[0], score=np.nan)
        rows = pd.concat([*parts, unscored]).sort_index(kind="stable")
        described = dict(zip(titles, titles, strict=True))
    else:
        generic = not titles or header_key(titles[0]) in ("score", "scores", "value")
        name = name or (stem if generic else titles[0])
        rows = pairs.assign(source=name, score=table.numbers(scores[0]) if scores else np.nan)
        described = {name: " ".join([name, *titles])}
    if ignored := [title for column, title in table.header.items() if column not in [*used, source_column, *scores]]:
        table.notes.append(f"{table.label}: {len(ignored)} columns are not used as scores: {examples(ignored, 6)}")
    rows = rows.drop(index=_evidence_against(table, ["supporttype"])[1]).reset_index(drop=True)
    rows.attrs = {"notes": table.notes, "described": described, "titles": titles, "stem": stem}
    rows.attrs["long"] = source_column is not None
    return rows


def read_validated(source: Source) -> pd.DataFrame:
    """Read `mirna, gene, strong`, one row a pair. Rows that are evidence against a pair are left out and counted.

    Strong evidence is `strong` or `Functional MTI` in a column named `evidence` or `Support Type`.
    """
    table, pairs, _ = _read_pairs(source, "validated")
    evidence, against = _evidence_against(table, _EVIDENCE)
    pairs["strong"] = evidence.isin([word for word in evidence.unique() if header_key(word) in _STRONG])
    pairs = pairs.drop(index=against).groupby(["mirna", "gene"], as_index=False, sort=False)["strong"].any()
    pairs.attrs["notes"] = table.notes
    return pairs


def _read_pairs(source: Source, role: str) -> tuple[Table, pd.DataFrame, list[int]]:
    def is_header(cells: list[str]) -> bool:
        keys = set(map(header_key, cells))
        return not keys.isdisjoint(_MIRNA) and not keys.isdisjoint(_GENE)

    table = read_table(source, role, is_header=is_header)
    mirna, gene = table.find(_MIRNA), table.find(_GENE)
    if mirna is None or gene is None:
        raise InputError(
            f"{table.name} has no {'miRNA' if mirna is None else 'gene'} column; its header is "
            f"{examples(table.header.values(), 8)}. It needs one row a pair, under the headings 'mirna' and 'gene'."
        )
    pairs = pd.DataFrame({"mirna": table.text(mirna), "gene": table.text(gene)})
    if len(unnamed := pairs.index[(pairs == "").any(axis=1)]):
        places = examples(f"{table.row_word} {row}" for row in unnamed)
        table.notes.append(f"{table.label}: left out {len(unnamed):,} rows that lack a miRNA or a gene: {places}")
        table.cells, pairs = table.cells.drop(unnamed), pairs.drop(unnamed)
    if pairs.empty:
        raise InputError(f"{table.name} has no row that names both a miRNA and a gene. Check that it is complete.")
    species = table.find(["speciesid", "genetaxid", "species"])
    if species is not None and table.text(species).groupby(pairs["mirna"]).nunique().max() > 1:
        raise InputError(
            f"{table.name} lists the same miRNA for several species ({examples(table.text(species).unique())} in "
            f"column {table.header[species]!r}). Keep the rows of your species."
        )
    return table, pairs, [mirna, gene]


def _score_columns(table: Table, used: list[int | None], wanted: Iterable[str], long: bool) -> list[int]:
    keys = [header_key(title) for title in ([wanted] if isinstance(wanted, str) else wanted)]
    chosen = [column for key in dict.fromkeys(keys) if (column := table.find([key])) is not None]
    if not chosen and long and (column := table.find(["score"])) is not None:
        return [column]
    scores = chosen or [
        column
        for column, title in table.header.items()
        if column not in used
        and not _NOT_A_SCORE.search(title)
        and (header_key(title) == "score" or (table.holds_numbers(column) and (table.text(column) != "").any()))
    ]
    for column in scores:
        table.find([header_key(table.header[column])])  # refuses a repeated header
    if len(scores) > (1 if long else len(chosen) or _MOST_SCORE_COLUMNS):
        raise InputError(
            f"{table.name} has {len(scores)} columns of numbers: {examples((table.header[c] for c in scores), 50)}. "
            f"Name {'the score' if long else 'those that are scores'} with `score_columns=` (--score-column)."
        )
    return scores


def _sources(table: Table, column: int) -> pd.Series:
    """The source of each row, in the spelling that it has most often."""
    names = table.text(column)
    if len(unnamed := names.index[names.str.lower().isin(MISSING)]):
        raise InputError(f"{table.place(unnamed[0], column)}: no source is named. Name it, or remove the row.")
    return names.map(commonest_spellings(names))


def _evidence_against(table: Table, headers: Iterable[str]) -> tuple[pd.Series, pd.Index]:
    """The first of these columns of evidence, and the rows that any of them reports as a negative result."""
    columns = [table.text(column) for key in headers if (column := table.find([key])) is not None]
    against = pd.Series(False, table.cells.index)
    for words in columns:
        against |= words.map({word: bool(_AGAINST.fullmatch(header_key(word))) for word in words.unique()})
    if against.any():
        table.notes.append(f"{table.label}: left out {against.sum():,} rows that are evidence against their pair")
    return columns[0] if columns else pd.Series("", table.cells.index), against.index[against]
