"""The analyses of Huang, Morris and Frey (2007), who introduced GenMiR++."""

from mirzoo.papers.genmir.figures import panels, plot_rank_profiles, plot_shift, shift_test
from mirzoo.papers.genmir.permutation import (
    enrichment_p_value,
    known_targets,
    permutation_test,
    plot_permutation_test,
    refitted_permutation_test,
    scores,
)
from mirzoo.papers.genmir.robustness import fake_targets, plot_subsampling, subsampling

__all__ = [
    "enrichment_p_value",
    "fake_targets",
    "known_targets",
    "panels",
    "permutation_test",
    "plot_permutation_test",
    "plot_rank_profiles",
    "plot_shift",
    "plot_subsampling",
    "refitted_permutation_test",
    "scores",
    "shift_test",
    "subsampling",
]
