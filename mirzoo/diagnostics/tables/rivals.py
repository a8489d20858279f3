"""Co-expressed miRNAs that claim the same gene.

A model that judges each pair alone also credits a miRNA that merely follows the true regulator. Here each likely pair
is judged again together with its rivals, over every subset of them that could be the real regulators.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import expit, log_expit, logit, logsumexp

from mirzoo.data.associations.null import Null
from mirzoo.data.associations.standardising import fisher_z
from mirzoo.data.experiment import Experiment
from mirzoo.diagnostics.tables.contents import posterior_mean

LEAST_PROBABILITY = 0.1
LEAST_CORRELATION = 0.3
MOST_RIVALS = 3
# Row s says which of a pair and its rivals are real in subset s. The pair itself is column 0.
SUBSETS = (np.arange(2 ** (MOST_RIVALS + 1))[:, None] >> np.arange(MOST_RIVALS + 1) & 1).astype(bool)


class Contests(NamedTuple):
    """One row for each pair that has rivals. All numbers are edge indices but for `log_weight` and `loss`."""

    members: np.ndarray  # the pair, then its strongest rivals, padded with -1
    log_weight: np.ndarray  # of each of SUBSETS, normalised
    loss: np.ndarray  # log odds that the pair loses to its rivals
    rivalries: np.ndarray  # 2 × every (pair, rival), the weaker ones too


def judges_pairs_alone(fit: xr.DataTree) -> bool:
    """Whether the fit holds one association a pair. A joint regression has already weighed rivals itself."""
    needed = {"association", "association_df", "mirna_correlation", "null_df", "null_scale", "sizes", "samples_left"}
    return "constant_data" in fit.children and needed <= set(fit["constant_data"].data_vars)


def resolved_scores(fit: xr.DataTree, *, mirrored: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's score with its rivals weighed, and alone.

    `mirrored` gives the scores that the same priors and parameters would give if every association had the other sign.
    """
    alone = fit["edges"]["score"].to_numpy()
    if not judges_pairs_alone(fit):
        return alone, alone
    u = fit["constant_data"]["association"].to_numpy()
    if mirrored:
        evidence, order = fit["edges"]["log_bayes_factor"].to_numpy(), np.argsort(u)
        alone, u = alone - evidence + np.interp(-u, u[order], evidence[order]), -u
    found = contests(fit, alone, u)
    resolved = alone.copy()
    resolved[found.members[:, 0]] -= found.loss
    return resolved, alone


def contests(fit: xr.DataTree, score: np.ndarray, u: np.ndarray) -> Contests:
    data = fit["constant_data"]
    gene, mirna, correlation = (data[name].to_numpy() for name in ("edge_gene", "edge_mirna", "mirna_correlation"))
    likely = np.flatnonzero((score > logit(LEAST_PROBABILITY)) & (u < 0))
    pair, rival = likely[_sharing(gene[likely])]
    rho = correlation[mirna[pair], mirna[rival]]
    # The background already allows for miRNAs that correlate by chance, as many do in few samples.
    least = np.clip(2.5 / np.sqrt(data["samples_left"].item()), LEAST_CORRELATION, 0.7)
    compares = Experiment.of(fit).compares
    least = LEAST_CORRELATION if compares else least  # a shared response to a treatment is no chance
    order = np.lexsort((expit(score[rival]) * rho * u[rival], pair))
    pair, rival = rivalries = np.stack([pair, rival])[:, order[rho[order] > least]]

    contested, first, row = np.unique(pair, return_index=True, return_inverse=True)
    place = np.arange(len(pair)) - first[row]
    members = np.full((len(contested), MOST_RIVALS + 1), -1)
    members[:, 0] = contested
    members[row[place < MOST_RIVALS], 1 + place[place < MOST_RIVALS]] = rival[place < MOST_RIVALS]
    if not len(members):
        return Contests(members, np.empty((0, len(SUBSETS))), np.empty(0), rivalries)

    present = members >= 0
    among = correlation[mirna[members][:, :, None], mirna[members][:, None, :]] * present[:, :, None] * present[:, None]
    # Even identical miRNAs get slightly different associations, each from its own background.
    among = np.where(np.eye(MOST_RIVALS + 1, dtype=bool), 1.0, 0.995 * among)
    prior = logit(fit["edges"]["prior_probability"].to_numpy()[members].clip(1e-12, 1 - 1e-12))
    own_prior = prior
    if compares:
        # Many miRNAs follow a treatment as one, and each one's prior was learned from the targets of them all.
        own_prior = logit(-np.expm1(log_expit(-prior) / np.sum(among**2, axis=2)))
    mixture = _Mixture.of(fit)
    log_weight = _subset_log_weights(u[members] * present, among, np.where(present, own_prior, -np.inf), mixture)
    together = logsumexp(log_weight[:, SUBSETS[:, 0]], axis=1) - logsumexp(log_weight[:, ~SUBSETS[:, 0]], axis=1)
    alone = prior[:, 0] + mixture.log_bayes_factor(u[contested], np.ones(len(contested)))
    return Contests(members, log_weight, np.maximum(alone - together, 0), rivalries)


class _Mixture(NamedTuple):
    null: Null
    sizes: np.ndarray
    weights: np.ndarray
    df: float

    @classmethod
    def of(cls, fit: xr.DataTree) -> _Mixture:
        data = fit["constant_data"]
        sizes, weights = data["sizes"].to_numpy(), posterior_mean(fit, "weights")
        if weights is None or weights.shape != sizes.shape:
            weights = np.full(len(sizes), 1 / len(sizes))
        null = Null(data["null_df"].item(), data["null_scale"].item())
        return cls(null, sizes, weights, data["association_df"].item())

    def log_bayes_factor(self, u: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Evidence for an effect that shows only in the `share` of the miRNA that is its own."""
        return np.log(np.exp(self.null.size_log_bayes_factors(u, self.sizes * share[..., None])) @ self.weights)


def _subset_log_weights(u: np.ndarray, among: np.ndarray, prior: np.ndarray, mixture: _Mixture) -> np.ndarray:
    """Posterior of each subset: its members enter a regression strongest first, and the others must add nothing."""
    correlation = np.tanh(u / np.sqrt(mixture.df - 2))
    rows = np.arange(len(u))[:, None]
    log_weight = np.full((len(u), len(SUBSETS)), -np.inf)
    for index, subset in enumerate(SUBSETS):
        row = rows[np.isfinite(prior[:, subset]).all(axis=1)]
        order = np.argsort(correlation[row[:, 0]] - 2 * subset, axis=1)
        factor = np.linalg.cholesky(among[row[:, :, None], order[:, :, None], order[:, None, :]])
        explained = np.linalg.solve(factor, correlation[row, order][:, :, None])[:, :, 0]
        left = np.maximum(1 - np.cumsum(explained**2, axis=1) + explained**2, 1e-6)
        added, real = fisher_z(explained / np.sqrt(left), mixture.df), subset.sum()
        own_share = np.diagonal(factor, axis1=1, axis2=2)[:, :real]
        log_weight[row[:, 0], index] = (
            prior[row[:, 0]][:, subset].sum(axis=1)
            + mixture.null.log_density(added).sum(axis=1)
            + mixture.log_bayes_factor(added[:, :real], own_share).sum(axis=1)
        )
    return log_weight - logsumexp(log_weight, axis=1, keepdims=True)


def _sharing(labels: np.ndarray) -> np.ndarray:
    """2 × every ordered pair of different positions with the same label."""
    order = np.argsort(labels, kind="stable")
    stop = np.searchsorted(labels[order], labels[order], "right")
    size = stop - np.searchsorted(labels[order], labels[order], "left")
    one = np.repeat(np.arange(len(labels)), size)
    other = np.arange(len(one)) - np.repeat(np.cumsum(size) - stop, size)
    return order[np.stack([one, other])[:, one != other]]
