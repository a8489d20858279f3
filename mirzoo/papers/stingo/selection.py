"""The network that a cutoff on the probabilities selects, how well it fits, and its effects over time."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import csr_array
from scipy.special import expit

from mirzoo.data.linear_algebra import centred, residuals, standardized
from mirzoo.errors import InputError
from mirzoo.results.contents import posterior_mean, removed_directions
from mirzoo.results.edges import edges

_GENES_COMPARED = 500  # to tell how the model prepared the tables
# The paper's cutoffs: for the network, for estimated effects, and for changes with time.
CUTOFF, EFFECT_CUTOFF, CHANGE_CUTOFF = 0.8, 0.15, 0.1
_CUTOFFS = np.round(np.arange(0.95, 0.04, -0.05), 2)
_EFFECTS = ("effect", "effect_low", "effect_high")


class Regression(NamedTuple):
    """The tables as the model saw them, less any covariates."""

    y: np.ndarray  # gene × sample
    x: list[np.ndarray]  # miRNA × sample: for all samples, then for each later time
    gene: np.ndarray  # of each edge
    mirna: np.ndarray


def regression_in(fit: xr.DataTree) -> Regression | None:
    """None unless the fit is of a regression of each gene on its miRNAs, with an indicator and an effect a pair."""
    if not {"complete", "observed_data", "edges"} <= set(fit.children) or "probability" not in fit["edges"]:
        return None
    data, observed, effect = fit["constant_data"], fit["observed_data"].data_vars, fit["complete"].get("effect")
    if effect is None or effect.dims[2:] != ("edge",) or list(observed) != ["mrna"]:
        return None
    if set(observed["mrna"].dims) != {"gene", "sample"} or observed["mrna"].dtype.kind != "f":
        return None
    y = observed["mrna"].transpose("gene", "sample").to_numpy()
    rows = slice(None, None, 1 + len(y) // _GENES_COMPARED)
    genes = _preparations(data["mrna_expression"].to_numpy()[rows])
    mirnas = _preparations(data["mirna_expression"].to_numpy())
    x = next((table for candidate, table in zip(genes, mirnas, strict=True) if np.allclose(candidate, y[rows])), None)
    if x is None:
        return None
    tables = [y, x]
    if "later" in fit.children:
        if not {"at_time", "later_centring"} <= set(data.data_vars):
            return None
        later = x * data["at_time"].to_numpy()[1:, None]
        tables += list(later - data["later_centring"].item() * later.mean(axis=2, keepdims=True))
    if (removed := removed_directions(fit)) is not None:
        tables = [residuals(table, removed.directions) for table in tables]
    return Regression(tables[0], tables[1:], data["edge_gene"].to_numpy(), data["edge_mirna"].to_numpy())


def _preparations(table: np.ndarray) -> list[np.ndarray]:
    """The table under each choice of the model's `preprocess`."""
    return [centred(table), standardized(table), table]


def require_regression(fit: xr.DataTree) -> Regression:
    found = regression_in(fit) if isinstance(fit, xr.DataTree) else None
    if found is None:
        raise InputError("This analysis needs a sampled fit of `mirzoo.models.stingo`, or of an edited copy of it.")
    return found


def checked_cutoffs(cutoffs: float | Iterable[float]) -> list[float]:
    values = list(cutoffs) if isinstance(cutoffs, Iterable) else [cutoffs]
    if not values or not all(isinstance(value, int | float | np.number) and 0 <= value <= 1 for value in values):
        raise InputError(f"A cutoff is a probability from 0 to 1, such as {CUTOFF}, not {cutoffs!r}.")
    return values


def selected(fit: xr.DataTree, cutoff: float = CUTOFF) -> pd.DataFrame:
    """The rows of `mirzoo.edges` with a probability of at least `cutoff` (the network of Figure 4).

    Returns
    -------
    pandas.DataFrame
    """
    checked_cutoffs([cutoff])
    table = edges(fit)
    if "probability" not in table:
        raise InputError("This fit has scores but no probabilities, so a cutoff selects nothing. Fit it by sampling.")
    return table[table["probability"] >= cutoff]


def network_sizes(fit: xr.DataTree, cutoffs: float | Iterable[float] = (0.9, 0.8, 0.5)) -> pd.DataFrame:
    """Count what each cutoff selects, with its Bayesian false discovery rate (Section 5.2).

    Returns
    -------
    pandas.DataFrame
        For each `cutoff`: the numbers of `pairs`, `genes` and `mirnas`, and the model's own `bayes_fdr`.
    """
    cutoffs = checked_cutoffs(cutoffs)
    table, rows = selected(fit, min(cutoffs)), []
    for cutoff in cutoffs:
        chosen = table[table["probability"] >= cutoff]
        counts = len(chosen), chosen["gene"].nunique(), chosen["mirna"].nunique()
        rows.append((cutoff, *counts, 1 - chosen["probability"].mean()))
    return pd.DataFrame(rows, columns=["cutoff", "pairs", "genes", "mirnas", "bayes_fdr"])


def network_overlap(fits: Mapping[str, xr.DataTree], cutoff: float = CUTOFF) -> pd.DataFrame:
    """Count what the networks of several fits, such as those with and without time, have in common.

    Returns
    -------
    pandas.DataFrame
        The numbers of `pairs`, `genes` and `mirnas` that each fit selects and, in a last row, that all of them do.
    """
    require_several(fits)
    networks, counts = [selected(fit, cutoff) for fit in fits.values()], {}
    for kind, columns in {"pairs": ["mirna", "gene"], "genes": ["gene"], "mirnas": ["mirna"]}.items():
        members = [set(network[columns].itertuples(index=False)) for network in networks]
        counts[kind] = [*map(len, members), len(set.intersection(*members))]
    return pd.DataFrame(counts, [*fits, "in common"])


def require_several(fits: Mapping[str, xr.DataTree]) -> None:
    if not isinstance(fits, dict) or len(fits) < 2 or not all(isinstance(fit, xr.DataTree) for fit in fits.values()):
        raise InputError('Give two or more fits by name, such as {"control": fit, "treated": other}.')


def r_squared(
    fit: xr.DataTree, cutoffs: float | Iterable[float] = _CUTOFFS, change_cutoff: float = CHANGE_CUTOFF
) -> pd.DataFrame:
    """The share of the genes' variance that the selected pairs' posterior mean effects explain (Section 5.2).

    A time-dependent fit adds those `changes` of the selected pairs whose probability is at least `change_cutoff`.
    The share is of what any covariates leave, and is measured on the fitted samples.

    Returns
    -------
    pandas.DataFrame
        For each `cutoff`: the number of `pairs`, and `r_squared`.
    """
    y, x, gene, mirna = require_regression(fit)
    checked_cutoffs([change_cutoff])
    probability, effect = (fit["edges"][name].to_numpy() for name in ("probability", "effect"))
    slopes, kept = effect[None], np.ones((1, len(effect)), bool)
    if "later" in fit.children:
        slopes = np.vstack([slopes, fit["later"]["effect"].to_numpy() - effect])
        kept = np.vstack([kept, fit["later"]["change_probability"].to_numpy() >= change_cutoff])
    means, total, rows = np.nan_to_num(probability * slopes), np.vdot(y, y), []
    for cutoff in checked_cutoffs(cutoffs):
        terms, residual = kept & (probability >= cutoff), y
        for table, values, chosen in zip(x, means, terms, strict=True):
            matrix = csr_array((values[chosen], (gene[chosen], mirna[chosen])), shape=(len(y), len(table)))
            residual = residual - matrix @ table
        rows.append((cutoff, terms[0].sum(), terms[1:].sum(), 1 - np.vdot(residual, residual) / total))
    table = pd.DataFrame(rows, columns=["cutoff", "pairs", "changes", "r_squared"])
    return table if "later" in fit.children else table.drop(columns="changes")


def sign_check(fit: xr.DataTree, cutoffs: float | Iterable[float] = (0.2, EFFECT_CUTOFF)) -> pd.DataFrame:
    """The share of slopes that are negative when each gene is regressed freely on its selected miRNAs (Section 5.2).

    The slopes are over all times together.

    Returns
    -------
    pandas.DataFrame
        For each `cutoff`: the number of `pairs`, those `skipped` because their gene's selected miRNAs are collinear,
        and `share_negative`.
    """
    y, [x, *_], gene, mirna = require_regression(fit)
    probability, gram, rows = fit["edges"]["probability"].to_numpy(), x @ x.T, []
    for cutoff in checked_cutoffs(cutoffs):
        chosen = np.flatnonzero(probability >= cutoff)
        counts, negative, solved = np.bincount(gene[chosen])[gene[chosen]], 0, 0
        for count in np.unique(counts[counts <= y.shape[1]]):
            by_gene = chosen[counts == count].reshape(-1, count)
            grams = gram[mirna[by_gene][:, :, None], mirna[by_gene][:, None, :]]
            regular = np.linalg.eigvalsh(grams)[:, 0] > 1e-10 * gram.diagonal().max()
            by_gene = by_gene[regular]
            slopes = np.linalg.solve(grams[regular], x[mirna[by_gene]] @ y[gene[by_gene[:, 0]], :, None])
            negative, solved = negative + int((slopes < 0).sum()), solved + slopes.size
        rows.append((cutoff, len(chosen), len(chosen) - solved, negative / solved if solved else np.nan))
    return pd.DataFrame(rows, columns=["cutoff", "pairs", "skipped", "share_negative"])


def score_influence(fit: xr.DataTree, share: float = 0.1) -> float:
    """How far the scores raise the prior probability of the best-scored `share` of scored pairs (Section 5.2).

    Returns
    -------
    float
        The relative rise: 0.3 is by 30%.
    """
    require_regression(fit)
    total, eta = fit["constant_data"]["scores"].to_numpy().sum(axis=1), posterior_mean(fit, "eta")
    if eta is None or eta.size != 1 or not (total > 0).any() or not 0 < share <= 1:
        raise InputError("This needs prediction scores, one `eta` for all pairs, and a `share` from 0 to 1.")
    best = total >= np.quantile(total[total > 0], 1 - share)
    return float(fit["edges"]["prior_probability"].to_numpy()[best].mean() / expit(eta.item()) - 1)


def effects_by_time(fit: xr.DataTree, cutoff: float = EFFECT_CUTOFF) -> pd.DataFrame:
    """The effect at each time of each pair with a probability of at least `cutoff`.

    Returns
    -------
    pandas.DataFrame
        One row a pair and time, the pairs likeliest to change first. `effect` is the slope at that time given the pair,
        with a 95% interval. `change_probability` is the probability that the pair is real and its slope there differs
        from that at the first time.
    """
    if not isinstance(fit, xr.DataTree) or "later" not in fit.children:
        raise InputError('This fit has one effect for all times. Fit `mirzoo.models.stingo(study, time="COLUMN")`.')
    checked_cutoffs([cutoff])
    pairs, later, times = fit["edges"], fit["later"], fit["constant_data"]["time"].to_numpy()
    probability, change = pairs["probability"].to_numpy(), later["change_probability"].to_numpy()
    chosen = np.flatnonzero(probability >= cutoff)
    chosen = chosen[np.argsort(-change[:, chosen].max(axis=0), kind="stable")]

    table = pd.DataFrame({name: pairs[name].to_numpy()[chosen].repeat(len(times)) for name in ("mirna", "gene")})
    table["time"] = pd.Categorical(np.tile(times, len(chosen)), times, ordered=True)
    table["probability"] = probability[chosen].repeat(len(times))
    table["change_probability"] = np.vstack([np.full(len(chosen), np.nan), change[:, chosen]]).T.ravel()
    for name in _EFFECTS:
        table[name] = np.vstack([pairs[name].to_numpy()[chosen], later[name].to_numpy()[:, chosen]]).T.ravel()
    return table
