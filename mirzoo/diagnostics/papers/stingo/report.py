"""The report's panels for a fit of the model."""

import xarray as xr

from mirzoo.diagnostics.papers.stingo import figures
from mirzoo.diagnostics.papers.stingo.regression import regression_in
from mirzoo.diagnostics.papers.stingo.selection import EFFECT_CUTOFF, network_sizes, r_squared, sign_check
from mirzoo.diagnostics.plots.panel import Panel

_CUTOFFS = (0.9, 0.8, 0.5, 0.2, EFFECT_CUTOFF)


def panels(fit: xr.DataTree) -> list[Panel]:
    """The paper's figures and tables for this fit. Fits of other models get none."""
    if regression_in(fit) is None:
        return []
    table = network_sizes(fit, _CUTOFFS).assign(
        r_squared=r_squared(fit, _CUTOFFS)["r_squared"], share_negative=sign_check(fit, _CUTOFFS)["share_negative"]
    )
    found = [
        Panel(
            "The network at each cutoff",
            "The pairs with at least each probability, and the model's own FDR for them, which is not the q-value. "
            "share_negative is the share of their slopes that stay negative when plain least squares may give either "
            "sign; well below 0.9, the model's rule that miRNAs only repress is doing the work.",
            table.round(3),
        ),
        Panel(
            "Variance explained",
            "R² of the selected pairs as the cutoff falls. If the ranking is good, the first pairs explain the most. "
            "It is measured on the fitted samples, so with few samples chance alone gives a high one.",
            figures.plot_r_squared(fit),
        ),
    ]
    if not table["pairs"].any():
        return found
    when = " at the first time" if "later" in fit.children else ""
    caption = (
        f"Each bar is one gene's mean repression by that miRNA{when}, for pairs with a probability of at least "
        f"{EFFECT_CUTOFF:g}. The miRNAs with the most are shown, from the left."
    )
    found.append(Panel("Repression by miRNA", caption, figures.plot_effects(fit)))
    if "later" in fit.children:
        caption = (
            "The pairs likeliest to change: their slope at each time, with a 95% interval. Orange marks a time at "
            "which the slope more likely than not differs from the first. The controls do not test such changes."
        )
        found.append(Panel("Effects over time", caption, figures.plot_effects_by_time(fit)))
    return found
