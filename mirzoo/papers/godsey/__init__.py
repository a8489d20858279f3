"""The analyses of Godsey, Heiser and Civin (2012), who followed regulation along ordered stages."""

from mirzoo.papers.godsey.figures import panels, plot_top_network, plot_trends
from mirzoo.papers.godsey.tables import pathway_table, relative_ranks, score_weights, trends
from mirzoo.results.measures import average_relative_rank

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
