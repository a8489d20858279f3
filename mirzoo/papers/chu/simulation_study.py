"""The paper's simulation study: how well its own and other methods rank a target's true regulators."""

import warnings
from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu

from mirzoo.data.linear_algebra import standardized
from mirzoo.data.network import ENDS, LEVELS, MIRNA, MRNA, PROTEIN, find_network
from mirzoo.data.study import Study
from mirzoo.data.validation import check_known
from mirzoo.errors import InputError
from mirzoo.methods.baselines import lasso_weights
from mirzoo.methods.markov_blanket import resample
from mirzoo.methods.mmhc import mmhc
from mirzoo.papers.chu.analyses import network, support_of
from mirzoo.plots.style import new_figure, nth_colour, plain, tidy

_MOST_FEATURES = 1000
_MOST_FALSE_POSITIVES = 0.05

type Results = Mapping[str, xr.DataTree | pd.DataFrame]  # by method: fits, or tables like `network`'s


def baselines(study: Study, targets: Iterable[str], *, resamples: int = 25, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Run the paper's rival methods for these target genes, on the resamples that `mbs` would take.

    As in the paper's simulations they consider every regulator, and adjust for nothing.

    Returns
    -------
    dict of pandas.DataFrame
        `MMHC`, `Lasso` and `Lasso, no protein`, each as a table like that of `network`.
    """
    network = find_network(study)
    nodes = network.features
    if len(nodes) > _MOST_FEATURES:
        raise InputError(
            f"The baselines take up to {_MOST_FEATURES:,} features, not {len(nodes):,}. Use `study.subset`."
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
        regulators = np.flatnonzero((kind == MIRNA) | (kind == PROTEIN) & (name != gene))
        without_protein = _lasso_frequency(whole, parts, own[MRNA], np.flatnonzero(kind == MIRNA))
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


def choose_targets(truth: pd.DataFrame, count: int = 30, seed: int = 0) -> list[str]:
    """Random genes of a simulation that have a regulator at both levels.

    Returns
    -------
    list of str
    """
    true = truth[truth["active"]]
    mrna, protein = (true["target"][true["target_kind"] == level] for level in LEVELS)
    return np.random.default_rng(seed).permutation(np.intersect1d(mrna, protein))[:count].tolist()


def _ranked(results: Results, truth: pd.DataFrame, targets: Iterable[str]) -> pd.DataFrame:
    """Each method's `support` for each possible edge into the targets; 0 where it has no row."""
    possible = truth.loc[truth["target"].isin(list(targets)) & truth["target_kind"].isin(LEVELS), [*ENDS, "active"]]
    tables = {name: network(each) if isinstance(each, xr.DataTree) else each for name, each in results.items()}
    return pd.concat(
        possible.assign(
            method=name, support=possible.merge(table, "left", ENDS)[support_of(table)].fillna(0).to_numpy()
        )
        for name, table in tables.items()
    )


def recovery(results: Results, truth: pd.DataFrame, targets: Iterable[str]) -> pd.DataFrame:
    """Measure how well each method ranks the true regulators of each target.

    Parameters
    ----------
    results
        Each method's fit, or its table like that of `network`, by name.
    truth
        That of `simulate_chu`.

    Returns
    -------
    pandas.DataFrame
        A row for each level, method and target: `partial_auc` (McClish's, to 5% false positives) and `auprc`.
    """
    from sklearn.metrics import average_precision_score, roc_auc_score

    rows = [
        (
            *key,
            roc_auc_score(edges["active"], edges["support"], max_fpr=_MOST_FALSE_POSITIVES),
            average_precision_score(edges["active"], edges["support"]),
        )
        for key, edges in _ranked(results, truth, targets).groupby(["target_kind", "method", "target"], sort=False)
    ]
    return pd.DataFrame(rows, columns=["target_kind", "method", "target", "partial_auc", "auprc"])


def compare_methods(scores: pd.DataFrame, measure: str = "partial_auc") -> pd.DataFrame:
    """Compare every two methods in the result of `recovery` (the paper's Table 1).

    Returns
    -------
    pandas.DataFrame
        For each level and two methods: their means of `measure` over the targets, and a rank-sum test's `p_value`.
    """
    rows = [
        (level, first, second, one.mean(), other.mean(), _rank_sum_p(one, other))
        for level, at_level in scores.groupby("target_kind")
        for (first, one), (second, other) in combinations(at_level.groupby("method", sort=False)[measure], 2)
    ]
    return pd.DataFrame(rows, columns=["target_kind", "first", "second", "first_mean", "second_mean", "p_value"])


def _rank_sum_p(one: pd.Series, other: pd.Series) -> float:
    return float(mannwhitneyu(one, other).pvalue) if len({*one, *other}) > 1 else 1.0


def plot_recovery(results: Results, truth: pd.DataFrame, targets: Iterable[str]) -> Figure:
    """The paper's Figure 1: precision-recall and ROC curves, pooled over the targets.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from sklearn.metrics import precision_recall_curve, roc_curve

    figure = new_figure(8, 6)
    levels = _ranked(results, truth, targets).groupby("target_kind")
    for (left, right), (level, at_level) in zip(figure.subplots(2, 2), levels, strict=True):
        for i, (method, edges) in enumerate(at_level.groupby("method", sort=False)):
            line = {"color": nth_colour(i), "label": plain(method)}
            precision, recall, _ = precision_recall_curve(edges["active"], edges["support"])
            left.plot(recall, np.append(precision[:-1], precision[-2]), drawstyle="steps-post", **line)
            right.plot(*roc_curve(edges["active"], edges["support"])[:2], **line)
        shared = {"title": f"Regulators of {level}s", "ylim": (0, 1.02)}
        tidy(left, xlabel="recall", ylabel="precision", xlim=(0, 1), **shared)
        tidy(
            right, xlabel="false positive rate", ylabel="true positive rate", xlim=(0, _MOST_FALSE_POSITIVES), **shared
        )
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    return figure
