"""Converts fits saved in format 1, whose default model judged each pair alone and was weighed again for its tables.

That weighing is done here once, on loading, so that these fits are as final as any other. Their likelihood was a
Student-t for each pair's association, shifted down by one of `sizes` if the pair was real.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, gammaln, log_expit, logit, logsumexp, stdtrit

from mirzoo.errors import examples

_NEEDED = {"association", "association_df", "mirna_correlation", "null_df", "null_scale", "sizes", "samples_left"}
_MOST_RIVALS = 3
# Row s says which of a pair and its rivals are real in subset s. The pair itself is column 0.
_SUBSETS = (np.arange(2 ** (_MOST_RIVALS + 1))[:, None] >> np.arange(_MOST_RIVALS + 1) & 1).astype(bool)


def converted(fit: xr.DataTree) -> xr.DataTree:
    """The fit in format 2. Only those of the default model change."""
    fit.attrs["format_version"] = 2
    if "constant_data" not in fit.children or not set(fit["constant_data"].data_vars) >= _NEEDED:
        return fit
    data, edges = fit["constant_data"].to_dataset(), fit["edges"].to_dataset()
    experiment = json.loads(fit.attrs.get("experiment", "{}"))
    compares = bool(experiment.get("contrast") or experiment.get("fold_changes"))
    alone, contests = edges["score"].to_numpy(), _contests(fit, compares)
    score = alone.copy()
    score[contests.members[:, 0]] -= contests.loss
    fit["groups"] = xr.Dataset({name: ("group", values) for name, values in _groups(fit, score, contests).items()})
    if "controls" not in fit.children:
        fit["mirnas"] = _mirna_scores(data, edges)
    probability = np.where(score == alone, edges["probability"], expit(score))
    final = {"score": ("edge", score), "probability": ("edge", probability), "pair_probability": edges["probability"]}
    fit["edges"] = edges.assign(final)
    null = data["null_scale"].item() * stdtrit(data["null_df"].item(), np.linspace(0.0025, 0.9975, 200))
    fit["constant_data"] = data.assign(null_association=("quantile", null))
    components = data["components"].item()
    removed = [f"Expression was adjusted for {components} hidden factor{'s' * (components != 1)}."]
    fit.attrs |= {
        "model_notes": json.dumps([*json.loads(fit.attrs.get("model_notes", "[]")), *_notes(fit, experiment)]),
        "remarks": json.dumps(list(_remarks(data, edges, experiment, compares))),
        "method": json.dumps(removed * bool(components)),
        "has_hidden_factors": int(bool(components or data["has_module"].any())),
    }
    return fit


class _Contests(NamedTuple):
    """One row for each likely pair whose gene has other likely pairs of co-expressed miRNAs."""

    members: np.ndarray  # the pair, then its strongest rivals, padded with -1
    log_weight: np.ndarray  # of each of _SUBSETS, normalised
    loss: np.ndarray  # log odds that the pair loses to its rivals
    rivalries: np.ndarray  # 2 × every (pair, rival), the weaker ones too


def _contests(fit: xr.DataTree, compares: bool) -> _Contests:
    data, score = fit["constant_data"], fit["edges"]["score"].to_numpy()
    names = "association", "edge_gene", "edge_mirna", "mirna_correlation"
    u, gene, mirna, correlation = (data[name].to_numpy() for name in names)
    likely = pd.DataFrame({"edge": np.arange(len(u)), "gene": gene})[(score > logit(0.1)) & (u < 0)]
    pair, rival = likely.merge(likely, on="gene").query("edge_x != edge_y")[["edge_x", "edge_y"]].to_numpy().T
    rho = correlation[mirna[pair], mirna[rival]]
    least = 0.3 if compares else np.clip(2.5 / np.sqrt(data["samples_left"].item()), 0.3, 0.7)
    order = np.lexsort((expit(score[rival]) * rho * u[rival], pair))
    pair, rival = rivalries = np.stack([pair, rival])[:, order[rho[order] > least]]

    contested, first, row = np.unique(pair, return_index=True, return_inverse=True)
    place = np.arange(len(pair)) - first[row]
    members = np.full((len(contested), _MOST_RIVALS + 1), -1)
    members[:, 0] = contested
    members[row[place < _MOST_RIVALS], 1 + place[place < _MOST_RIVALS]] = rival[place < _MOST_RIVALS]
    if not len(members):
        return _Contests(members, np.empty((0, len(_SUBSETS))), np.empty(0), rivalries)

    present = members >= 0
    among = correlation[mirna[members][:, :, None], mirna[members][:, None, :]] * present[:, :, None] * present[:, None]
    among = np.where(np.eye(_MOST_RIVALS + 1, dtype=bool), 1.0, 0.995 * among)
    prior = logit(fit["edges"]["prior_probability"].to_numpy()[members].clip(1e-12, 1 - 1e-12))
    shared_prior = logit(-np.expm1(log_expit(-prior) / np.sum(among**2, axis=2))) if compares else prior
    likelihood = _Likelihood.of(fit)
    log_weight = likelihood.of_subsets(u[members] * present, among, np.where(present, shared_prior, -np.inf))
    together = logsumexp(log_weight[:, _SUBSETS[:, 0]], axis=1) - logsumexp(log_weight[:, ~_SUBSETS[:, 0]], axis=1)
    alone = prior[:, 0] + likelihood.log_bayes_factor(u[contested], np.ones(len(contested)))
    return _Contests(members, log_weight, np.maximum(alone - together, 0), rivalries)


class _Likelihood(NamedTuple):
    null_df: float
    null_scale: float
    association_df: float
    sizes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, fit: xr.DataTree) -> _Likelihood:
        data, sizes = fit["constant_data"], fit["constant_data"]["sizes"].to_numpy()
        groups = [fit[name] for name in ("constant_data", "posterior", "wide", "complete") if name in fit.children]
        found = [group["weights"] for group in groups if "weights" in group.data_vars]
        weights = found[0].mean({"chain", "draw"} & {*found[0].dims}).to_numpy() if found else np.empty(0)
        if weights.shape != sizes.shape:
            weights = np.full(len(sizes), 1 / len(sizes))
        return cls(data["null_df"].item(), data["null_scale"].item(), data["association_df"].item(), sizes, weights)

    def log_student(self, x: np.ndarray, width: float | np.ndarray = 1.0) -> np.ndarray:
        df, scale = self.null_df, self.null_scale * width
        constant = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(scale * np.sqrt(np.pi * df))
        return constant - (df + 1) / 2 * np.log1p((x / scale) ** 2 / df)

    def log_bayes_factor(self, u: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Evidence for an effect that shows only in the `share` of the miRNA that is its own."""
        u, sizes = np.minimum(u, 3.0)[..., None], self.sizes * share[..., None]
        factors = self.log_student(u + sizes, np.sqrt(1 + (sizes / 3) ** 2)) - self.log_student(u)
        return np.log(np.exp(factors) @ self.weights)

    def of_subsets(self, u: np.ndarray, among: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Each subset's log posterior: its members enter a regression strongest first, and the others add nothing."""
        root_df, rows = np.sqrt(self.association_df - 2), np.arange(len(u))[:, None]
        correlation, log_weight = np.tanh(u / root_df), np.full((len(u), len(_SUBSETS)), -np.inf)
        for index, subset in enumerate(_SUBSETS):
            row = rows[np.isfinite(prior[:, subset]).all(axis=1)]
            order = np.argsort(correlation[row[:, 0]] - 2 * subset, axis=1)
            factor = np.linalg.cholesky(among[row[:, :, None], order[:, :, None], order[:, None, :]])
            explained = np.linalg.solve(factor, correlation[row, order][:, :, None])[:, :, 0]
            left = np.maximum(1 - np.cumsum(explained**2, axis=1) + explained**2, 1e-6)
            added, real = np.arctanh((explained / np.sqrt(left)).clip(-0.999999, 0.999999)) * root_df, subset.sum()
            own_share = np.diagonal(factor, axis1=1, axis2=2)[:, :real]
            log_weight[row[:, 0], index] = (
                prior[row[:, 0]][:, subset].sum(axis=1)
                + self.log_student(added).sum(axis=1)
                + self.log_bayes_factor(added[:, :real], own_share).sum(axis=1)
            )
        return log_weight - logsumexp(log_weight, axis=1, keepdims=True)


def _groups(fit: xr.DataTree, final_score: np.ndarray, contests: _Contests) -> dict[str, np.ndarray]:
    gene, mirna, score = (fit["edges"][name].to_numpy() for name in ("gene", "mirna", "score"))
    rows = [
        (gene[members[0]], ", ".join(mirna[members]), probability, score[members].max())
        for members, probability in _inseparable(expit(final_score), contests)
    ]
    table = pd.DataFrame(rows, columns=["gene", "mirnas", "probability", "best_score"])
    table = table.astype({"probability": float}).sort_values("probability", ascending=False, kind="stable")
    table["bayes_fdr"] = np.cumsum(1 - table["probability"]) / np.arange(1, len(table) + 1)
    if "controls" in fit.children:
        by_rank = np.minimum.accumulate(fit["controls"]["unresolved_fdr"].to_numpy()[::-1])[::-1].clip(max=1)
        as_good = len(score) - np.searchsorted(np.sort(score), table["best_score"].to_numpy(float))
        table["q_value"] = np.maximum(table["bayes_fdr"], by_rank[as_good - 1])
        table = table.sort_values("q_value", kind="stable")
    columns = table.drop(columns="best_score").items()
    return {name: values.to_numpy(str if name in ("gene", "mirnas") else float) for name, values in columns}


def _inseparable(probability: np.ndarray, contests: _Contests) -> Iterator[tuple[np.ndarray, float]]:
    leaders, (pair, rival), used = contests.members[:, 0], contests.rivalries, np.zeros(len(probability), bool)
    for row in np.argsort(-probability[leaders], kind="stable"):
        start, stop = np.searchsorted(pair, [leaders[row], leaders[row] + 1])
        members = np.r_[leaders[row], rival[start:stop]]
        members = members[probability[members] >= 0.05]
        if len(members) < 2 or used[members].any() or probability[members].max() >= 0.9:
            continue
        subsets = _SUBSETS[:, np.isin(contests.members[row], members)].any(axis=1)
        any_real = min(np.exp(contests.log_weight[row, subsets]).sum(), probability[members].sum(), 1.0)
        if any_real >= 0.5:
            used[members] = True
            yield members[np.argsort(-probability[members], kind="stable")], max(any_real, probability[members].max())


def _mirna_scores(data: xr.Dataset, edges: xr.Dataset) -> xr.Dataset:
    """Each miRNA's associations, weighted by their prior probabilities. A fit with controls has these already."""
    weight, mirna = edges["prior_probability"].to_numpy().clip(1e-12), data["edge_mirna"].to_numpy()
    total = np.bincount(mirna, -weight * data["association"].to_numpy().clip(-4, 4))
    return xr.Dataset({"score": ("mirna", total / np.sqrt(np.bincount(mirna, weight**2)))}, {"mirna": data["mirna"]})


def _notes(fit: xr.DataTree, experiment: dict[str, Any]) -> Iterator[str]:
    data = fit["constant_data"]
    if experiment.get("fold_changes"):
        taken = ", taken as ±1" * bool(experiment["perturbed"])
        yield f"`effect` is the gene's log fold change over the miRNA's{taken}."
        yield "Null: the changes of the genes that each miRNA is not predicted to target."
        return
    named = ", ".join(filter(None, ["the pairs" * bool(experiment.get("paired_by")), fit.attrs.get("covariates")]))
    components, left, mirnas = data["components"].item(), data["samples_left"].item(), data["mirna"].to_numpy()
    yield (
        f"Adjusted for: {named or 'the mean'} and {components} hidden factor{'s' * (components != 1)}, which leaves "
        f"{left} of {data.sizes['sample']} degrees of freedom. `effect` is the least-squares slope after that."
    )
    if len(owners := mirnas[data["has_module"].to_numpy() > 0]):
        yield f"Also removed: modules, that is, targets of {examples(owners, 5)} that move together for another reason."
    if flat := int(np.isinf(data["slope_high"]).sum()):
        yield f"{flat:,} pairs cannot be judged, because the covariates explain all of their miRNA or gene."
    lacking = mirnas[data["has_background"].to_numpy() == 0]
    if len(lacking) == len(mirnas):
        yield "Null: each miRNA's positive associations, as there are too few unpredicted genes to serve as background."
        return
    measure = "ranks among" if data["by_rank"].item() else "associations with"
    yield f"Null: each miRNA's {measure} genes it is not predicted to target."
    if len(lacking):
        yield f"There are too few such genes for {examples(lacking, 5)}, so positive associations stand in."


def _remarks(data: xr.Dataset, edges: xr.Dataset, experiment: dict[str, Any], compares: bool) -> Iterator[str]:
    correlation = data["mirna_correlation"].to_numpy()
    if experiment.get("fold_changes") and (unchanged := np.diagonal(correlation) == 0).any():
        yield (
            f"{unchanged.sum():,} of the {len(unchanged):,} miRNAs do not change (p > 0.05), so fold changes say "
            "nothing about their pairs."
        )
    has_partner = np.sum(correlation > 0.8, axis=1) > 1
    if (compares or data["samples_left"].item() < 20) and has_partner.any():
        targets = pd.Series(np.bincount(data["edge_mirna"], edges["probability"]), data["mirna"].to_numpy())
        names = targets[has_partner].sort_values(ascending=False).index
        known = ["sequence scores", *["abundance"] * (not experiment.get("perturbed"))]
        known += ["fold change"] * ("response" in data)
        yield (
            f"{len(names):,} miRNAs ({examples(names)}) each move together with another, so expression cannot tell "
            f"which of them represses a gene that they share. Such pairs are ranked by what else is known: "
            f"{', '.join(known)}, and how each miRNA's other candidates behave."
        )
    if compares and not data["matches_sites"].item():
        yield (
            "The predictions cover few miRNAs, so the other genes could not be matched to the candidates for UTR "
            "length, which sways RNA-seq fold changes. Give the predictions of all miRNAs, even to ask about one."
        )
