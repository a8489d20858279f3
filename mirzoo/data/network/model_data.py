"""What a network puts into a PyMC model. This imports PyMC."""

import numpy as np
import pandas as pd
import pymc as pm

from mirzoo.data.candidates import Candidates
from mirzoo.data.linear_algebra import complement
from mirzoo.data.network.graph import LEVELS, MIRNA, PROTEIN, Network
from mirzoo.provenance import record_notes


def edge_model(network: Network) -> pm.Model:
    """See `Network.model`."""
    pairs, n_samples = network.study.pairs, len(network.basis)
    is_protein = (network.features["kind"].to_numpy() == PROTEIN)[network.edge_target]
    labels = (network.features["kind"] + " " + network.features["name"]).to_numpy(object)
    with network.study.model(_rank_quantiles(pairs)) as model:
        model.add_coords(
            {
                "feature": labels,
                "protein": network.features["name"].to_numpy(object)[network.protein_feature],
                "link": range(len(network.link_target)),
                "regulator_kind": [MIRNA],
                "target_kind": LEVELS,
            }
        )
        pm.Data("feature_values", network.values, dims=("feature", "sample"))
        pm.Data("feature_measured", network.measured.astype("int8"), dims=("feature", "sample"))
        pm.Data("protein_feature", network.protein_feature, dims="protein")
        pm.Data("protein_mrna", network.protein_mrna, dims="protein")
        pm.Data("edge_regulator_kind", np.zeros(len(pairs), "int8"), dims="edge")
        pm.Data("edge_target_kind", is_protein.astype("int8"), dims="edge")
        pm.Data("edge_target", network.edge_target, dims="edge")
        pm.Data("correlation", _correlation(network), dims="edge")
        pm.Data("rises_count_as_false", 1)  # so that the negated control applies, though slopes have either sign
        pm.Data("link_regulator", network.link_regulator, dims="link")
        pm.Data("link_target", network.link_target, dims="link")
        if network.basis.shape[1] > 1:
            model.add_coord("covariate", np.arange(network.basis.shape[1] - 1))
            pm.Data("covariates", network.basis[:, 1:].T * np.sqrt(n_samples), dims=("covariate", "sample"))
    record_notes(model, network.notes)
    return model


def joint_model(network: Network) -> pm.Model:
    """See `Network.joint_model`."""
    standardized, spread = network.adjusted()
    directions = complement(network.basis)
    unit = np.minimum(np.arange(len(network.features)), network.n_units)
    unit[network.protein_mrna] = unit[network.protein_feature]
    feature, sample = np.nonzero(~network.measured)
    with edge_model(network) as model:
        model.add_coords(
            {
                "unit": model.coords["feature"][: network.n_units],
                "direction": np.arange(directions.shape[1]),
                "missing": np.arange(len(feature)),
            }
        )
        pm.Data("standardized", standardized @ directions, dims=("feature", "direction"))
        pm.Data("feature_sd", spread, dims="feature")
        pm.Data("feature_unit", unit, dims="feature")
        pm.Data("predicted", _predicted(network), dims="edge")
        pm.Data("missing_feature", feature, dims="missing")
        pm.Data("missing_direction", directions[sample], dims=("missing", "direction"))
    return model


def _predicted(network: Network) -> np.ndarray:
    listed, pairs = network.study.predictions, network.study.pairs
    if listed is None or not network.study.judges_all_pairs:
        return np.full(len(pairs), float(listed is not None))
    known = pd.MultiIndex.from_frame(listed[["mirna", "gene"]])
    return np.where(pd.MultiIndex.from_frame(pairs.names()).isin(known), 1.0, -1.0)


def _correlation(network: Network) -> np.ndarray:
    """Of each edge's two ends, over the samples in which its target was measured."""
    centred = network.values - network.values.mean(axis=1, keepdims=True, where=network.measured)
    x, y = centred[: len(network.study.pairs.mirnas)], centred * network.measured
    at = network.study.pairs.edge_mirna, network.edge_target
    n, seen = network.measured.sum(axis=1)[network.edge_target], network.measured.T.astype(float)
    variation = (x**2 @ seen)[at] - (x @ seen)[at] ** 2 / n
    product = variation * (y**2).sum(axis=1)[network.edge_target]
    return (x @ y.T)[at] / np.sqrt(np.where(product > 0, product, np.inf))


def _rank_quantiles(pairs: Candidates) -> np.ndarray:
    """Each score's place among its source's, between 0 and 1; 0 where there is none."""
    scores = pd.DataFrame(pairs.scores)
    return np.nan_to_num(((scores.rank() - 0.5) / scores.count()).to_numpy(float))
