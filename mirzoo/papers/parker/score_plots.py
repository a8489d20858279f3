"""How the probabilities sort the genes (the paper's Figures 7 to 9), and the report's panels."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from mirzoo.data.curves import Curves
from mirzoo.data.gene_labels import UNKNOWN
from mirzoo.errors import InputError, examples
from mirzoo.methods.discriminants import lda_predictor, out_of_fold
from mirzoo.papers.parker.classification import CrossValidation, require_labels, single_times
from mirzoo.papers.parker.curve_plots import (
    CHANGE,
    CLASS_COLOURS,
    draw_lines,
    plot_harmonics,
    plot_phase_plane,
    plot_profiles,
    time_axis,
)
from mirzoo.plots.style import BLUE, COLOURS, GREY, LIGHT_GREY, RED, Panel, name_label, new_figure, nth_colour, tidy
from mirzoo.results.classification import LIKELY, was_shuffled
from mirzoo.results.measures import auc

_FALSE_RATES = np.linspace(0, 1, 201)
_PROBABILITY = "probability of being direct"


def plot_roc(source: CrossValidation | xr.DataTree) -> Figure:
    """ROC curves with their sd over the repeats (Figure 7), or a fit's beside LDA and the best single time.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from sklearn.metrics import roc_curve

    found = source if isinstance(source, CrossValidation) else _beside_baselines(source)
    figure = new_figure(5.5, 3.9)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=LIGHT_GREY, linewidth=0.8)
    for (method, scores), colour in zip(found.scores.items(), COLOURS, strict=False):
        true_rates = np.array([np.interp(_FALSE_RATES, *roc_curve(found.label, score)[:2]) for score in scores])
        mean, sd = true_rates.mean(axis=0), true_rates.std(axis=0)
        area = np.mean([auc(score, found.label) for score in scores])
        axes.plot([0, *_FALSE_RATES], [0, *mean], color=colour, label=f"{method}: AUC {area:.3f}")
        axes.fill_between(_FALSE_RATES, mean - sd, mean + sd, color=colour, alpha=0.25, linewidth=0)
    axes.legend(frameon=False, fontsize=9, loc="lower right")
    tidy(axes, xlabel="false positive rate", ylabel="true positive rate")
    return figure


def _beside_baselines(fit: xr.DataTree) -> CrossValidation:
    curves = Curves.of(fit)
    best, known = single_times(curves).idxmax(), curves.label != UNKNOWN
    scores = {
        "this fit": fit["genes"]["score"].to_numpy(),
        "LDA, unregistered": out_of_fold(lda_predictor(curves, False), curves.label, fit["genes"]["fold"].to_numpy()),
        f"fall at time {best:g}": -curves.change[best].to_numpy(),
    }
    return CrossValidation({name: score[None, known] for name, score in scores.items()}, curves.label[known])


def plot_probabilities(fit: xr.DataTree, sets: pd.Series | None = None) -> Figure:
    """Histograms of the probabilities (Figure 8): by label, or by `sets`, which names each gene's set.

    Returns
    -------
    matplotlib.figure.Figure
    """
    curves, probability = Curves.of(fit), fit["genes"]["probability"].to_series()
    names = {1: "labelled direct", 0: "labelled not", UNKNOWN: "unlabelled"}
    colours = {names[label]: colour for label, colour in (CLASS_COLOURS | {UNKNOWN: GREY}).items()}
    sets = pd.Series(curves.given_label, probability.index).map(names) if sets is None else sets
    figure, bins = new_figure(5.5, 3), np.linspace(0, 1, 21)
    axes = figure.subplots()
    for number, (name, values) in enumerate(probability.groupby(sets)):
        colour, text = colours.get(name, nth_colour(number)), f"{name_label(name)} ({len(values):,})"
        axes.stairs(np.histogram(values, bins)[0] / len(values), bins, color=colour, linewidth=1.5, label=text)
    axes.legend(frameon=False, fontsize=9, loc="upper center")
    tidy(axes, xlabel=_PROBABILITY, ylabel="share of the set's genes")
    return figure


def plot_confident_curves(fit: xr.DataTree, genes: pd.Index | list[str] | None = None) -> Figure:
    """The curves with a probability above 0.8, and below 0.2 (Figure 9): of all genes, or of these.

    Where there are none, the 20 that come nearest are drawn.

    Returns
    -------
    matplotlib.figure.Figure
    """
    curves, probability = Curves.of(fit), fit["genes"]["probability"].to_series()
    if genes is not None and (probability := probability[probability.index.isin(genes)]).empty:
        raise InputError(f"None of those genes has a curve. Name some of {examples(curves.change.index)}.")
    sides = [(f"Above {LIKELY}", "Highest", probability), (f"Below {1 - LIKELY:.1f}", "Lowest", 1 - probability)]
    figure = new_figure(5.5, 2.8)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for (title, otherwise, confidence), colour, axes in zip(sides, CLASS_COLOURS.values(), panels, strict=True):
        if (chosen := confidence[confidence > LIKELY]).empty:
            title, chosen = otherwise, confidence.nlargest(20)
        draw_lines(axes, curves.positions, curves.change.loc[chosen.index].to_numpy(), colour)
        time_axis(axes, curves, title=f"{title}: {len(chosen):,} genes", ylabel=CHANGE)
    return figure


def plot_reliability(fit: xr.DataTree) -> Figure:
    """The share of genes labelled direct against their out-of-fold probability, with 95% intervals.

    Returns
    -------
    matplotlib.figure.Figure
    """
    label = require_labels(Curves.of(fit))
    table = pd.DataFrame({"probability": fit["genes"]["probability"], "direct": label})[label != UNKNOWN]
    bins = table.groupby((5 * table["probability"]).astype(int).clip(upper=4))
    probability, direct, count = bins["probability"].mean(), bins["direct"].mean(), bins.size()
    middle = (direct * count + 2) / (count + 4)  # Agresti and Coull's interval
    half_width = 1.96 * np.sqrt(middle * (1 - middle) / (count + 4))
    figure = new_figure(5.5, 3)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=LIGHT_GREY, linewidth=0.8)
    axes.vlines(probability, (middle - half_width).clip(0), (middle + half_width).clip(upper=1), color=BLUE)
    axes.plot(probability, direct, "o", color=BLUE)
    tidy(axes, xlabel=_PROBABILITY, ylabel="share labelled direct")
    return figure


def plot_shuffles(fit: xr.DataTree) -> Figure:
    """The held-out AUC with the real labels, beside those with shuffled ones.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not was_shuffled(fit):
        raise InputError("This fit holds no shuffles of its labels. `analyze` with `labels=` makes one that does.")
    figure = new_figure(5.5, 2.2)
    axes = figure.subplots()
    axes.hist(fit["controls"]["shuffled_auc"], 50, range=(0, 1), color=LIGHT_GREY, label="shuffled labels")
    axes.axvline(fit["controls"]["real_auc"].item(), color=RED, linewidth=2, label="real labels")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(frameon=False, fontsize=9, loc="upper left")
    tidy(axes, xlabel="held-out AUC", ylabel="runs")
    return figure


def panels(fit: xr.DataTree) -> list[Panel]:
    """The report's figures, and checks against the labels, for a fit of curves.

    Returns
    -------
    list of Panel
        Empty for any other fit.
    """
    if "genes" not in fit.children or "change" not in fit["constant_data"]:
        return []
    checks = []
    if Curves.of(fit).about["labels_from"] == "given":
        checks = [
            Panel(
                "Agreement with the labels",
                "Each labelled gene is scored without its own label. The nearer a curve comes to the top left, the "
                "better the ranking; the diagonal is chance. Labels from sequence are predictions themselves.",
                plot_roc(fit),
            ),
            Panel(
                "Can the probabilities be taken at face value?",
                "Labelled genes, grouped by probability. Points below the diagonal mean that the probabilities are "
                "too high, or that those labels miss real targets.",
                plot_reliability(fit),
            ),
        ]
    if was_shuffled(fit):
        caption = "The analysis again, with the labels permuted at random. The real ones should lie well to the right."
        checks.append(Panel("Shuffled labels", caption, plot_shuffles(fit)))
    return [
        Panel(
            "Curves of the two classes",
            "Grey lines are single genes, and the thick line is the class's mean. Direct targets should fall sooner.",
            plot_profiles(fit),
        ),
        Panel(
            "How curves vary within a class",
            "The first two functional principal components, with their shares of the variance. The first is usually "
            "the size of the change, and the second its timing.",
            plot_harmonics(fit),
        ),
        Panel(
            "Phase plane",
            "Slope against value for a typical gene of each class, with the times marked. A cusp or a small loop "
            "shows a response in two phases.",
            plot_phase_plane(fit),
        ),
        Panel(
            "The surest genes",
            "Genes that are likely to be direct targets, and genes that are not, each with their mean.",
            plot_confident_curves(fit),
        ),
        Panel(
            "Probabilities",
            "The further apart the histograms, the better the curves separate the classes.",
            plot_probabilities(fit),
        ),
        *checks,
    ]
