"""The paper's figures and tables in the report."""

import xarray as xr

from mirzoo.diagnostics.papers.godsey.figures import plot_top_network, plot_trends
from mirzoo.diagnostics.papers.godsey.tables import TRENDING, score_weights, trends
from mirzoo.diagnostics.plots.panel import Panel
from mirzoo.diagnostics.tables.contents import group_of

_FEWEST_ROWS, _MOST_ROWS = 10, 40


def panels(fit: xr.DataTree) -> list[Panel]:
    """The trends, the top network and the score weights, for a fit along ordered stages."""
    if "trend_per_step" not in group_of(fit, "complete"):
        return []
    table = trends(fit)
    if "trending" in table:
        count = int(table["trending"].sum())
        reading = f"{count:,} of {len(table):,} are trending: their z, the mean over the sd, is beyond ±{TRENDING}."
    else:
        count, reading = 0, "The variational score is uncalibrated: it ranks the miRNAs, and calls none."
    found = [
        Panel(
            "Trends of miRNAs",
            f"Each miRNA's change in log expression per step from a stage to the next, the clearest first. {reading}",
            table.head(min(max(count, _FEWEST_ROWS), _MOST_ROWS)),
        ),
        Panel(
            "miRNAs along the stages",
            "A dot is a sample. Lines lead from each group's mean to those of the groups that follow it.",
            plot_trends(fit),
        ),
        Panel(
            "The best pairs, by prediction source",
            "miRNAs are above and genes below. These are the best-ranked pairs, whether or not they are called.",
            plot_top_network(fit),
        ),
    ]
    if "score_weight" in group_of(fit, "complete"):
        caption = (
            "What being listed by a source, and one sd of its score, add to a pair's expected repression, in sds of "
            "the gene per sd of the miRNA. A large weight for being listed can by itself make most effects negative."
        )
        found.append(Panel("Weights of the predictions", caption, score_weights(fit)))
    return found
