"""The outcome of a classification of genes, in plain words."""

from __future__ import annotations

import numpy as np
import xarray as xr
from scipy.special import ndtr

from mirzoo.data.curves import Curves
from mirzoo.data.gene_labels import UNKNOWN
from mirzoo.results.contents import group_of
from mirzoo.results.measures import auc

LIKELY = 0.8
_FEW_LABELS, _ENOUGH_LABELS = 10, 30  # of the smaller class
_LEVEL, _LENIENT_LEVEL = 0.05, 0.2  # between them, a test on few labels has decided nothing


def findings(fit: xr.DataTree) -> list[str]:
    """How many genes look like direct targets, how well that agrees with the labels, and what it means."""
    probability, label = fit["genes"]["probability"].to_numpy(), Curves.of(fit).given_label
    likely, known = probability > LIKELY, label != UNKNOWN
    found = [
        f"Of {len(label):,} genes, {likely.sum():,} have a probability above {LIKELY} of being a direct target, and "
        f"{np.sum(probability > 0.5):,} one above 0.5."
    ]
    if not known.any():
        return [*found, "With no labels, 'direct' means that a curve falls early. Timing alone cannot prove it."]
    found.append(
        f"The out-of-fold AUC is {auc(fit['genes']['score'].to_numpy(), label):.3f} (chance is 0.5), over "
        f"{np.sum(label == 1):,} genes labelled direct and {np.sum(label == 0):,} labelled not. "
        "No gene's probability uses its own label."
    )
    if (above := known & (probability > 0.5)).any():
        found.append(
            f"The {above.sum():,} labelled genes above 0.5 have a mean probability of {probability[above].mean():.2f}, "
            f"and {label[above].mean():.0%} of them are labelled direct."
        )
    if (shuffled := _shuffled(fit)) is not None:
        found.append(
            f"With the labels shuffled, the held-out AUC is {shuffled.mean():.2f} on average and at most "
            f"{shuffled.max():.2f} in {len(shuffled)} runs; the real labels reach "
            f"{fit['controls']['real_auc'].item():.2f} in the same test."
        )
    return [
        *found,
        "A probability says that a curve resembles those labelled direct. Curves cannot prove a target direct.",
    ]


def failures(fit: xr.DataTree) -> list[str]:
    """The checks that the ranking failed: against shuffled labels if they were run, and otherwise against chance."""
    label = Curves.of(fit).given_label
    level = _LENIENT_LEVEL if _fewest(label) < _ENOUGH_LABELS else _LEVEL
    chance, finding = _against_chance(fit, label)
    return [f"{finding}: the curves may say nothing about the labels."] if chance > level else []


def is_confirmed(fit: xr.DataTree) -> bool:
    """Whether the labels were shuffled, and the real ones clearly did better."""
    return was_shuffled(fit) and _against_chance(fit, Curves.of(fit).given_label)[0] <= _LEVEL


def was_shuffled(fit: xr.DataTree) -> bool:
    return "shuffled_auc" in group_of(fit, "controls")


def _against_chance(fit: xr.DataTree, label: np.ndarray) -> tuple[float, str]:
    """How often chance does as well as the labels, and that in words."""
    if not _fewest(label):
        return 0, ""
    if (shuffled := _shuffled(fit)) is not None:
        matched = np.sum(shuffled >= fit["controls"]["real_auc"].item())
        finding = f"{matched} of {len(shuffled)} shuffles of the labels did as well as the real ones"
        return matched / len(shuffled), finding
    # Folds learn from each other, so the variance is twice the usual.
    variance = (1 / np.sum(label == 1) + 1 / np.sum(label == 0)) / 12 * 2
    chance = ndtr((0.5 - auc(fit["genes"]["score"].to_numpy(), label)) / np.sqrt(variance))
    return chance, "The out-of-fold AUC is not clearly above chance"


def _fewest(label: np.ndarray) -> int:
    return int(min(np.sum(label == 1), np.sum(label == 0)))


def doubts(fit: xr.DataTree) -> list[str]:
    """Reasons for caution."""
    label, found = Curves.of(fit).given_label, []
    if not (fewest := _fewest(label)):
        found.append("No labels were given, so nothing checks this ranking. Give labels or target predictions.")
    elif fewest < _FEW_LABELS:
        found.append(
            f"One class has only {fewest} labels. With fewer than {_FEW_LABELS} the classes can be split along the "
            "wrong feature of the curves."
        )
    chance, finding = _against_chance(fit, label)
    if chance > _LEVEL and not failures(fit):
        found.append(f"{finding}. So few labels can neither confirm the ranking nor refute it.")
    if count := fit["genes"].attrs.get("refits_without_mode"):
        found.append(f"{count} of the refits found no mode, so the labelled genes' probabilities are rough.")
    return found


def _shuffled(fit: xr.DataTree) -> np.ndarray | None:
    return fit["controls"]["shuffled_auc"].to_numpy() if was_shuffled(fit) else None
