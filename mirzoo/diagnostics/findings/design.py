"""Sentences on a study's design and on what a fit adjusted for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.experiment import Experiment
from mirzoo.diagnostics.findings.wording import first_few
from mirzoo.diagnostics.tables.contents import recorded
from mirzoo.diagnostics.tables.rivals import judges_pairs_alone
from mirzoo.errors import examples

_TOGETHER = 0.8  # the correlation above which a few samples cannot tell two miRNAs apart
_FEW_DEGREES_OF_FREEDOM = 20


def _moves_with(fit: xr.DataTree) -> pd.Series:
    """For each miRNA, how many others it cannot be told from by expression."""
    data = fit["constant_data"]
    together = data["mirna_correlation"].to_numpy() > _TOGETHER
    return pd.Series((together.sum(axis=1) - 1).clip(0), data["mirna"].to_numpy())


def remarks(fit: xr.DataTree) -> list[str]:
    """Sentences on the design, and on what it cannot show."""
    experiment = Experiment.of(fit)
    said = [experiment.describe(), fit.attrs.get("covariate_warning", "")]
    if judges_pairs_alone(fit):
        said += [*_of_unchanged(fit, experiment), *_of_inseparable(fit, experiment)]
        if experiment.compares and not fit["constant_data"]["matches_sites"].item():
            said.append(
                "The predictions cover few miRNAs, so the other genes could not be matched to the candidates for UTR "
                "length, which sways RNA-seq fold changes. Give the predictions of all miRNAs, even to ask about one."
            )
    elif experiment.compares:
        said.append(
            "A treatment moves many genes indirectly, and this model does not set candidates against other genes, so "
            "its q-values can be far too low here. The default model, `robust`, is made for a contrast."
        )
    if experiment.fold_changes:
        said.append(
            "With no samples to shuffle, chance is judged by assuming how closely a miRNA's candidates move "
            "together. Expression tables with --contrast give firmer q-values."
        )
    return [sentence for sentence in said if sentence]


def adjustments(fit: xr.DataTree) -> Iterator[str]:
    """The model's own notes, what it adjusted for, and its null."""
    yield from recorded(fit, "model_notes", [])
    if "probability_negative" in fit["edges"]:
        yield "`probability_negative` is that of the effect's sign, not that the pair is real."
    if not judges_pairs_alone(fit):
        if covariates := fit.attrs.get("covariates"):
            yield f"Adjusted for: {covariates}."
        return
    data, experiment = fit["constant_data"], Experiment.of(fit)
    if experiment.fold_changes:
        yield f"`effect` is the gene's log fold change over the miRNA's{', taken as ±1' * bool(experiment.perturbed)}."
        yield "Null: the changes of the genes that each miRNA is not predicted to target."
        return
    named = ["the pairs" * bool(experiment.paired_by), fit.attrs.get("covariates")]
    components, left = data["components"].item(), data["samples_left"].item()
    yield (
        f"Adjusted for: {', '.join(filter(None, named)) or 'the mean'} and {components} hidden "
        f"factor{'s' * (components != 1)}, which leaves {left} of {data.sizes['sample']} degrees of freedom. "
        "`effect` is the least-squares slope after that."
    )
    if len(owners := data["mirna"].to_numpy()[data["has_module"].to_numpy() > 0]):
        yield f"Also removed: modules, that is, targets of {first_few(owners)} that move together for another reason."
    if flat := int(np.isinf(data["slope_high"]).sum()):
        yield f"{flat:,} pairs cannot be judged, because the covariates explain all of their miRNA or gene."

    lacking = data["mirna"].to_numpy()[data["has_background"].to_numpy() == 0]
    background = f"each miRNA's {'ranks among' if data['by_rank'].item() else 'associations with'} genes it is not"
    if len(lacking) == data.sizes["mirna"]:
        yield "Null: each miRNA's positive associations, as there are too few unpredicted genes to serve as background."
    else:
        yield f"Null: {background} predicted to target."
        if len(lacking):
            yield f"There are too few such genes for {first_few(lacking)}, so positive associations stand in."


def _of_unchanged(fit: xr.DataTree, experiment: Experiment) -> Iterator[str]:
    data = fit["constant_data"]
    unchanged = np.diagonal(data["mirna_correlation"]) == 0
    if experiment.fold_changes and unchanged.any():
        yield (
            f"{unchanged.sum():,} of the {len(unchanged):,} miRNAs do not change (p > 0.05), so fold changes say "
            "nothing about their pairs."
        )


def _of_inseparable(fit: xr.DataTree, experiment: Experiment) -> Iterator[str]:
    data = fit["constant_data"]
    if not experiment.compares and data["samples_left"].item() >= _FEW_DEGREES_OF_FREEDOM:
        return
    partners = _moves_with(fit)
    if partners.any():
        best = fit["edges"]["probability"].to_series().groupby(fit["edges"]["mirna"].to_numpy()).sum()
        names = best[partners.index[partners > 0]].sort_values(ascending=False).index
        known = [
            "sequence scores",
            *["abundance"] * (not experiment.perturbed),
            *["fold change"] * ("response" in data),
        ]
        yield (
            f"{len(names):,} miRNAs ({examples(names)}) each move together with another, so expression cannot tell "
            f"which of them represses a gene that they share. Such pairs are ranked by what else is known: "
            f"{', '.join(known)}, and how each miRNA's other candidates behave."
        )
