"""Chu et al. (2015): the whole network of a fit, the simulation study, and the analyses of the application."""

from mirzoo.diagnostics.papers.chu.differential import differential_expression
from mirzoo.diagnostics.papers.chu.figures import plot_levels, plot_network
from mirzoo.diagnostics.papers.chu.other_methods import baselines
from mirzoo.diagnostics.papers.chu.profiles import cluster_profiles, plot_clusters, plot_heat_maps, plot_scaling
from mirzoo.diagnostics.papers.chu.report import panels
from mirzoo.diagnostics.papers.chu.simulation_study import choose_targets, compare_methods, plot_recovery, recovery
from mirzoo.diagnostics.papers.chu.tables import level_overlap, network, overlap_test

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
