"""Species, under the names that miRBase, NCBI, Ensembl and people give them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple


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
_GENE_IDS = tuple(species.gene_ids for species in _KNOWN)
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
    of_any = {start: count for start, count in starts.items() if start.startswith(_GENE_IDS)}
    for species in _KNOWN:
        if 2 * sum(count for start, count in of_any.items() if start.startswith(species.gene_ids)) > total:
            return species
    return None
