"""Checks that an edited model of seed families still means what the tables of its families and members assume.

Those tables were worked out while the model was built: from the study's own data, and for pairs that repress.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr

from mirzoo.errors import InputError
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.provenance import record_of

OTHER_DATA = (
    "The model's data were changed after it was built. The fit is of the changed data, so it reports family–gene pairs "
    "only, without the miRNAs' own tests or the slopes, which come from the study."
)
_LEAST_AGREEMENT = 0.9  # the correlation between the pairs' present associations and the recorded ones
_MOST_RISING = 0.1  # of the real pairs, under the prior


class _Probe(NamedTuple):
    """One edge of each gene, so that its effect shows alone in its gene's row."""

    likelihood: str
    observed: np.ndarray  # gene × component
    edges: np.ndarray
    genes: np.ndarray
    activities: np.ndarray  # edge × component


def _probe(graph: ModelGraph) -> _Probe | None:
    names = [name for name in graph.structure.observed if graph.is_on(name, "gene", "component")]
    if "families" not in record_of(graph.model) or not names:
        return None
    counts = np.diff(graph.first_edge)
    genes = np.flatnonzero(counts)
    edges = graph.first_edge[genes] + np.random.default_rng(0).integers(counts[genes])
    [observed], activities = graph.values(names[0])({}), graph.values("activities")(graph.example)[0]
    return _Probe(names[0], observed, edges, genes, activities[genes % len(activities), graph.edge_mirna[edges]])


def has_other_data(graph: ModelGraph) -> bool:
    """Whether the model has tables of families, but no longer observes the data that they were made from."""
    if (probe := _probe(graph)) is None:
        return False
    members: Mapping[str, xr.DataArray] = record_of(graph.model)["families"]["members"]
    recorded = np.zeros(graph.n_edges)
    recorded[members["edge_pair"].to_numpy()] = members["association"].to_numpy()
    recorded, present = recorded[probe.edges], np.vecdot(probe.observed[probe.genes], probe.activities)
    return bool(recorded @ present < _LEAST_AGREEMENT * np.linalg.norm(recorded) * np.linalg.norm(present))


def require_repression(graph: ModelGraph) -> None:
    """Refuse a model of families in which a real pair may well raise its gene."""
    if graph.indicator is None or (probe := _probe(graph)) is None:
        return
    point, rng = dict(graph.example), np.random.default_rng(0)
    for name in graph.structure.free:
        if name != graph.indicator and graph.is_on(name, "edge") and graph.can_draw(name):
            [point[name]] = graph.draws(name)(point, rng)
    none, mean = np.zeros_like(point[graph.indicator]), graph.mean(probe.likelihood)
    some = none.copy()
    some[..., probe.edges] = 1
    [without], [with_edges] = (mean(point | {graph.indicator: active}) for active in (none, some))
    change = np.broadcast_to(with_edges - without, probe.observed.shape)[probe.genes]
    if (rising := np.mean(np.vecdot(change, probe.activities) > 0)) > _MOST_RISING:
        raise InputError(
            f"In this model {rising:.0%} of the real pairs would raise their gene, but its test of each family and its "
            "tables are of repression only. Keep `shift` positive and its sign in the mean as it was. For effects of "
            "either sign, edit `stingo`."
        )
