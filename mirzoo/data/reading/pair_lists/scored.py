"""`ScoredListing`: a list of predicted pairs, with the scores of one or more sources."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mirzoo.data.names import commonest_spellings
from mirzoo.data.reading.pair_lists import columns
from mirzoo.data.reading.pair_lists.directions import infer_direction
from mirzoo.data.reading.pair_lists.listing import Listing
from mirzoo.data.tables import MISSING, Source, Table, header_key
from mirzoo.errors import InputError, examples


class ScoredListing(Listing):
    """`sources` maps each column of scores, or None for a list without any, to its source's name.

    A long table has a `source_column` instead, and its one column of scores has no name.
    """

    role = "predictions"

    def __init__(self, source: Source, name: str | None = None, wanted: Iterable[str] = ()) -> None:
        super().__init__(source, name)
        source_column = self.table.find(columns.SOURCE)
        self.source_column = None if source_column in self.mirnas else source_column  # a network's source is the miRNA
        self.sources = self._find_scores(name, wanted)
        self._source_spelling: dict[str, str] = {}

    def scores(self, part: Table) -> pd.DataFrame:
        """`source, score` by line. A line with several scores is repeated; one with none still lists its pair."""
        values = pd.DataFrame(
            {
                name: np.nan if column is None else part.numbers(column, bounds=True)
                for column, name in self.sources.items()
            },
            part.cells.index,
        )
        if self.source_column is not None:
            return pd.DataFrame({"source": self._sources(part, self.source_column), "score": values.iloc[:, 0]})
        listed = values.notna()
        listed.iloc[:, 0] |= ~listed.any(axis=1)
        rows = [pd.DataFrame({"source": name, "score": values[name][listed[name]]}) for name in values]
        return pd.concat(rows).astype({"source": "str"})

    def score_columns(self) -> list[int | None]:
        return [self.source_column, *self.sources]

    def direction(self, source: str, scores: pd.Series, label: str | None = None) -> str:
        """Which way is stronger for one of the sources. `label` is what the user is to call it, if that differs."""
        if self.format:
            return self.format.direction
        titles = [self.table.header[column] for column in self.sources if column is not None]
        return infer_direction(label or source, source if len(titles) > 1 else " ".join([source, *titles]), scores)

    def _find_scores(self, name: str | None, wanted: Iterable[str]) -> dict[int | None, str]:
        table, long = self.table, self.source_column is not None
        chosen = table.find_all(dict.fromkeys(map(header_key, wanted)))
        known = None if long else columns.known_format(table)
        used = [*self.mirnas, *self.genes, self.source_column, self.species_column]
        if known and chosen in ([], [known[1]]):
            self.format, scores = known[0], [] if known[1] is None else [known[1]]
            use = f"the score is {table.header[scores[0]]!r}" if scores else "it has no score"
            self.notes.append(f"{table.label}: read as a file of {self.format.name}; {use}")
        else:
            scores = columns.score_columns(table, used, chosen, long)
            if ignored := [title for column, title in table.header.items() if title and column not in [*used, *scores]]:
                self.notes.append(
                    f"{table.label}: {len(ignored)} columns are not used as scores: {examples(ignored, 6)}"
                )
        if len(scores) > 1:
            return {column: table.header[column] for column in scores}
        generic = (
            not scores or not table.has_header or header_key(table.header[scores[0]]) in ("score", "scores", "value")
        )
        return {scores[0] if scores else None: name or (self.stem if generic else table.header[scores[0]])}

    def _sources(self, part: Table, column: int) -> pd.Series:
        """The source of each row, in the spelling that it has most often."""
        names = part.text(column)
        if len(unnamed := names.index[names.str.lower().isin(MISSING)]):
            raise InputError(f"{part.place(unnamed[0], column)}: no source is named. Name it, or remove the row.")
        usual = commonest_spellings(names)
        return names.map({name: self._source_spelling.setdefault(one.casefold(), one) for name, one in usual.items()})
