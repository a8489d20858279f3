"""The analyses and figures of Stingo et al. (2010). Most take a fit of `mirzoo.models.stingo`.

As in the paper, a `cutoff` is on the model's own probability, and not on the q-value.
"""

from mirzoo.papers.stingo.figures import (
    panels,
    plot_conditions,
    plot_effects,
    plot_effects_by_time,
    plot_r_squared,
    plot_source_weights,
)
from mirzoo.papers.stingo.refits import differing_edges, fit_conditions, source_overlap
from mirzoo.papers.stingo.selection import (
    effects_by_time,
    network_overlap,
    network_sizes,
    r_squared,
    score_influence,
    selected,
    sign_check,
)

__all__ = [
    "differing_edges",
    "effects_by_time",
    "fit_conditions",
    "network_overlap",
    "network_sizes",
    "panels",
    "plot_conditions",
    "plot_effects",
    "plot_effects_by_time",
    "plot_r_squared",
    "plot_source_weights",
    "r_squared",
    "score_influence",
    "selected",
    "sign_check",
    "source_overlap",
]
