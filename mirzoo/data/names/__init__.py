"""Matching the names of genes, miRNAs and samples that two tables spell differently."""

from mirzoo.data.names.genes import GeneIndex, match_genes
from mirzoo.data.names.kinds import feature_evidence, is_mirna, look_like_mirnas
from mirzoo.data.names.mirnas import MirnaIndex, match_mirnas
from mirzoo.data.names.references import References
from mirzoo.data.names.samples import match_samples
from mirzoo.data.names.spelling import (
    Matches,
    as_list,
    commonest_spellings,
    feature_key,
    natural_key,
    respell,
    respelling_note,
)

__all__ = [
    "GeneIndex",
    "Matches",
    "MirnaIndex",
    "References",
    "as_list",
    "commonest_spellings",
    "feature_evidence",
    "feature_key",
    "is_mirna",
    "look_like_mirnas",
    "match_genes",
    "match_mirnas",
    "match_samples",
    "natural_key",
    "respell",
    "respelling_note",
]
