"""How good a fit's ranking is, beside simple baselines: against validated pairs, and in samples it has not seen."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mirzoo.data.candidates import Candidates
from mirzoo.data.experiment import SIGNS, Experiment
from mirzoo.data.names import References
from mirzoo.data.study import Study
from mirzoo.data.tables import Source
from mirzoo.diagnostics.evaluation.genes import gene_scores, known_classes
from mirzoo.diagnostics.evaluation.held_out import held_out_z
from mirzoo.diagnostics.evaluation.measures import (
    auc,
    average_precision,
    average_relative_rank,
    check_top,
    mean_of_top,
    top_size,
)
from mirzoo.diagnostics.evaluation.validated import is_validated
from mirzoo.diagnostics.tables.contents import study_data
from mirzoo.diagnostics.tables.edges import edges
from mirzoo.errors import InputError, examples
from mirzoo.methods.baselines import baseline_scores

if TYPE_CHECKING:
    import xarray as xr


def evaluate(
    fit: xr.DataTree,
    validated: Source | None = None,
    *,
    held_out: Study | None = None,
    covariates: str | None = None,
    top: float = 0.02,
    strong_only: bool = False,
    species: str | int | None = None,
    aliases: str | os.PathLike[str] | None = None,
    gene_map: Source | None = None,
) -> pd.DataFrame:
    """One row a method: `model`, the baselines and `random`. `attrs["notes"]` says what was counted.

    A fit of curves also gets `auc`, beside simpler classifiers. Its `validated` may be labels, and defaults to its own.

    Parameters
    ----------
    validated
        Known targets, as a table with `mirna` and `gene`. Gives `average_precision`, `precision_at_top`, `enrichment`
        (that precision over the base rate) and `relative_rank` (below 1, the model ranks known targets better).
    held_out
        Other samples, adjusted for `covariates`. Gives `held_out_z`, the mean association there of each method's top
        pairs: the more negative, the better they replicate.
    top
        How many pairs are the top: a share below 1, or a number.
    strong_only
        Count only pairs with strong evidence as validated.
    species, aliases, gene_map
        As for `read_study`, where the validated pairs or the held-out samples have other names than the fit.
    """
    check_top(top)
    references = References(species, aliases, gene_map=gene_map)
    if "genes" in fit.children:
        if held_out is not None:
            raise InputError("Held-out samples test pairs. A fit of curves is tested on labels: leave them out.")
        return _evaluate_genes(fit, validated, top, strong_only, references)
    if validated is None and held_out is None:
        raise InputError(
            "There is nothing to evaluate against. Give validated pairs (--validated) or held-out samples."
        )
    pairs, mrna, mirna = _fitted_data(fit)
    notes: list[str] = []
    known = None if validated is None else is_validated(pairs.names(), validated, notes, strong_only, references)
    z = None if held_out is None else held_out_z(pairs, held_out, covariates, references, notes)
    if held_out is not None and len(seen := held_out.mrna.columns.intersection(fit["constant_data"]["sample"].values)):
        notes.append(f"{len(seen)} held-out samples are named like fitted ones, so may not be new: {examples(seen)}")

    best = edges(fit).drop_duplicates(["mirna", "gene"])
    scores = baseline_scores(pairs, mrna, mirna, **fold_change_baseline(fit)).assign(random=np.nan)
    scores.insert(0, "model", pairs.names().merge(best, how="left", on=["mirna", "gene"])["score"])
    table = pd.DataFrame(index=scores.columns.rename("method"))
    if known is not None:
        ranks = scores.rank(ascending=False)[known]
        table["average_precision"] = scores.apply(lambda column: average_precision(column, known))
        table["precision_at_top"] = scores.apply(lambda column: mean_of_top(column, known, top))
        table["enrichment"] = table["precision_at_top"] / known.mean()
        table["relative_rank"] = ranks.apply(lambda other: average_relative_rank(ranks["model"], other))
    if z is not None:
        measured = np.isfinite(z)
        table["held_out_z"] = scores[measured].apply(lambda column: mean_of_top(column, z[measured], top))
    table.attrs["notes"] = [f"The top is {top_size(top, len(pairs)):,} of {len(pairs):,} candidate pairs", *notes]
    return table


def _evaluate_genes(
    fit: xr.DataTree, validated: Source | None, top: float, strong_only: bool, references: References
) -> pd.DataFrame:
    notes: list[str] = []
    label = known_classes(fit, validated, strong_only, references, notes)
    scores, known = gene_scores(fit).assign(random=0.0)[label >= 0], label[label >= 0] == 1
    table = pd.DataFrame(index=scores.columns.rename("method"))
    table["auc"] = scores.apply(auc, label=known)
    table["average_precision"] = scores.apply(average_precision, known=known)
    table["precision_at_top"] = scores.apply(mean_of_top, values=known, top=top)
    table["enrichment"] = table["precision_at_top"] / known.mean()
    table.attrs["notes"] = [f"The top is {top_size(top, len(known)):,} of {len(known):,} genes", *notes]
    return table


def _fitted_data(fit: xr.DataTree) -> tuple[Candidates, np.ndarray, np.ndarray]:
    data = study_data(fit)
    data = data.isel(
        edge=~pd.MultiIndex.from_arrays([data["edge_gene"].values, data["edge_mirna"].values]).duplicated()
    )
    pairs = Candidates(
        genes=pd.Index(data["gene"].to_numpy()),
        mirnas=pd.Index(data["mirna"].to_numpy()),
        sources=tuple(map(str, data["source"].to_numpy())),
        edge_gene=data["edge_gene"].to_numpy(),
        edge_mirna=data["edge_mirna"].to_numpy(),
        scores=np.where(data["source_has_score"], data["source_scores"], np.nan),
    )
    return pairs, data["mrna_expression"].to_numpy(), data["mirna_expression"].to_numpy()


def fold_change_baseline(fit: xr.DataTree) -> dict[str, np.ndarray]:
    """The usual ranking of a comparison's pairs: how far the gene goes against its miRNA. Empty for a cohort."""
    experiment, data = Experiment.of(fit), study_data(fit)
    if not experiment.compares:
        return {}
    ways = pd.Series({name: SIGNS[way] for name, way in experiment.perturbed})
    mirna = ways[data["mirna"].to_numpy()] if experiment.perturbed else data["mirna_log_fold_change"]
    gene = data["gene_log_fold_change"].to_numpy()[data["edge_gene"]]
    return {"fold_change": -gene * mirna.to_numpy()[data["edge_mirna"]]}
