"""For closed-form updates: reading their priors from the model, and checking them against its density."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.graph.density import agree
from mirzoo.inference.graph.model_graph import ModelGraph, Point
from mirzoo.inference.graph.program import Function

_TRIALS = 3


def is_plain(graph: ModelGraph, name: str, children: Iterable[str]) -> bool:
    """Whether `name` is free and unconstrained, and enters no term but `children`."""
    structure = graph.structure
    is_free = name in structure.free and name not in structure.constrained
    return is_free and set(structure.terms_with([name])) <= {name, *children}


def is_conjugate(graph: ModelGraph, name: str, family: type, children: Iterable[str]) -> bool:
    """Whether `name` is plain, and has a prior of this family."""
    return is_plain(graph, name, children) and graph.structure.is_family(name, family)


def prior_parameters(graph: ModelGraph, name: str) -> Function:
    """A function of a point that gives the parameters of a variable's distribution, as its operation holds them."""
    return graph.function(("parameters", name), lambda: graph.structure.parameters(name))


def require_same_density(
    graph: ModelGraph,
    own: Callable[[Point], float],
    terms: Sequence[str],
    form: str,
    points: Sequence[Point] | None = None,
) -> None:
    """Refuse unless `own` differs from the sum of the model's `terms` by one constant, at random points or these."""
    rng = np.random.default_rng(3)
    points = points or [graph.random_point(rng, share) for share in np.linspace(0.2, 0.8, _TRIALS)]
    density = graph.terms(*terms)
    ours = np.array([own(point) for point in points])
    theirs = np.array([sum(term.sum() for term in density(point)) for point in points])
    if not agree(np.diff(ours), np.diff(theirs), np.abs(theirs).max()):
        raise UnsupportedModelError(f"at a trial point the model's density is not that of {form}")


def read_regressors(
    graph: ModelGraph, mean_given: Callable[[np.ndarray], np.ndarray], row: np.ndarray | None = None
) -> np.ndarray:
    """miRNA × sample: what switching on one of a miRNA's edges adds to its gene's mean, so that any edit is seen.

    `mean_given` takes the indicators, and gives the gene × sample mean. `row` numbers each edge's regressor, if a miRNA
    has several.
    """
    row = graph.edge_mirna if row is None else row

    def mean_with(edges: np.ndarray) -> np.ndarray:
        active = np.zeros_like(graph.example[graph.require_indicator()])
        active[edges] = 1
        return mean_given(active)

    baseline = mean_with(np.array([], int))
    regressors = np.zeros((row.max() + 1, baseline.shape[1]))
    shuffled = np.random.default_rng(0).permutation(graph.n_edges)
    waiting = shuffled[np.unique(row[shuffled], return_index=True)[1]]
    while len(waiting):
        edges = waiting[np.unique(graph.edge_gene[waiting], return_index=True)[1]]  # no two in one gene
        regressors[row[edges]] = (mean_with(edges) - baseline)[graph.edge_gene[edges]]
        waiting = np.setdiff1d(waiting, edges)
    return regressors
