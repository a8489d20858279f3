"""The analyses and figures of Parker and Wen (2009). Most take a fit of curves, or `time_curves(study, labels)`."""

from mirzoo.data.curves import Curves, filter_genes, time_curves
from mirzoo.data.splines import smooth
from mirzoo.methods.functional import functional_pca, register
from mirzoo.papers.parker.classification import CrossValidation, cross_validate, single_times
from mirzoo.papers.parker.curve_plots import plot_harmonics, plot_phase_plane, plot_profiles
from mirzoo.papers.parker.score_plots import (
    panels,
    plot_confident_curves,
    plot_probabilities,
    plot_reliability,
    plot_roc,
    plot_shuffles,
)
from mirzoo.readers.site_labels import labels_from_predictions

__all__ = [
    "CrossValidation",
    "Curves",
    "cross_validate",
    "filter_genes",
    "functional_pca",
    "labels_from_predictions",
    "panels",
    "plot_confident_curves",
    "plot_harmonics",
    "plot_phase_plane",
    "plot_probabilities",
    "plot_profiles",
    "plot_reliability",
    "plot_roc",
    "plot_shuffles",
    "register",
    "single_times",
    "smooth",
    "time_curves",
]
