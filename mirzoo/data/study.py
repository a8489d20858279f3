"""`Study`: paired expression tables and the candidate pairs to judge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mirzoo.data.candidates import Candidates, find_candidates

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Clean tables, with no value changed. `read_study` makes one from files.

    Parameters
    ----------
    mrna, mirna
        Log expression, features × samples, with the same sample names.
    predictions
        Columns `mirna`, `gene` and optionally `source` and `score`. Without it every pair is a candidate.
    samples
        One row a sample, indexed by its name: covariates such as batch.
    directions
        For each source, whether a `"higher"` (the default) or `"lower"` score is stronger.
    candidates
        `"predicted"` or `"all"` pairs.
    only_genes, only_mirnas
        Limit the candidates to these names. The other rows stay, as background. See `subset`.
    notes
        What was done to the files while reading them.
    """

    mrna: pd.DataFrame
    mirna: pd.DataFrame
    predictions: pd.DataFrame | None = None
    samples: pd.DataFrame | None = None
    directions: Mapping[str, str] = field(default_factory=dict)
    candidates: str = "predicted"
    only_genes: tuple[str, ...] | None = None
    only_mirnas: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def pairs(self) -> Candidates:
        """The candidate pairs as index arrays, with their scores."""
        return find_candidates(self)

    def replace(self, **changes: object) -> Study:
        """A copy with some constructor arguments changed."""
        return replace(self, **changes)  # type: ignore[arg-type]

    def with_mirna_values(self, values: np.ndarray) -> Study:
        """A copy with other miRNA values and the same candidates, which are not searched for again."""
        study = self.replace(mirna=pd.DataFrame(values, self.mirna.index, self.mirna.columns))
        study.__dict__["pairs"] = self.pairs
        return study

    def subset(
        self,
        genes: Iterable[str] | None = None,
        mirnas: Iterable[str] | None = None,
        samples: Iterable[str] | None = None,
    ) -> Study:
        """Ask about fewer genes or miRNAs, or use fewer samples."""
        changes: dict[str, object] = {}
        if genes is not None:
            changes["only_genes"] = tuple(genes)
        if mirnas is not None:
            changes["only_mirnas"] = tuple(mirnas)
        if samples is not None:
            names = list(samples)
            changes |= {"mrna": self.mrna[names], "mirna": self.mirna[names]}
            changes["samples"] = None if self.samples is None else self.samples.loc[names]
        return self.replace(**changes)

    def model(self, scores: np.ndarray | None = None) -> pm.Model:
        """An empty model that holds this study's coordinates and data. Use it as `with study.model() as model:`.

        The data are `edge_gene`, `edge_mirna`, `mrna_expression`, `mirna_expression` and `scores`, which default to
        `pairs.unit_scores()`. The `gene` and `mirna` coordinates hold the features that are in a candidate pair.
        """
        import pymc as pm

        pairs = self.pairs
        coords = {
            "sample": self.mrna.columns,
            "gene": pairs.genes,
            "mirna": pairs.mirnas,
            "edge": np.arange(len(pairs)),
            "source": pairs.sources,
        }
        with pm.Model(coords=coords, model=None) as model:
            pm.Data("edge_gene", pairs.edge_gene, dims="edge")
            pm.Data("edge_mirna", pairs.edge_mirna, dims="edge")
            pm.Data("mrna_expression", self.mrna.loc[pairs.genes].to_numpy(float), dims=("gene", "sample"))
            pm.Data("mirna_expression", self.mirna.loc[pairs.mirnas].to_numpy(float), dims=("mirna", "sample"))
            pm.Data("scores", pairs.unit_scores() if scores is None else scores, dims=("edge", "source"))
        return model
