"""What the tables and the summary of a designed experiment say beyond those of a cohort."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.experiment import Experiment
from mirzoo.diagnostics.tables.rivals import judges_pairs_alone
from mirzoo.errors import examples

TOGETHER = 0.8  # the correlation above which a few samples cannot tell two miRNAs apart
_FEW_DEGREES_OF_FREEDOM = 20


def moves_with(fit: xr.DataTree) -> pd.Series:
    """For each miRNA, how many others it cannot be told from by expression."""
    data = fit["constant_data"]
    together = data["mirna_correlation"].to_numpy() > TOGETHER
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
    partners = moves_with(fit)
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
