"""The paper's score, and its two tests: against permuted genes (Fig. 4), and against known targets."""

import logging
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy.special import logit
from scipy.stats import hypergeom

from mirzoo.analysis.evaluation import is_validated
from mirzoo.analysis.model_functions import ModelFunction, with_options
from mirzoo.data.study import Study
from mirzoo.errors import InputError, require_count
from mirzoo.inference import quick_fit
from mirzoo.inference.engines.shared_effects.conditionals import Frozen, mean_field_terms
from mirzoo.inference.engines.shared_effects.kernel import Edges
from mirzoo.inference.progress import progress_bar
from mirzoo.io.tables.opening import Source
from mirzoo.models.genmir import genmir
from mirzoo.parallel import Executor, parallel_map, useful_cores
from mirzoo.plots.style import BLUE, GREY, LIGHT_GREY, RED, new_figure, tidy
from mirzoo.results.calls import CALL_LEVEL, calls_or_best, count_at_least, q_values
from mirzoo.results.contents import adjusted, draws, posterior_mean, removed_directions
from mirzoo.results.edges import edges

_log = logging.getLogger("mirzoo")
_MOST_POINTS = 600


def scores(fit: xr.DataTree) -> pd.Series:
    """The paper's score (equation 16), which is log10 of the odds that a pair is real.

    A variational fit's odds are those of its approximation, and serve only to rank.

    Returns
    -------
    pandas.Series
        Indexed by `mirna` and `gene`, in the study's order.
    """
    if not isinstance(fit, xr.DataTree) or "edges" not in fit.children:
        raise InputError(
            "Give a fit of candidate pairs, such as the result of mirzoo.fit(mirzoo.models.genmir(study))."
        )
    edges = fit["edges"]
    names = pd.MultiIndex.from_arrays([edges["mirna"].to_numpy(), edges["gene"].to_numpy()], names=["mirna", "gene"])
    return pd.Series(edges["score"].to_numpy() / (np.log(10) if "probability" in edges else 1), names, name="score")


def rescore(
    study: Study,
    changes: Sequence[Callable[[], Study]],
    model: ModelFunction,
    engine: str | None,
    options: Mapping[str, Any],
    rng: np.random.Generator,
    progress: bool,
    cores: int | None,
    executor: Executor | None,
) -> list[pd.Series]:
    """The scores of changed copies of the study, each from the model's cheapest estimate or from `engine`."""
    build = with_options(model, dict(options))
    with progress_bar(f"Fitting {len(changes)} versions of the study", len(changes), progress) as advance:

        def run(job: int) -> pd.Series:
            return scores(quick_fit(build(changes[job]()), seed=seeds[job], engine=engine))

        seeds = rng.integers(2**31, size=len(changes)).tolist()
        return parallel_map(run, range(len(changes)), cores or useful_cores(len(study.pairs)), executor, advance)


def permutation_test(fit: xr.DataTree, shuffles: int = 100, *, seed: int | None = 0) -> pd.DataFrame:
    """Score the real and the permuted genes alike, with the fit's shared parameters frozen (Figure 4).

    A permuted pair that happens to be a candidate may be real, and is not counted.

    Returns
    -------
    pandas.DataFrame
        One row a pair, best first. Down to each row's `score`, `detected` real pairs and on average `permuted` others
        are found. Their ratio is `fdr`, and `q_value` the least of any list that long or longer. As shares of all pairs
        they are `fraction_detected` and `false_positive_rate`, which the paper calls the false detection rate.
        `attrs["area"]` is the area under that curve.
    """
    require_count("shuffles", shuffles, 1)
    names = scores(fit).index
    if "regressors" not in fit.children:
        raise InputError(
            "This test needs a GenMiR++ fit by the 'gibbs' or 'variational' engine. "
            "For another model or engine, use `refitted_permutation_test`."
        )
    data, (n_mirnas, n_samples) = fit["constant_data"], fit["regressors"]["value"].shape
    effect, scaling = _moments(fit, "effect", n_mirnas), _moments(fit, "scaling", n_samples)
    residual = fit["observed_data"]["mrna"].to_numpy() - _moments(fit, "background", n_samples)[0]
    directions = removed_directions(fit)
    has_baselines = posterior_mean(fit, "baseline") is not None
    residual = adjusted(residual, directions) + (0 if has_baselines else residual.mean(axis=1, keepdims=True))

    terms = mean_field_terms(
        residual, fit["regressors"]["value"].to_numpy(), *scaling, _moments(fit, "noise", n_samples)[1]
    )
    edges = Edges.of(data["edge_gene"].to_numpy(), data["edge_mirna"].to_numpy())
    frozen = Frozen(edges, *terms, _prior_log_odds(fit), *effect)
    real, permuted = frozen.permutation_test(shuffles, np.random.default_rng(seed))
    return _table(pd.Series(real, names), permuted)


def refitted_permutation_test(
    study: Study,
    shuffles: int = 100,
    *,
    model: ModelFunction = genmir,
    engine: str | None = None,
    seed: int | None = 0,
    cores: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Do the permutation test as published, with a new fit for each permutation (Figure 4).

    Since `pi` and the effects move too, it tests whether there is any regulation, not single pairs. Make no calls from
    it: when the signal is weak, most of a list with a low `fdr` can be false.

    Parameters
    ----------
    engine
        By default the model's cheapest estimate. With a sampler, each refit is one short chain.
    **options
        Options of the model, such as `preset="paper"`.

    Returns
    -------
    pandas.DataFrame
        As from `permutation_test`.
    """
    require_count("shuffles", shuffles, 1)
    _log.warning("Refits test for regulation anywhere, not single pairs. For calls, use `permutation_test`.")
    rng, rows = np.random.default_rng(seed), study.mrna.index.get_indexer(study.pairs.genes)

    def permuted(own: np.random.Generator) -> Study:
        order = np.arange(len(study.mrna))
        order[rows] = deepcopy(own).permutation(rows)  # a copy, so that a retried job gives the same permutation
        return study.replace(mrna=study.mrna.iloc[order].set_axis(study.mrna.index))

    changes = [partial(permuted, each) for each in rng.spawn(shuffles)]
    real, *null = rescore(study, [lambda: study, *changes], model, engine, options, rng, progress, cores, executor)
    return _table(real, count_at_least(np.array(null), -np.sort(-real)) / shuffles)


def plot_permutation_test(test: pd.DataFrame, fdr: float = CALL_LEVEL) -> Figure:
    """Figure 4: the real and permuted scores with the threshold for this FDR, and the curve on linear and log axes.

    Returns
    -------
    matplotlib.figure.Figure
    """
    ranks = np.r_[np.geomspace(1, len(test), _MOST_POINTS // 2), np.linspace(1, len(test), _MOST_POINTS // 2)]
    shown, found = test.iloc[np.unique(ranks.round().astype(int)) - 1], test[test["q_value"] <= fdr]
    rate, detected = shown["false_positive_rate"], shown["fraction_detected"]
    figure = new_figure(10, 3.2)
    distributions, linear, logarithmic = figure.subplots(1, 3)

    distributions.plot(shown["score"], 1 - detected, color=BLUE, label="real genes")
    distributions.plot(shown["score"], 1 - rate, "--", color=RED, label="permuted genes")
    if len(found):
        distributions.axvline(found["score"].iloc[-1], color=GREY, linewidth=0.8, label="threshold")
    low, high = test["score"].quantile([0.05, 0.95])
    if high - low > 20:  # a few clear pairs would squeeze the rest
        distributions.set_xscale("symlog", linthresh=1, linscale=0.7)
        distributions.xaxis.set_major_formatter("{x:g}")
    distributions.legend(frameon=False, fontsize=8)
    title = f"{len(found):,} of {len(test):,} pairs pass at an FDR of {100 * fdr:g}%"
    tidy(distributions, title=title, xlabel="score (log10 odds)", ylabel="cumulative share of pairs")

    least = min(0.01, max(rate[rate > 0].min(), 0.1 / len(test))) if (rate > 0).any() else 0.01
    chance = np.geomspace(least, 1, 100)
    for axes in (linear, logarithmic):
        axes.plot(chance, chance, color=LIGHT_GREY, linewidth=1, label="chance")
        axes.plot(np.r_[0, rate, 1], np.r_[0, detected, 1], color=BLUE)
        tidy(axes, xlabel="false positive rate", ylabel="share of pairs detected", ylim=(0, 1.02))
    linear.legend(frameon=False, fontsize=8, loc="lower right")
    tidy(linear, title=f"Area under the curve: {test.attrs['area']:.3f}", xlim=(0, 1))
    tidy(logarithmic, title="The same, on a log axis", xscale="log", xlim=(least, 1))
    return figure


def _table(real: pd.Series, permuted: np.ndarray) -> pd.DataFrame:
    table = real.sort_values(ascending=False, kind="stable").rename("score").reset_index()
    ranked = table["score"].to_numpy()
    detected = count_at_least(ranked, ranked)
    fraction, rate = detected / len(table), permuted / len(table)
    table = table.assign(detected=detected, permuted=permuted, fraction_detected=fraction, false_positive_rate=rate)
    table = table.assign(fdr=np.minimum(permuted / detected, 1), q_value=q_values(permuted / detected))
    table.attrs["area"] = float(np.trapezoid(np.r_[0, fraction, 1], np.r_[0, rate, 1]))
    return table


def _moments(fit: xr.DataTree, name: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A variable's mean and mean square, whether it was fixed, sampled or approximated."""
    mean = np.asarray(posterior_mean(fit, name), float)
    if "variational" in fit.children and f"{name}_square" in fit["variational"]:
        square = fit["variational"][f"{name}_square"].to_numpy()
    elif name in fit["constant_data"].data_vars:
        square = mean**2
    else:
        square = np.square(draws(fit, name).to_numpy(), dtype=float).mean(axis=(0, 1))
    return np.full(size, mean), np.full(size, square)


def _prior_log_odds(fit: xr.DataTree) -> np.ndarray:
    if "variational" in fit.children:
        return np.array(fit["variational"]["prior_log_odds"])
    return logit(fit["edges"]["prior_probability"].to_numpy().clip(1e-300, 1 - 1e-16))


def enrichment_p_value(pairs: int, calls: int, known: int, known_calls: int) -> float:
    """The chance that `calls` of the `pairs`, taken at random, hold at least `known_calls` of the `known` ones.

    Returns
    -------
    float
        The hypergeometric tail. The paper's counts (Section 6) give its 0.0391.
    """
    if not 0 <= known_calls <= min(known, calls) <= max(known, calls) <= pairs:
        raise InputError(f"{pairs} pairs cannot have {calls} calls and {known} known, with {known_calls} both.")
    return float(hypergeom.sf(known_calls - 1, pairs, known, calls))


def known_targets(
    fit: xr.DataTree | pd.DataFrame, validated: Source, *, fdr: float = CALL_LEVEL, top: int | None = None
) -> pd.Series:
    """Count the `validated` pairs among the calls of a fit, or of a `permutation_test`, and test that count.

    The calls are the pairs with a q-value of at most `fdr`, or else the `top` ones.

    Returns
    -------
    pandas.Series
        The numbers of `pairs`, `calls`, `known` pairs and `known_calls`, and their `enrichment_p_value` as `p_value`.
    """
    table = fit if isinstance(fit, pd.DataFrame) else edges(fit)
    notes: list[str] = []
    table = table.assign(known=is_validated(table, validated, notes))
    calls = calls_or_best(table, fdr, top)
    counts = {"pairs": len(table), "calls": len(calls)}
    counts |= {"known": int(table["known"].sum()), "known_calls": int(calls["known"].sum())}
    result = pd.Series({**counts, "p_value": enrichment_p_value(**counts)}, dtype=object)
    result.attrs["notes"] = notes
    return result
