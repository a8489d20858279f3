"""The methods that the paper compares its own with, scored as those are: by how often resamples select an edge."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mirzoo.data.linear_algebra import standardized
from mirzoo.data.network.graph import ENDS, LEVELS, MIRNA, MRNA, PROTEIN, find_network
from mirzoo.data.study import Study
from mirzoo.data.validation import check_known
from mirzoo.errors import InputError
from mirzoo.methods.baselines import lasso_weights
from mirzoo.methods.mmhc import mmhc
from mirzoo.methods.resampling import resample

MOST_FEATURES = 1000


def baselines(study: Study, targets: Iterable[str], *, resamples: int = 25, seed: int = 0) -> dict[str, pd.DataFrame]:
    """`MMHC`, `Lasso` and `Lasso, no protein`, as tables like `network`'s, on the resamples that `mbs` would take.

    As in the paper's simulations they consider every regulator, and adjust for nothing.
    """
    network = find_network(study)
    nodes = network.features
    if len(nodes) > MOST_FEATURES:
        raise InputError(
            f"The baselines take up to {MOST_FEATURES:,} features, not {len(nodes):,}. Use `study.subset`."
        )
    kind, name = nodes["kind"].to_numpy(), nodes["name"].to_numpy()
    targets = check_known(targets, pd.Index(name[kind == PROTEIN]), "genes with a protein")
    rng = np.random.default_rng(seed)
    tables = [network.values[:, samples] for samples in resample(network.study, resamples, rng)]
    whole, parts = standardized(network.values), [standardized(table) for table in tables]
    in_graph = np.mean([mmhc(table, rng) for table in tables], axis=0)

    found: dict[str, list[pd.DataFrame]] = {"MMHC": [], "Lasso": [], "Lasso, no protein": []}
    for gene in targets:
        own = {level: np.flatnonzero((name == gene) & (kind == level)).item() for level in LEVELS}
        regulators, mirnas = (
            np.flatnonzero((kind == MIRNA) | (kind == PROTEIN) & (name != gene)),
            np.flatnonzero(kind == MIRNA),
        )
        without_protein = _lasso_frequency(whole, parts, own[MRNA], mirnas)
        for level, other in (LEVELS, LEVELS[::-1]):
            lasso = _lasso_frequency(whole, parts, own[level], np.append(regulators, own[other]))
            for method, frequency in zip(found, (in_graph[own[level]], lasso, without_protein), strict=True):
                ends = dict(zip(ENDS, (name[regulators], kind[regulators], gene, level), strict=True))
                found[method].append(pd.DataFrame(ends | {"frequency": frequency[regulators]}))
    return {method: pd.concat(rows, ignore_index=True) for method, rows in found.items()}


def _lasso_frequency(whole: np.ndarray, parts: list[np.ndarray], target: int, regressors: np.ndarray) -> np.ndarray:
    """How often each feature is selected, at one penalty chosen by five-fold cross-validation on all samples."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LassoCV

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        penalty = LassoCV(alphas=20, eps=0.01, cv=5, tol=1e-3).fit(whole[regressors].T, whole[target]).alpha_
    weights = [lasso_weights(np.asfortranarray(x[regressors].T), x[target].copy(), penalty, False) for x in parts]
    frequency = np.zeros(len(whole))
    frequency[regressors] = np.mean(np.not_equal(weights, 0), axis=0)
    return frequency
