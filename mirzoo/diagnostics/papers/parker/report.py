"""The report's panels for a fit of curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mirzoo.data.curves.fold_changes import Curves
from mirzoo.diagnostics.findings.genes import was_shuffled
from mirzoo.diagnostics.papers.parker import curve_plots, score_plots
from mirzoo.diagnostics.plots.panel import Panel

if TYPE_CHECKING:
    import xarray as xr


def panels(fit: xr.DataTree) -> list[Panel]:
    """The paper's figures for this fit, and checks against its labels. Other fits get none."""
    if "genes" not in fit.children or "change" not in fit["constant_data"]:
        return []
    checks = []
    if Curves.of(fit).about["labels_from"] == "given":
        checks = [
            Panel(
                "Agreement with the labels",
                "Each labelled gene is scored without its own label. The nearer a curve comes to the top left, the "
                "better the ranking; the diagonal is chance. Labels from sequence are predictions themselves.",
                score_plots.plot_roc(fit),
            ),
            Panel(
                "Can the probabilities be taken at face value?",
                "Labelled genes, grouped by probability. Points below the diagonal mean that the probabilities are "
                "too high, or that those labels miss real targets.",
                score_plots.plot_reliability(fit),
            ),
        ]
    if was_shuffled(fit):
        caption = "The analysis again, with the labels dealt out at random. The real ones should lie well to the right."
        checks.append(Panel("Shuffled labels", caption, score_plots.plot_shuffles(fit)))
    return [
        Panel(
            "Curves of the two classes",
            "Grey lines are single genes, and the thick line is the class's mean. Direct targets should fall sooner.",
            curve_plots.plot_profiles(fit),
        ),
        Panel(
            "How curves vary within a class",
            "The first two functional principal components, with their shares of the variance. The first is usually "
            "the size of the change, and the second its timing.",
            curve_plots.plot_harmonics(fit),
        ),
        Panel(
            "Phase plane",
            "Slope against value for a typical gene of each class, with the times marked. A cusp or a small loop "
            "shows a response in two phases.",
            curve_plots.plot_phase_plane(fit),
        ),
        Panel(
            "The surest genes",
            "Genes that are likely to be direct targets, and genes that are not, each with their mean.",
            score_plots.plot_confident_curves(fit),
        ),
        Panel(
            "Probabilities",
            "The further apart the histograms, the better the curves separate the classes.",
            score_plots.plot_probabilities(fit),
        ),
        *checks,
    ]
