"""Finding the same sample under the names that two tables give it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product, takewhile

from mirzoo.io.names.spelling import feature_key

_BARCODE = re.compile(r"(tcga\.\w\w\.\w{4})(?:\.(\d\d)([a-z])?(\..*)?)?")
_MOST_ADDED = 10  # words, at either end of a name
_PRIMARY_TUMOUR = ("01", "03", "09")
_ASSAY = r"mi?rna|mir|s?m?rna|smallrna|(m|mi|small)?rna\.?seq|protein"
# What programs add to a sample's name: lanes, steps, file types and units.
_ADDED = re.compile(
    rf"^(({_ASSAY}|lfq\.intensity|intensity|(read\.|raw\.)?counts?|unstranded|tpm|fpkm)\.)+"
    rf"|(\.?aligned\..*|\.s\d+(\.\w+)?\.(l00\d|r[12]\.001).*|\.({_ASSAY}|l00\d|mature|hairpin|sorted|sort|trimmed"
    r"|dedup|markdup|aligned|bam|sam|cram|fastq|fq|gz|cel|rcc|txt|raw|(read\.?|raw\.?)?counts?|umis|tpm|[fr]pkm|[rc]pm|avg\.signal))+$"
)


@lru_cache(2**16)
def _sample_key(name: str) -> str:
    """Samples match whatever their letter case, and after R's `make.names` has changed their punctuation."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[^\w+]|_", ".", re.sub(r"\s+", " ", feature_key(name))))


def match_samples(names: Iterable[str], known: Iterable[str], *, by_patient: bool = False) -> dict[str, str]:
    """Map names to known names, exact matches included. Two samples never become one.

    With `by_patient`, the known names describe the samples, and all TCGA samples of a patient may share one.
    """
    names, known = list(names), list(known)
    matched: dict[str, str] = {}
    for key in (str, _sample_key, _bare_key):
        theirs, ours = _grouped(names, key), _grouped(known, key)
        _join(matched, ((one[0], ours[at][0]) for at, one in theirs.items() if len(one) == len(ours.get(at, ())) == 1))
    theirs, ours = _grouped(names, _tcga_sample), _grouped(known, _tcga_sample)
    if by_patient:
        for sample, aliquots in theirs.items():
            if rows := ours.get(sample) or ours.get(sample[:12]):
                matched = dict.fromkeys(aliquots, _best_aliquot(rows)) | matched
        return matched
    samples = [(aliquots, ours[sample]) for sample, aliquots in theirs.items() if sample in ours]
    for kind in _PRIMARY_TUMOUR:  # a table that names only patients holds their tumours
        samples += [(one, ours[f"{patient}.{kind}"]) for patient, one in theirs.items() if f"{patient}.{kind}" in ours]
        samples += [
            (theirs[f"{patient}.{kind}"], one) for patient, one in ours.items() if f"{patient}.{kind}" in theirs
        ]
    _join(
        matched,
        ((_best_aliquot(one), _best_aliquot(other)) for one, other in samples if matched.keys().isdisjoint(one)),
    )
    return matched


def match_without_additions(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For names that `match_samples` cannot pair: drop words that all the names of one table start or end with.

    Only one table's names are cut, so `P1_tumour` never matches `P1_normal`, and never down to a bare number.
    """
    theirs, ours = _cut_names(names), _cut_names(known)
    ways = [(cut, ours[0]) for cut in theirs] + [(theirs[0], cut) for cut in ours]
    return max(({one[key]: other[key] for key in one if key in other} for one, other in ways), key=len)


def _cut_names(names: Iterable[str]) -> list[dict[str, str]]:
    """From key to name, for each way to drop words that all names share. The first drops none."""
    words = {name: list(filter(None, _bare_key(name).split("."))) for name in names if name}
    start, end = (_count_shared_words([each[::step] for each in words.values()]) for step in (1, -1))
    cuts = []
    for first, last in product(range(min(start, _MOST_ADDED) + 1), range(min(end, _MOST_ADDED) + 1)):
        keys = {name: ".".join(each[first : len(each) - last]) for name, each in words.items()}
        groups = _grouped(list(keys), keys.__getitem__)
        cuts.append({key: one[0] for key, one in groups.items() if len(one) == 1 and not key.isdigit()})
    return cuts


def _count_shared_words(names: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def is_barcode(name: str) -> bool:
    return bool(_tcga_sample(name))


@lru_cache(2**16)
def _bare_key(name: str) -> str:
    """A name without what programs have added to it, and a number without the zeros that a spreadsheet drops."""
    if re.search(r"\.(bam|sam|cram)$", name, re.I):
        *folders, name = re.split(r"[/\\]", name)
        if folders and re.match(r"accepted_hits|aligned\.|sorted\.", name, re.I):
            name = folders[-1]
    return re.sub(r"^0+(?=\d+$)", "", _ADDED.sub("", _sample_key(name)))


def _tcga_sample(name: str) -> str:
    """A barcode's patient and sample type, so that a tumour is never taken for a normal; empty for other names."""
    found = _BARCODE.fullmatch(_bare_key(name))
    return ".".join(filter(None, found.group(1, 2))) if found else ""


def _best_aliquot(barcodes: list[str]) -> str:
    """The first vial, since later ones are often fixed tissue, and of that the latest plate."""
    latest_first = sorted(barcodes, key=lambda barcode: (_bare_key(barcode)[21:], barcode), reverse=True)
    return min(latest_first, key=lambda barcode: _bare_key(barcode)[15:16])


def _grouped(names: list[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    groups.pop("", None)
    return dict(groups)


def _join(matched: dict[str, str], pairs: Iterable[tuple[str, str]]) -> None:
    taken = set(matched.values())
    for name, partner in pairs:
        if name not in matched and partner not in taken:
            matched[name] = partner
            taken.add(partner)
