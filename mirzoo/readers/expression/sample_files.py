"""One table from several files, such as a folder with one for each sample."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import Table
from mirzoo.io.tables.files import file_stem
from mirzoo.io.tables.limits import check_size
from mirzoo.readers.expression.table import Expression

# The result files of known programs, most wanted first.
_OF_GENES = (
    *("star_gene_counts.tsv", "htseq.counts", "quant.genes.sf", "quant.sf", "abundance.tsv", "genes.results"),
    "ReadsPerGene.out.tab",
)
_OF_MIRNAS = ("isoforms.quantification.txt", "mirnas.quantification.txt", "mature_sense.grouped")
_NOT_DATA = re.compile(
    r"(manifest|annotations?|readme|.*sample.?sheet|samples|metadata|filelist)\b.*"
    r"|.*\.(summary|log|out|json|parcel|md5|md|pdf|html|png|bam|bai|h5|sh|r|py)",
    re.I,
)


def files_in(folder: Path, role: str, notes: list[str]) -> list[Path]:
    """The result files in a folder and those below it."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
    )
    endings = _OF_MIRNAS + _OF_GENES if role == "miRNA" else _OF_GENES + _OF_MIRNAS
    by_ending = ([path for path in files if path.name.removesuffix(".gz").endswith(ending)] for ending in endings)
    chosen = next(filter(None, by_ending), [path for path in files if not _NOT_DATA.fullmatch(path.name)])
    if not chosen:
        raise InputError(f"The folder {folder} holds no expression file. Give the folder with one file a sample.")
    if others := sorted({path.name for path in files} - {path.name for path in chosen}):
        notes.append(f"{folder.name}: read {len(chosen):,} files, and not {examples(others)}")
    return chosen


def combine(
    paths: Sequence[Path], read: Callable[[Path], Expression], sheets: Sequence[Table], notes: list[str]
) -> Expression:
    """Set the files side by side. A file of one sample is named by a sample sheet, or else after itself."""
    names = _sample_names(paths, sheets, notes)
    first = read(next(iter(names)))
    check_size(f"The table made of {len(names):,} files", len(first.values), len(names) * first.values.shape[1])
    blocks: list[pd.DataFrame] = []
    about, repeated_notes = [], Counter[str]()
    for path, name in names.items():
        one = read(path) if blocks else first
        if one.unit != first.unit:
            raise InputError(f"{path} holds another measure than {next(iter(names))}. Give files of one kind.")
        repeated_notes.update(note.removeprefix(f"{path.name}: ") for note in one.notes)
        block = one.values.set_axis([name], axis=1) if one.values.shape[1] == 1 else one.values
        same_rows = block.index.equals(first.values.index)
        if not same_rows and 4 * block.index.isin(first.values.index).sum() < min(len(block), len(first.values)):
            raise InputError(
                f"{path} has other rows ({examples(block.index)}) than {next(iter(names))} "
                f"({examples(first.values.index)}). Give files of one kind, and move the others out of the folder."
            )
        blocks.append(block.set_axis(first.values.index) if same_rows else block)
        about.append(one.about_samples)
    notes.append(f"Joined {len(names):,} files: {examples(f'{path.name} = {name}' for path, name in names.items())}")
    notes += [f"In {count:,} of those files: {note}" for note, count in repeated_notes.most_common(8)]
    if all(block.index.equals(first.values.index) for block in blocks):
        values, features = pd.concat(blocks, axis=1), first.about_features
    else:
        values, features = _aligned(blocks, first, notes)
    values = pd.DataFrame(values.to_numpy(), values.index, values.columns, copy=False)
    return Expression(values, features, pd.concat(about, ignore_index=True), notes, first.unit, first.ct_sign)


def _aligned(blocks: list[pd.DataFrame], first: Expression, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    def numbered(table: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
        return table.set_axis(pd.MultiIndex.from_arrays([names, names.to_series().groupby(level=0).cumcount()]))

    values = pd.concat([numbered(block, block.index) for block in blocks], axis=1, sort=False)
    features = numbered(first.about_features, first.values.index).reindex(values.index).reset_index(drop=True)
    absent = values.size - sum(block.size for block in blocks)
    # Files that never say 0 list only what they found.
    found_only = all(((block > 0) & (block % 1 == 0)).all(axis=None) for block in blocks)
    notes.append(f"The files list different rows; the {absent:,} absent values are {'0' if found_only else 'missing'}")
    values = values.droplevel(1).rename_axis(None)
    return values.fillna(0) if found_only else values, features


def _sample_names(paths: Sequence[Path], sheets: Sequence[Table], notes: list[str]) -> dict[Path, str]:
    if len(set(paths)) < len(paths):
        raise InputError(f"{Counter(paths).most_common(1)[0][0]} is given twice. Give each file once.")
    for sheet in sheets:
        listed = _sheet(sheet)
        named = {path: listed[key] for path in paths if (key := path.name.removesuffix(".gz")) in listed}
        if len(named) == len(paths) > len({path.name for path in paths}):
            continue
        if named:
            if unlisted := [path.name for path in paths if path not in named]:
                notes.append(f"Left out {len(unlisted):,} files that the sample sheet lacks: {examples(unlisted)}")
            kept = {name: path for path, name in reversed(named.items())}
            if spare := [f"{path.name} ({name})" for path, name in named.items() if kept[name] != path]:
                notes.append(f"Left out {len(spare):,} later files of samples that have several: {examples(spare)}")
            return {path: name for path, name in named.items() if kept[name] == path}
    for part in range(1, min(len(path.absolute().parts) for path in paths)):  # the file, or else its folder
        words = [path.absolute().parts[-part] for path in paths]
        if len(set(words)) == len(words):
            return dict(zip(paths, _without_shared_ending(words) if part == 1 else words, strict=True))
    return {path: str(path) for path in paths}


def _without_shared_ending(names: list[str]) -> list[str]:
    """`A.genes.results` and `B.genes.results` are `A` and `B`. An ending such as `_day3` stays."""
    names = [re.sub(r"^GSM\d+_(?=.+\.)", "", name) for name in names]
    endings = (names[0][start:] for start in range(len(names[0]) + 1))
    shared = next(ending for ending in endings if all(name.endswith(ending) for name in names))
    ending = re.search(
        r"(_?ReadsPerGene|\.|_(?=count|quant|abund|gene|htseq|expr|mi?rna|read|raw|rsem)).*", shared, re.I
    )
    short = [name.removesuffix(ending[0]) if ending else file_stem(name) for name in names]
    return short if all(short) and len(set(short)) == len(short) else names


def _sheet(table: Table) -> dict[str, str]:
    """From a file's name to its sample's, if the table has a column of each, as the GDC's sample sheet does."""
    file, sample = table.find(["filename", "file", "path"]), table.find(["sampleid", "sample", "samplename"])
    if file is None or sample is None:
        return {}
    rows = np.column_stack([table.text(file), table.text(sample)])
    return {Path(name).name.removesuffix(".gz"): sample.split(", ")[0] for name, sample in rows if sample}
