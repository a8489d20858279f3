"""The `edges` group of a fit, from the chains' running sums."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy import special

from mirzoo.inference.accumulators import compact, condition_columns, slope_scores
from mirzoo.inference.chain import Chain
from mirzoo.inference.engines.base import Engine, Variational
from mirzoo.inference.engines.edge_products import products
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.provenance import record_of

_TINY = 1e-300
_TAIL = 0.025
_FEWEST_FOR_QUANTILES = 200  # draws


def probabilities(chains: Sequence[Chain]) -> xr.Dataset:
    """The probabilities and their Monte Carlo error, which is all that the stopping rule needs."""
    if "probability" not in chains[0].sums:
        return xr.Dataset()
    n_draws = sum(chain.n_draws for chain in chains)
    probability = np.minimum(_total(chains, "probability") / n_draws, 1)
    # Batches of all chains around their common mean, so that chains which disagree show up as error.
    batches = [(chain.batches.length, mean) for chain in chains for mean in chain.batches.means()]
    spread = sum(length * (mean - probability) ** 2 for length, mean in batches)
    mcse = np.sqrt(spread / (len(batches) - 1) / n_draws) if len(batches) > 1 else np.full_like(probability, np.nan)
    by_chain = [np.minimum(chain.sums["probability"] / chain.n_draws, 1) for chain in chains]
    return xr.Dataset(
        {
            "probability": ("edge", probability),
            "chain_probability": (("chain", "edge"), by_chain),
            "mcse": ("edge", mcse),
        }
    )


def summarize_edges(engine: Engine, chains: Sequence[Chain], edges: xr.Dataset) -> xr.Dataset:
    """Complete the `probabilities` to one standard set of columns, whatever the model and engine."""
    graph, n_draws = engine.graph, sum(chain.n_draws for chain in chains)
    two_sided = any("rising" in chain.sums for chain in chains)
    columns = _effects(graph, chains, two_sided)
    if "probability" in chains[0].sums:
        on, off = _total(chains, "probability"), _total(chains, "complement")
        prior = _total(chains, "prior") / n_draws
        log_odds = _log(on) - _log(off)
        columns |= {"prior_probability": prior, "log_bayes_factor": log_odds - _log(prior) + _log(1 - prior)}
        columns["score"] = log_odds
        if two_sided:  # an edge that raises its gene is no evidence of repression
            rising = np.minimum(_total(chains, "rising") / np.maximum(_total(chains, "weight"), _TINY), 1) * on
            columns["score"] = _log(on - rising) - _log(off + rising)
    elif mirrored := [chain.mirrored for chain in chains if chain.mirrored and "weight" in chain.sums]:
        mean, mean_square, rising = (_total(chains, name) / n_draws for name in ("slope", "slope_square", "rising"))
        columns |= slope_scores(mirrored, mean, mean_square) | _quantiles(graph, chains)
        columns["probability_negative"] = 1 - rising
    else:
        with np.errstate(all="ignore"):
            columns["score"] = -columns["effect"] / (columns["effect_high"] - columns["effect_low"]) * 2 * 1.96
    # Fold changes come without samples, and a family's correlations are its members'.
    if len(graph.model.coords["sample"]) and "families" not in record_of(graph.model):
        columns["correlation"] = _correlation(graph)
    columns |= {name: np.sum([chain.columns[name] for chain in chains], 0) / n_draws for name in chains[0].columns}
    if by_condition := [chain.by_condition for chain in chains if chain.by_condition]:
        columns |= condition_columns(graph, by_condition, n_draws)
    if isinstance(engine, Variational):
        del columns["effect_low"], columns["effect_high"]
        edges = edges.assign_attrs(uncalibrated=1)

    coords = graph.model.coords
    names: dict[str, object] = {"edge": np.arange(graph.n_edges)}
    for dim in (dim for dim in coords if graph.is_on(f"edge_{dim}", "edge")):  # `mirna`, `gene` and the model's own
        names[dim] = "edge", np.array(coords[dim], object)[graph.model[f"edge_{dim}"].get_value()]
    edges = edges.assign({name: ("edge", values) for name, values in columns.items()})
    return edges.assign_coords(names).assign_attrs(two_sided=int(two_sided))


def _total(chains: Sequence[Chain], name: str) -> np.ndarray:
    return np.sum([chain.sums[name] for chain in chains], axis=0)


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _TINY))


def _effects(graph: ModelGraph, chains: Sequence[Chain], two_sided: bool) -> dict[str, np.ndarray]:
    """The model's `slope` given the edge, with a 95% interval."""
    columns = {"effect": "slope", "effect_low": "slope_low", "effect_high": "slope_high"}
    if "weight" not in chains[0].sums:  # the slope is data, if the model has one
        return {
            column: graph.per_edge(name)(graph.example)[0]
            if name in graph.structure.value
            else np.full(graph.n_edges, np.nan)
            for column, name in columns.items()
        }
    with np.errstate(all="ignore"):
        weight = _total(chains, "weight")
        mean = _total(chains, "slope") / weight
        variance = np.maximum(_total(chains, "slope_square") / weight - mean**2, 1e-12 * mean**2)
        if two_sided:
            half_width = special.ndtri(1 - _TAIL) * np.sqrt(variance)
            low, high = mean - half_width, mean + half_width
        else:  # a gamma with these moments: exponential for a weak edge, normal for a strong one, never crossing zero
            low, high = (variance / mean * special.gammaincinv(mean**2 / variance, q) for q in (1 - _TAIL, _TAIL))
    return dict(zip(columns, (mean, low, high), strict=True))


def _quantiles(graph: ModelGraph, chains: Sequence[Chain]) -> dict[str, np.ndarray]:
    """The slope's interval from the thinned draws. With too few of them, the interval from its moments is better."""
    if sum(len(chain.kept.points) for chain in chains) < _FEWEST_FOR_QUANTILES:
        return {}
    slope = graph.per_edge("slope")
    draws = [compact(slope(point)[0]) for chain in chains for point in chain.kept_points(len(chain.kept.points))]
    low, high = np.quantile(draws, [_TAIL, 1 - _TAIL], axis=0, method="median_unbiased")
    return {"effect_low": low, "effect_high": high}


def _correlation(graph: ModelGraph) -> np.ndarray:
    if graph.is_on("correlation", "edge"):  # not every edge ends at an mRNA
        return graph.values("correlation")({})[0]
    return correlations(graph.edge_gene, graph.edge_mirna, *graph.values("mrna_expression", "mirna_expression")({}))


def correlations(edge_gene: np.ndarray, edge_mirna: np.ndarray, gene: np.ndarray, mirna: np.ndarray) -> np.ndarray:
    """Pearson's, between the rows of each edge's gene and miRNA. The edges are sorted by gene."""
    first_edge, gene = np.searchsorted(edge_gene, np.arange(len(gene) + 1)), np.ascontiguousarray(gene)
    centred = np.ascontiguousarray(mirna - mirna.mean(axis=1, keepdims=True))
    covariance = products(first_edge, edge_mirna.astype(np.int64), centred, gene)
    gene_sd = np.concatenate([rows.std(axis=1) for rows in np.array_split(gene, 16)])  # spares a copy of the table
    scale = gene_sd[edge_gene] * mirna.std(axis=1)[edge_mirna] * gene.shape[1]
    return (covariance / np.where(scale > 0, scale, np.nan)).clip(-1, 1)
