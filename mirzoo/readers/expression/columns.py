"""Which columns of an expression table are names, annotation and samples."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.kinds import SUMMARY, feature_evidence
from mirzoo.io.tables.cells import Table, header_key, is_number

NAME_HEADER = re.compile(
    r"(gene|mirna|microrna|mir|mrna|name|symbol|feature|sample|probe|probeset|entrez|ensembl|accession|id|ref)s?$"
)
PROBE_CLASS = ("codeclass", "classname")  # NanoString
_ANNOTATION = re.compile(
    r"(gene|transcript)?(chr|chrom|chromosome|start|end|stop|strand|width)(pos|position|bp)?|seqnames"
    r"|(eff|effective|gene|transcript|exon)?length|gc(content|percent)|reference|description|percentagegenegccontent|n?exons"
    r"|(entrez|ncbi|hgnc|gene|tax|probe|probeset)(gene)?(id|ids)?|unnamed\d+|rownumber|index|readcount|crossmapped"
    r"|(avg|min|max)count|cv|sd|samplesabovethreshold|(sequence|unique)?peptides|molweightkda"
    r"|log2?f(old)?c(hange)?|foldchange|lfcse|stat|.*pval(ue)?\d*|padj|fdr|qvalue|aveexpr|logcpm|variance"
    r"|chromosome(scaffold)?name|ncbigene.*id|transcriptcount|copies|tffamily|total(reads|counts?)|stddevofcounts"
    r"|classcode|nearestrefid|tssid|fpkmconf(lo|hi)|scaledestimate|.*(beadstd(err|ev)|nbeads|narrays|arraystdev)"
    r"|iso(5p|3p|add|add3p|snp)(nt)?|uniquereads|readcountmultmapadj|rpm(lib|total)|main"  # of small-RNA programs
)
_POSITION = r"[^:\s]+:\d+-\d+.*"
_ROW_NUMBER = ("x", "no", "nr", "row")  # read.csv calls an earlier file's row numbers X
_GROUP_MEAN = re.compile(r"(?<![a-z])(mean|average|avg|median)(?![a-z]|_signal)", re.I)
# What programs report for each sample, most wanted first: raw counts can be scaled and filtered.
_OF_ONE_SAMPLE = ("unstranded", "numreads", "estcounts", "expectedcount")
_SURELY_COUNTS = ("umis", "readcount", "rawcount", "rawcounts", *_OF_ONE_SAMPLE)
_COUNTS = (*_SURELY_COUNTS, "count", "counts", "readcounts", "reads", "raw")
_PER_MILLION = ("tpm", "tpmunstranded", "fpkm", "rpkm", "cpm", "rpm", "readspermillionmirnamapped")
_LINEAR = ("normalizedcount", *_PER_MILLION, "norm", "lfqintensity", "intensity", "ibaq", "avgsignal", "signal")
_MEASURES = (*_COUNTS, *_LINEAR, "ct", "cq", "crt", "value", "expression")
_WORD = (
    r"(?:read|raw|expected|normalized)?[ _.]?counts?|umis|(?:lfq )?intensity|ibaq|reads_per_million_mirna_mapped"
    r"|avg_signal|(?:tpm_|fpkm_|fpkm_uq_)?unstranded|stranded_first|stranded_second"
    r"|reads|raw|norm|tpm|[fr]pkm|[cr]pm"
)
_SAMPLE_AND_MEASURE = re.compile(rf"(?P<a>.+?)[ _.:(-]+(?P<after>{_WORD})\)?|(?P<before>{_WORD})[ _.:-](?P<b>.+)", re.I)


class Columns(NamedTuple):
    """`name` is None where rows have no names. `sample` is the column of sample names in a long table."""

    name: int | None
    values: list[int]
    text: list[int]
    sample: int | None
    measure: str


def find_columns(table: Table) -> Columns:
    numeric = set(table.cells.select_dtypes("number").columns)
    flags = set(table.cells.select_dtypes("bool").columns)
    numeric |= {column for column in table.header if column not in numeric | flags and table.holds_numbers(column)}
    if long := _long_layout(table, numeric):
        return long
    name = _name_column(table, numeric)
    others = [column for column in table.header if column != name]
    counters = {column for column in others[:1] if name and column < name and _counts_rows(table, column)}
    counters |= {
        column for column in others if column < (name or 0) and header_key(table.header[column]) in _ROW_NUMBER
    }
    values, measure = _sample_columns(table, [column for column in others if column in numeric - counters])
    if not values:
        first = f" ({table.header[others[0]]!r} holds {examples(table.text(others[0]))})" if others else ""
        raise InputError(f"{table.name} has no column of numbers{first}. It needs names, then one column a sample.")
    if rest := sorted(set(others) - set(values)):
        titles = examples((table.header[column] or f"column {column + 1}" for column in rest), 6)
        table.notes.append(f"{table.label}: {len(rest):,} columns are text, annotation or other measures: {titles}")
    text = [column for column in rest if _may_be_ids(header_key(table.header[column]), column in numeric)]
    return Columns(name, values, text[:50], None, measure)


def _may_be_ids(key: str, numeric: bool) -> bool:
    return re.search("entrez|id$", key) is not None if numeric else not re.fullmatch("chr.*|start|end|strand", key)


def unit_of(measure: str) -> str | None:
    return "counts" if measure in _SURELY_COUNTS else "linear" if measure in _PER_MILLION else None


def isomir_column(table: Table) -> int | None:
    """In a table with one row an isomiR, as mirtop writes, the column of mature miRNAs."""
    keys = set(map(header_key, table.header.values()))
    return table.find(["mirna"]) if "isomir" in keys or ("variant" in keys and keys & {"uid", "read"}) else None


def _name_column(table: Table, numeric: set[int]) -> int | None:
    """The first column if its header says so; else the first of distinct text; else the first if it can be names."""
    first, *rest = table.header
    corner = header_key(table.header[first])
    if not table.has_header:
        return first
    if (mature := isomir_column(table)) is not None:
        return mature
    named = [column for column in table.header if column not in numeric and _is_distinct(table, column)]
    named = [column for column in named if table.text(column).str.fullmatch(_POSITION).mean() < 0.5] or named
    named = [column for column in named if header_key(table.header[column]) not in PROBE_CLASS]
    if first in numeric and rest and _counts_rows(table, first):
        if named and not re.search("sample|entrez|gene", corner):
            return named[0]
        if not corner and NAME_HEADER.search(header_key(table.header[rest[0]])):
            return rest[0]
    if first in numeric and rest and not corner and "entrez" in header_key(table.header[rest[0]]) and not named:
        return rest[0]  # after R's row numbers, which have gaps once rows are filtered
    if NAME_HEADER.search(corner) and corner not in PROBE_CLASS:
        return first
    headed = [column for column in named if NAME_HEADER.search(header_key(table.header[column]))]
    titles = [table.header[column] for column in rest if column in numeric]
    if corner and titles and not headed and all(map(is_number, titles)):
        raise InputError(
            f"{table.name} seems to have no header: it starts with {examples(table.header.values())}. Add a line that "
            "names the samples. If those numbers are their names, head the first column 'name'."
        )
    if named:
        return headed[0] if headed and corner and named[0] != first else named[0]
    if corner and first in numeric:
        if feature_evidence(table.header.values()) > 0:
            return None
        if not _ANNOTATION.fullmatch(corner):
            raise InputError(
                f"{table.name} has no column of names: the first, {table.header[first]!r}, holds numbers. Put the "
                "names in the first column (a DataFrame's index). If the numbers are names, head the column 'name'."
            )
    return first


def _is_distinct(table: Table, column: int) -> bool:
    return table.text(column).nunique() > len(table.cells) / 2


def _counts_rows(table: Table, column: int) -> bool:
    numbers = pd.to_numeric(table.text(column), errors="coerce").to_numpy()
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _sample_columns(table: Table, numeric: list[int]) -> tuple[list[int], str]:
    """The columns of values, and the measure that they hold, if the header says."""
    keys = {column: header_key(table.header[column]) for column in numeric}
    if not table.has_header:  # HTSeq, or STAR with its unstranded count first
        return numeric[:1], ""
    if table.below:  # Firehose names each sample once a measure, and the measures in the next row
        under = {column: header_key("".join(table.below[0][column : column + 1])) for column in numeric}
        if measure := _best(set(under.values())):
            return [column for column in numeric if under[column] == measure], measure
    measure = _best(set(keys.values()))
    from_mirdeep = table.find(["precursor"]) is not None
    samples = [
        column
        for column, key in keys.items()
        if table.header[column] and not _ANNOTATION.fullmatch(key) and not SUMMARY.fullmatch(table.header[column])
    ]
    if len(means := [column for column in samples if _GROUP_MEAN.search(table.header[column])]) < len(samples) / 2:
        samples = [column for column in samples if column not in means]  # they stand beside their own samples
    if measure and not from_mirdeep:
        rest = {keys[column] for column in samples} - {*_MEASURES, "coverage", "isopct"}
        if not rest or measure in _OF_ONE_SAMPLE:  # one sample, measured in several ways
            return [column for column in numeric if keys[column] == measure], measure
    return _one_measure(table, samples, "readcount" if from_mirdeep else "")


def _one_measure(table: Table, columns: list[int], plain: str) -> tuple[list[int], str]:
    """Of `A_count, A_TPM, B_count, B_TPM`, or `A, B, A(norm), B(norm)`, the columns of the best measure."""
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for column in columns:
        if found := _SAMPLE_AND_MEASURE.fullmatch(table.header[column]):
            groups[header_key(found["after"] or found["before"])][found["a"] or found["b"]] = column
        else:
            groups[""][table.header[column]] = column
    full = {measure: set(group) for measure, group in groups.items() if len(group) == max(map(len, groups.values()))}
    if len(full) < 2 or len({frozenset(samples) for samples in full.values()}) > 1:
        return columns, plain
    measure = _best(set(full) & set(_COUNTS)) or ("" if "" in full else _best(set(full)) or min(full))
    return list(groups[measure].values()), measure or plain


def _best(measures: set[str]) -> str:
    return next((measure for measure in _MEASURES if measure in measures), "")


def _long_layout(table: Table, numeric: set[int]) -> Columns | None:
    """One row a feature and sample, as qPCR machines and tidy data have it."""
    if len(table.header) > 60 or not table.has_header:
        return None
    keys = {header_key(title): column for column, title in reversed(table.header.items())}
    sample = next((keys[key] for key in ("samplename", "sample", "sampleid") if key in keys), None)
    names = [
        column
        for key, column in reversed(keys.items())
        if column != sample and (key in ("target", "detector", "assay") or NAME_HEADER.search(key))
    ]
    if sample is None or not names or _is_distinct(table, sample):
        return None
    measure = _best({key for key, column in keys.items() if column in numeric})
    values = [keys[measure]] if measure else sorted(numeric - {sample, *names})
    return Columns(names[0], values, [], sample, measure) if len(values) == 1 else None
