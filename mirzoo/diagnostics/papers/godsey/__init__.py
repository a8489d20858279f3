"""The analyses of Godsey, Heiser and Civin (2012), who followed regulation along ordered stages."""

from mirzoo.diagnostics.evaluation.measures import average_relative_rank
from mirzoo.diagnostics.papers.godsey.figures import plot_top_network, plot_trends
from mirzoo.diagnostics.papers.godsey.report import panels
from mirzoo.diagnostics.papers.godsey.tables import pathway_table, relative_ranks, score_weights, trends

__all__ = [
    "average_relative_rank",
    "panels",
    "pathway_table",
    "plot_top_network",
    "plot_trends",
    "relative_ranks",
    "score_weights",
    "trends",
]
