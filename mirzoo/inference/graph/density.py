"""The parts of a model's log density that a move needs, in total or gene by gene."""

from collections.abc import Hashable, Sequence

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable

from mirzoo.errors import UnsupportedModelError
from mirzoo.inference.graph.fused import indicator_density
from mirzoo.inference.graph.model_graph import LOG_ODDS_LIMIT, ModelGraph, Point
from mirzoo.inference.graph.program import Function


def edge_terms(
    graph: ModelGraph, names: Sequence[str], dropped: Sequence[str] = (), *, summed: bool = False
) -> dict[str, Variable]:
    """These terms of the density. The edge variables in `dropped` are integrated out wherever the edge is off.

    With `summed`, only a term's total is needed.
    """
    structure, terms = graph.structure, {}
    for name in names:
        term = structure.terms[name]
        if name == graph.indicator and summed and not (graph.has_certain_edges or graph.condition):
            term = indicator_density(graph)
        elif name == graph.indicator and not graph.has_certain_edges:  # half the cost of PyMC's two-branch form
            log_odds = graph.prior_log_odds()
            term = structure.value[name] * log_odds - pt.softplus(log_odds)
        elif name == graph.indicator:
            log_odds = graph.prior_log_odds()
            finite = pt.clip(log_odds, -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)
            ruled_out = pt.switch(pt.isinf(log_odds), log_odds < 0, -1)  # the state that has prior probability 0
            term = structure.value[name] * finite - pt.softplus(finite)
            term = pt.switch(pt.eq(structure.value[name], ruled_out), -np.inf, term)
        elif name in dropped:
            term = pt.switch(graph.in_use(name, structure.value), term, 0.0)
        terms[name] = term
    return terms


def by_gene(graph: ModelGraph, terms: dict[str, Variable]) -> Variable:
    """The terms' sum for each gene."""
    n_genes = graph.structure.value["mrna_expression"].shape[0]
    parts: dict[str, list[Variable]] = {"gene": [], "edge": []}
    for name, term in terms.items():
        kind, axis = graph.gene_axes[name]
        parts[kind].append(term.sum(axis=[other for other in range(term.ndim) if other != axis]))
    total = pt.add(pt.zeros(n_genes), *parts["gene"]) if parts["gene"] else pt.zeros(n_genes)
    return total[graph.structure.value["edge_gene"]].inc(pt.add(*parts["edge"])) if parts["edge"] else total


def data_key(graph: ModelGraph) -> Hashable:
    """What `edge_terms` and `by_gene` depend on besides the structure."""
    return graph.has_certain_edges, tuple(graph.gene_axes.items()), tuple(graph.switches.items())


def gene_density(graph: ModelGraph, names: Sequence[str], dropped: Sequence[str] = ()) -> Function:
    """A function that gives each gene's sum of these terms."""
    key = ("gene density", tuple(names), tuple(dropped), data_key(graph))
    return graph.function(key, lambda: [by_gene(graph, edge_terms(graph, names, dropped))])


def why_not_by_gene(graph: ModelGraph, variables: Sequence[str]) -> str | None:
    """None if, given the other variables, the density of these factorises over genes; otherwise the reason."""
    names = graph.structure.terms_with(variables)
    for name in names:
        if name not in graph.gene_axes:
            return f"{name!r} depends on {variables[0]!r} but has no 'gene' or 'edge' dimension"

    # Any two genes differ in some bit of their number, so one of these splits puts them on opposite sides.
    rng = np.random.default_rng(1)
    here, there = graph.random_point(rng, 0.3), graph.random_point(rng, 0.5)
    density = gene_density(graph, names)
    [before] = density(here)
    for bit in range((graph.n_genes - 1).bit_length()):
        for side in (0, 1):
            moved = (np.arange(graph.n_genes) >> bit) % 2 == side
            mixed = mix(graph, here, there, variables, moved)
            if not agree(density(mixed)[0][~moved], before[~moved]):
                culprit = next(n for n in names if not _unmoved(gene_density(graph, [n]), here, mixed, ~moved))
                return f"{culprit!r} ties one gene's {variables[0]!r} to another gene's"
    return None


def require_by_gene(graph: ModelGraph, variables: Sequence[str]) -> None:
    if reason := why_not_by_gene(graph, variables):
        raise UnsupportedModelError(reason)


def mix(graph: ModelGraph, here: Point, there: Point, variables: Sequence[str], moved: np.ndarray) -> Point:
    """`here`, with these variables taken from `there` for the moved genes."""
    return here | {
        name: np.where(moved[graph.gene_of(name, here[name].shape)], there[name], here[name]) for name in variables
    }


def _unmoved(density: Function, here: Point, mixed: Point, genes: np.ndarray) -> bool:
    return agree(density(here)[0][genes], density(mixed)[0][genes])


def agree(ours: np.ndarray, theirs: np.ndarray, size: np.ndarray | float = 0.0) -> bool:
    """Equal up to rounding. `size` is the magnitude of the numbers that they were computed from."""
    return bool(np.allclose(ours, theirs, rtol=1e-10, atol=1e-8 + 1e-10 * np.nan_to_num(np.abs(size), posinf=0)))
