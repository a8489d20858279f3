"""What `evaluate` needs for a classification of genes: the known answers, and the scores of simpler classifiers."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.curves.fold_changes import Curves
from mirzoo.data.curves.site_labels import labels_from_predictions
from mirzoo.data.gene_labels import UNKNOWN, Labels, read_labels
from mirzoo.data.names import References
from mirzoo.data.reading.pair_lists import read_validated
from mirzoo.data.tables import header_key, read_table
from mirzoo.errors import InputError, examples
from mirzoo.methods.discriminants import lda_predictor, logistic_predictor, npfda_predictor, out_of_fold


def gene_scores(fit: xr.DataTree) -> pd.DataFrame:
    """Gene × method: the fit, the classifiers on its folds with and without registration, and each time's fall."""
    curves, fold = Curves.of(fit), fit["genes"]["fold"].to_numpy()
    predictors = {"logistic": logistic_predictor(curves)}
    for name, predictor in {"npfda": npfda_predictor, "lda": lda_predictor}.items():
        predictors |= {name: predictor(curves, True), f"{name}_unregistered": predictor(curves, False)}
    scores = {"model": fit["genes"]["score"].to_numpy()}
    scores |= {name: out_of_fold(predict, curves.label, fold) for name, predict in predictors.items()}
    scores |= {f"fall_at_{time:g}": -change.to_numpy() for time, change in curves.change.items()}
    return pd.DataFrame(scores, curves.change.index)


def known_classes(
    fit: xr.DataTree, validated: Labels | None, strong_only: bool, references: References, notes: list[str]
) -> np.ndarray:
    """1, 0 or `UNKNOWN` for each gene: from labels, from one miRNA's validated pairs, or else the fit's own labels."""
    curves = Curves.of(fit)
    genes, known = curves.change.index, curves.given_label
    if validated is not None:
        if _holds_pairs(validated):
            labels = _targets(validated, genes, strong_only, references, notes)
        elif strong_only:
            raise InputError("Only a table of validated pairs says which evidence is strong. Leave that option out.")
        else:
            labels = read_labels(validated, genes, notes, references.gene_map)
        if not (labels == 0).any():
            labels = labels.fillna(0)
            notes.append("Only targets are listed, so every other gene counts as none")
        known = labels.fillna(UNKNOWN).to_numpy(int)
    if not ((known == 0).any() and (known == 1).any()):
        raise InputError("There is nothing to evaluate against. Give labels of targets (1) and of other genes (0).")
    source = "the fit's own labels, out of fold" if validated is None else "the validated table"
    notes.append(f"{np.sum(known == 1):,} targets and {np.sum(known == 0):,} other genes are counted, from {source}")
    return known


def _holds_pairs(source: Labels) -> bool:
    if isinstance(source, pd.Series | dict):
        return False
    return any(
        header_key(title).startswith(("mirna", "microrna")) for title in read_table(source, "validated").header.values()
    )


def _targets(source: Labels, genes: pd.Index, strong_only: bool, references: References, notes: list[str]) -> pd.Series:
    pairs = read_validated(source, species=references.species)
    notes += pairs.attrs["notes"]
    if pairs["mirna"].nunique() > 1:
        raise InputError(
            f"The validated table names several miRNAs ({examples(pairs['mirna'].unique())}), and curves judge the "
            "targets of one. Keep only its rows."
        )
    pairs = pairs[pairs["strong"]] if strong_only else pairs
    sets = labels_from_predictions(genes, [pairs[["mirna", "gene"]]], gene_map=references.gene_map)
    return sets["label"].replace(0, np.nan)
