"""`Listing`: a list of pairs whose columns are understood, read part by part."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mirzoo.data.names import commonest_spellings
from mirzoo.data.names.mirna_keys import keys_of
from mirzoo.data.names.mirnas import SAY_SPECIES
from mirzoo.data.names.species import Species, is_host, species_named
from mirzoo.data.reading.pair_lists import columns
from mirzoo.data.reading.pair_lists.shapes import open_pairs
from mirzoo.data.tables import MISSING, Source, Table, file_stem, header_key
from mirzoo.errors import InputError, examples

_NAME_IN_TITLE = re.compile(
    r"(?:(?<![a-z])[a-z]{3}[-_])?(?:mir|let)[-_]?\d+[a-z]*(?:[-_]\d(?![\dp]))?(?:[-_][35]p)?", re.I
)
_RESULT = ("supporttype", "positivenegative", "evidence", "result")
_AGAINST = r"nonfunctional.*|negative"
_VALIDATED = ("validated", "functional", "label", "type")
_NOT_VALIDATED = rf"{_AGAINST}|not(?!ch).*|false|no|0|predicted"
_METHOD = ("experiments", "experimentalmethod", "experiment", "method")
_STRONG_METHOD = r".*(reporter|luciferase|western|q(rt)?pcr).*"


class SeveralSpeciesError(InputError):
    """A list has rows of several species, and nothing says which is wanted."""


class Listing:
    """`mirnas` and `genes` are the columns that could name each, best first; no `mirnas` means one for the file.

    `sources` maps each column of scores, or None for a list without any, to its source's name. A long table has a
    `source_column` instead, and its one column of scores has no name.
    """

    def __init__(self, source: Source, role: str, name: str | None = None, wanted: Iterable[str] = ()) -> None:
        self._source = Path(source) if isinstance(source, os.PathLike) else source
        self.table = table = open_pairs(self._source, role)
        self.notes, self.role, self.given_name = table.notes, role, name
        self.stem = role if isinstance(source, pd.DataFrame) else file_stem(source)
        self.mirnas = columns.mirna_columns(table)
        self.genes = columns.gene_columns(table, self.mirnas)
        self.only_mirna = "" if self.mirnas else self._mirna_of_file()
        if not self.genes or not (self.mirnas or self.only_mirna):
            raise InputError(
                f"{table.name} has no {'gene' if self.mirnas or self.only_mirna else 'miRNA'} column; its header is "
                f"{examples(table.header.values(), 8)}. It needs one row a pair, under the headings 'mirna' and 'gene'."
            )
        self.species_column = table.find(columns.SPECIES)
        source_column = None if role == "validated" else table.find(columns.SOURCE)
        self.source_column = None if source_column in self.mirnas else source_column  # a network's source is the miRNA
        results = _RESULT + (_VALIDATED if role == "validated" else ())
        self.result_columns = [column for key in results if (column := table.find([key])) is not None]
        self.method_column = table.find(_METHOD) if role == "validated" else None
        self.format: columns.Format | None = None
        self.sources = {None: "strong"} if role == "validated" else self._find_scores(name, wanted)
        self._dropped: Counter[str] = Counter()
        self._unnamed: list[str] = []
        self._species_seen: set[Species] = set()
        self._source_spelling: dict[str, str] = {}

    def is_family(self, column: int) -> bool:
        return header_key(self.table.header[column]) in columns.FAMILY

    def distinct_names(self, whole: bool) -> dict[int, list[str]]:
        """What each column of miRNAs or genes holds: in the first part, or in a further pass over the whole file."""
        names: dict[int, set[str]] = {column: set() for column in [*self.mirnas, *self.genes]}
        for part in open_pairs(self._source, self.role).parts(names) if whole else [self.table]:
            for column, found in names.items():
                found.update(part.text(column).unique().tolist())
        return {column: sorted(found) for column, found in names.items()}

    def parts(self, species: Species | None) -> Iterator[Table]:
        """The rows that are of this species and no evidence against their pair."""
        others = [self.species_column, self.source_column, self.method_column, *self.sources, *self.result_columns]
        kept = 0
        for part in self.table.parts([*self.mirnas, *self.genes, *(column for column in others if column is not None)]):
            for reason, rows in [
                (f"are not of the species {species.name if species else ''}", self._of_other_species(part, species)),
                (f"are evidence against their pair{', or none' * (self.role == 'validated')}", self._against(part)),
            ]:
                if len(lines := part.cells.index.intersection(rows)):
                    self._dropped[reason] += len(lines)
                    part.cells = part.cells.drop(lines)
            kept += len(part.cells)
            yield part
        if species and self._species_seen and not kept and species not in self._species_seen:
            raise InputError(
                f"{self.table.name} has no rows for the species {species.name}, only for "
                f"{self._seen()}. Give that species' file. {SAY_SPECIES}"
            )
        for reason, count in self._dropped.items():
            places = f": {examples(self._unnamed)}" if reason.startswith("lack") else ""
            self.notes.append(f"{self.table.label}: left out {count:,} rows that {reason}{places}")

    def names(self, part: Table, mirna: int | None, gene: int) -> pd.DataFrame:
        """`mirna, gene` by line. Rows that lack either are taken out of `part`."""
        mirnas = self.only_mirna if mirna is None else part.text(mirna).str.lstrip(">")
        pairs = pd.DataFrame({"mirna": mirnas, "gene": part.text(gene)}, dtype="str")
        if len(lines := pairs.index[(pairs == "").any(axis=1)]):
            self._dropped["lack a miRNA or a gene"] += len(lines)
            self._unnamed += [f"{part.row_word} {line}" for line in lines[: 4 - len(self._unnamed)]]
            part.cells, pairs = part.cells.drop(lines), pairs.drop(lines)
        return pairs

    def scores(self, part: Table) -> pd.DataFrame:
        """`source, score` by line. A line with several scores is repeated; one with none still lists its pair."""
        if self.role == "validated":
            return pd.DataFrame({"source": "strong", "score": self._is_strong(part).astype(float)})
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

    def describe(self, source: str) -> str:
        """The words that may show which way a source's scores run."""
        titles = [self.table.header[column] for column in self.sources if column is not None]
        return source if len(titles) > 1 else " ".join([source, *titles])

    def _find_scores(self, name: str | None, wanted: Iterable[str]) -> dict[int | None, str]:
        table, long = self.table, self.source_column is not None
        chosen = columns.chosen_columns(table, wanted)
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

    def _mirna_of_file(self) -> str:
        """A table of one miRNA's targets may name it only in its title or its file name."""
        for words in [self.given_name or "", *(" ".join(row) for row in self.table.above), self.stem]:
            if len(found := set(_NAME_IN_TITLE.findall(words))) == 1:
                name = found.pop().replace("_", "-")
                self.notes.append(f"{self.table.label}: has no miRNA column, so is taken to be about {name!r}")
                return name
        return ""

    def _of_other_species(self, part: Table, species: Species | None) -> pd.Index:
        other = pd.Series(False, part.cells.index)
        if self.species_column is not None:
            words = part.text(self.species_column)
            found = {word: species_named(word) for word in words.unique() if word.lower() not in MISSING}
            self._species_seen |= set(found.values())
            if species is None and len(self._species_seen) > 1:
                raise SeveralSpeciesError(f"{part.name} has rows of several species ({self._seen()}). {SAY_SPECIES}")
            other |= words.isin([word for word, one in found.items() if species and one.prefix != species.prefix])
        if species and self.mirnas:
            names = part.text(self.mirnas[0])
            prefixes = {name: keys[0].prefix for name in names.unique().tolist() if (keys := keys_of(name))}
            self._species_seen |= {species_named(prefix) for prefix in set(prefixes.values()) if is_host(prefix)}
            other |= names.isin(
                [name for name, start in prefixes.items() if is_host(start) and start != species.prefix]
            )
        return other.index[other]

    def _seen(self) -> str:
        return examples(sorted(one.name for one in self._species_seen), 6)

    def _against(self, part: Table) -> pd.Index:
        against = pd.Series(False, part.cells.index)
        for column in self.result_columns:
            against |= _says(part, column, _NOT_VALIDATED if self.role == "validated" else _AGAINST)
            if header_key(part.header[column]) == "validated":  # miRWalk leaves it empty for a mere prediction
                against |= part.text(column).str.lower().isin(MISSING)
        return against.index[against]

    def _is_strong(self, part: Table) -> pd.Series:
        """As the list grades it; or else as miRTarBase would, by the method."""
        by_method = pd.Series(False, part.cells.index)
        if self.method_column is not None:
            by_method = _says(part, self.method_column, _STRONG_METHOD)
        for column in self.result_columns:
            if header_key(part.header[column]) in ("supporttype", "evidence"):  # multiMiR's TarBase rows say positive
                return _says(part, column, "strong|functionalmti") | (_says(part, column, "positive") & by_method)
        return by_method

    def _sources(self, part: Table, column: int) -> pd.Series:
        """The source of each row, in the spelling that it has most often."""
        names = part.text(column)
        if len(unnamed := names.index[names.str.lower().isin(MISSING)]):
            raise InputError(f"{part.place(unnamed[0], column)}: no source is named. Name it, or remove the row.")
        usual = commonest_spellings(names)
        return names.map({name: self._source_spelling.setdefault(one.casefold(), one) for name, one in usual.items()})


def _says(part: Table, column: int, pattern: str) -> pd.Series:
    """Whether each cell fits the pattern, whatever its letter case and punctuation."""
    words = part.text(column)
    return words.isin([word for word in words.unique() if re.fullmatch(pattern, header_key(word))])
