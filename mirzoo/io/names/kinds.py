"""Telling from names what they are the names of, and of which species."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

SUMMARY = re.compile(r"(grand ?|mirna)?totals?|sum|(base|row|col)?(mean|sum)s?|average|median|std ?dev", re.I)
_MIRNA = re.compile(
    r">*(hp_)?[a-z]{2,5}\d{0,2}[-._](mir|let|lin|lsy|bantam)([-._\d].*)?|(mir|let)[-._]?\d.*|MI(MAT)?\d{7}.*", re.I
)
_GENE_IDS = {
    "Ensembl gene ids": r"ENS[A-Z]*G\d{6}.*",
    "Ensembl transcript ids": r"ENS[A-Z]*T\d{6}.*",
    "RefSeq ids": r"[NX][MR]_\d.*",
    "Entrez ids": r"\d+",
    "probe ids": r".*_at|ILMN_\d+|A_\d+_P\d+",
}
_ACCESSION = re.compile("|".join(pattern for kind, pattern in _GENE_IDS.items() if kind != "Entrez ids"), re.I)
# Large families, which between them make up a tenth of any list of gene symbols.
_SYMBOL = re.compile(
    r"((ZNF|ZFP|TMEM|CCDC|FAM|LINC|LOC|RNF|USP|TRIM|KRT|RAB|ADAM|ANKRD|ARHGAP|DDX|M?RP[LS]|ATP)\d+\w*|(SLC|COL)\d+A\d+"
    r"|C\d+orf\d+|ABC[A-G]\d+|CYP\d+[A-Z]\d+|NDUF\w+|PSM[A-D]\d+|EIF\d\w*|ACTB|GAPDH|TP53|PTEN|MYC|EGFR|A1BG)(\|.*)?",
    re.I,
)
_SAMPLE = re.compile(r"(TCGA|TARGET|GTEX)[-._].*|(GSM|[SED]RR)\d+.*|(sample|patient|subject|donor)[-._ ]?\d+", re.I)


def is_mirna(name: str) -> bool:
    return _MIRNA.fullmatch(name) is not None


def look_like_mirnas(names: Iterable[str]) -> bool:
    return _share(_MIRNA, _some(names)) > 0.75


def feature_evidence(names: Iterable[str]) -> int:
    """2 for miRNA names or gene accessions, 1 for what seem to be gene symbols, -1 for sample names, else 0."""
    some = _some(names)
    if _share(_ACCESSION, some) > 0.75 or _share(_MIRNA, some) > 0.75:
        return 2
    genes = sum(_SYMBOL.fullmatch(name) is not None or (is_mirna(name) and "-miR-" in name) for name in some)
    if genes >= max(3, 0.03 * len(some)):
        return 1
    return -1 if _share(_SAMPLE, some) > 0.75 else 0


def kind_of_gene_names(names: Iterable[str]) -> str:
    """What most of these names are, in words."""
    kinds = Counter(
        next((kind for kind, pattern in _GENE_IDS.items() if re.fullmatch(pattern, name, re.I)), "symbols")
        for name in _some(names)
    )
    return max(kinds, key=kinds.__getitem__, default="symbols")


def _some(names: Iterable[str]) -> list[str]:
    listed = names if isinstance(names, pd.Index) else list(names)
    return [str(name) for name in listed[:: len(listed) // 2000 + 1] if name != ""]


def _share(pattern: re.Pattern[str], names: list[str]) -> float:
    return sum(pattern.fullmatch(name) is not None for name in names) / max(len(names), 1)


class Species(NamedTuple):
    prefix: str
    taxon: str
    latin: str
    name: str
    gene_ids: str


HUMAN = Species("hsa", "9606", "homo sapiens", "human", "ENSG0")
_KNOWN = (
    HUMAN,
    Species("mmu", "10090", "mus musculus", "mouse", "ENSMUSG"),
    Species("rno", "10116", "rattus norvegicus", "rat", "ENSRNOG"),
    Species("ptr", "9598", "pan troglodytes", "chimpanzee", "ENSPTRG"),
    Species("mml", "9544", "macaca mulatta", "rhesus", "ENSMMUG"),
    Species("cfa", "9615", "canis familiaris", "dog", "ENSCAFG"),
    Species("bta", "9913", "bos taurus", "cow", "ENSBTAG"),
    Species("ssc", "9823", "sus scrofa", "pig", "ENSSSCG"),
    Species("oar", "9940", "ovis aries", "sheep", "ENSOARG"),
    Species("chi", "9925", "capra hircus", "goat", "ENSCHIG"),
    Species("eca", "9796", "equus caballus", "horse", "ENSECAG"),
    Species("mdo", "13616", "monodelphis domestica", "opossum", "ENSMODG"),
    Species("gga", "9031", "gallus gallus", "chicken", "ENSGALG"),
    Species("xtr", "8364", "xenopus tropicalis", "frog", "ENSXETG"),
    Species("dre", "7955", "danio rerio", "zebrafish", "ENSDARG"),
    Species("dme", "7227", "drosophila melanogaster", "fly", "FBgn"),
    Species("cel", "6239", "caenorhabditis elegans", "worm", "WBGene"),
    Species("ath", "3702", "arabidopsis thaliana", "arabidopsis", "AT1G"),
    Species("osa", "4530", "oryza sativa", "rice", "Os01g"),
)
_ID_PREFIXES = tuple(species.gene_ids for species in _KNOWN)
_BY_WORD = {word: species for species in _KNOWN for word in species[:4]}


def species_named(word: str) -> Species:
    """The species with this prefix, taxon number or name. One that is not known here goes by that word alone."""
    word = re.sub(r"[\s_]+", " ", word.casefold()).strip().removesuffix(".0")
    # miRBase makes most prefixes from the Latin name.
    latin = re.fullmatch(r"([a-z])[a-z]*\.? (?:lupus )?([a-z]{2})[a-z]+.*", word)
    prefix = latin[1] + latin[2] if latin else word
    return _BY_WORD.get(word) or _BY_WORD.get(prefix) or Species(prefix, word, word, word, "")


def is_host(prefix: str) -> bool:
    """Whether a prefix is known to be of an animal or a plant. A virus's miRNAs belong in its host's tables."""
    return prefix in _BY_WORD


def species_of_genes(names: Iterable[str]) -> Species | None:
    """The species that most of these gene ids are of, if they show it."""
    starts = Counter(name[:7] for name in names)
    total = starts.total()
    of_any = {start: count for start, count in starts.items() if start.startswith(_ID_PREFIXES)}
    for species in _KNOWN:
        if 2 * sum(count for start, count in of_any.items() if start.startswith(species.gene_ids)) > total:
            return species
    return None
