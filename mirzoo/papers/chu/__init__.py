"""Chu et al. (2015): the whole network of a fit, the simulation study, and the analyses of the application."""

from mirzoo.papers.chu.analyses import differential_expression, level_overlap, network, overlap_test
from mirzoo.papers.chu.figures import (
    cluster_profiles,
    panels,
    plot_clusters,
    plot_heat_maps,
    plot_levels,
    plot_network,
    plot_scaling,
)
from mirzoo.papers.chu.simulation_study import baselines, choose_targets, compare_methods, plot_recovery, recovery

__all__ = [
    "baselines",
    "choose_targets",
    "cluster_profiles",
    "compare_methods",
    "differential_expression",
    "level_overlap",
    "network",
    "overlap_test",
    "panels",
    "plot_clusters",
    "plot_heat_maps",
    "plot_levels",
    "plot_network",
    "plot_recovery",
    "plot_scaling",
    "recovery",
]
