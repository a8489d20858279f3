"""Section 7 of the paper: how the scores stand up to less data (Fig. 6) and to fake candidates (Table 1)."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import mannwhitneyu

from mirzoo.analysis.model_functions import ModelFunction
from mirzoo.data.study import Study
from mirzoo.data.validation import MIN_SAMPLES
from mirzoo.errors import InputError, examples, require_count
from mirzoo.models.genmir import genmir
from mirzoo.papers.genmir.permutation import rescore
from mirzoo.parallel import Executor
from mirzoo.plots.style import COLOURS, new_figure, tidy

_UNITS = {"mirnas": "miRNAs", "samples": "samples"}
_MOST_POINTS = 2000  # of each size


def subsampling(
    study: Study,
    *,
    mirnas: Sequence[int] = (),
    samples: Sequence[int] = (),
    repeats: int = 10,
    model: ModelFunction = genmir,
    engine: str | None = None,
    seed: int | None = 0,
    cores: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Measure how far each pair moves between refits on random subsets of the miRNAs or samples (Figure 6).

    Parameters
    ----------
    mirnas, samples
        The sizes of the subsets. A subset needs 3 samples, where the paper goes down to 2.
    engine, **options
        As in `refitted_permutation_test`.

    Returns
    -------
    pandas.DataFrame
        One row for each `subset` ("mirnas" or "samples"), `size` and pair. Over the pair's `repeats` values of β, whose
        log10 odds are the score, `variation` is the sd over the mean, and `deviation` the mean's distance from the β of
        all data. A subset in which the pair's gene or miRNA is constant gives it no value, which `fits` shows.
    """
    names = {"mirnas": study.pairs.mirnas, "samples": study.mrna.columns}
    designs = [*(("mirnas", size) for size in mirnas), *(("samples", size) for size in samples)]
    if not designs:
        raise InputError("There is nothing to subsample. Give sizes, such as mirnas=[2, 10] or samples=[7, 10].")
    require_count("repeats", repeats, 2)
    for kind, size in designs:
        require_count(f"Each size in `{kind}`", size, MIN_SAMPLES if kind == "samples" else 1, len(names[kind]) - 1)

    rng = np.random.default_rng(seed)
    subsets = [
        (kind, size, chosen)
        for kind, size in dict.fromkeys(designs)
        for chosen in _subsets(kind, len(names[kind]), size, repeats, rng)
    ]
    changes = [partial(study.subset, **{kind: names[kind][chosen]}) for kind, _, chosen in subsets]
    scores = rescore(study, [lambda: study, *changes], model, engine, options, rng, progress, cores, executor)
    whole, *parts = (expit(np.log(10) * each) for each in scores)

    values = pd.concat(parts, keys=[subset[:2] for subset in subsets], names=["subset", "size"])
    levels = list(values.index.names)
    table = values.groupby(levels).head(repeats).groupby(levels, sort=False).agg(["mean", "std", "count"])
    deviation = (table["mean"] - whole.reindex(table.index.droplevel(["subset", "size"])).to_numpy()).abs()
    columns = {"variation": table["std"] / table["mean"], "deviation": deviation, "fits": table["count"]}
    return pd.DataFrame(columns).reset_index()


def _subsets(kind: str, total: int, size: int, repeats: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    if kind == "samples":
        yield from (np.sort(rng.permutation(total)[:size]) for _ in range(repeats))
        return
    used = np.zeros(total)  # a pair needs its own miRNA, so the least used go first
    while used.min() < repeats:
        chosen = np.argsort(used + rng.random(total))[:size]
        used[chosen] += 1
        yield np.sort(chosen)


def plot_subsampling(table: pd.DataFrame) -> Figure:
    """Figure 6, from `subsampling`: a point for each pair and size.

    Returns
    -------
    matplotlib.figure.Figure
    """
    kinds = table.groupby("subset", sort=False)
    figure = new_figure(5 * len(kinds), 3.6)
    panels = figure.subplots(1, len(kinds), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (kind, rows) in zip(panels, kinds, strict=True):
        axes.set_prop_cycle(color=COLOURS)
        for size, pairs in rows.groupby("size"):
            shown = pairs.sample(min(len(pairs), _MOST_POINTS), random_state=0)
            label = f"{size} {_UNITS[kind]}"
            axes.plot(shown["deviation"], shown["variation"], ".", markersize=3, alpha=0.6, label=label)
        axes.legend(frameon=False, fontsize=8, markerscale=3, loc="upper right")
        tidy(axes, title=f"Fewer {_UNITS[kind]}", xlabel="deviation from the fit of all data")
    panels[0].set_ylabel("coefficient of variation")
    return figure


def fake_targets(
    study: Study,
    shares: Sequence[float] = (0.1, 0.25, 0.5),
    *,
    model: ModelFunction = genmir,
    engine: str | None = None,
    seed: int | None = 0,
    cores: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Move a share of the pairs to genes that their miRNA is not predicted to target, and refit (Table 1).

    `engine` and `options` are as in `refitted_permutation_test`.

    Returns
    -------
    pandas.DataFrame
        One row a share. `p_value` is from a one-sided Mann-Whitney test that the `fakes` score lower, and `auc` is how
        often one does.
    """
    rng, n_pairs = np.random.default_rng(seed), len(study.pairs)
    if not len(shares) or not all(0 < round(share * n_pairs) < n_pairs for share in shares):
        raise InputError(f"Each share must make some but not all of the {n_pairs:,} pairs fake, unlike {shares!r}.")
    moves = [_moves(study, round(share * n_pairs), rng) for share in shares]
    changes = [partial(_with_moves, study, moved) for moved in moves]
    scores, rows = rescore(study, changes, model, engine, options, rng, progress, cores, executor), []
    for moved, score in zip(moves, scores, strict=True):
        is_fake = score.index.isin(pd.MultiIndex.from_frame(moved[["mirna", "fake"]]))
        test = mannwhitneyu(score[~is_fake], score[is_fake], alternative="greater")
        rows.append((len(moved), test.statistic / (is_fake.sum() * (~is_fake).sum()), test.pvalue))
    return pd.DataFrame(rows, pd.Index(shares, name="share"), ["fakes", "auc", "p_value"])


def _moves(study: Study, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """`count` pairs, each with the `fake` gene that replaces its own."""
    pairs = study.pairs
    chosen, fake = rng.choice(len(pairs), count, replace=False), np.empty(count, int)
    for mirna in np.unique(pairs.edge_mirna[chosen]):
        free = np.setdiff1d(np.arange(len(pairs.genes)), pairs.edge_gene[pairs.edge_mirna == mirna])
        own = pairs.edge_mirna[chosen] == mirna
        if len(free) < own.sum():
            raise InputError(
                f"{examples([pairs.mirnas[mirna]])} has only {len(free):,} genes that are not its candidates, too few "
                f"for {own.sum():,} fakes. Use smaller shares, or stricter predictions."
            )
        fake[own] = rng.choice(free, own.sum(), replace=False)
    return pairs.names().iloc[chosen].assign(fake=pairs.genes[fake])


def _with_moves(study: Study, moves: pd.DataFrame) -> Study:
    """A fake keeps the prediction scores of the pair that it replaces."""
    assert study.predictions is not None  # otherwise every pair is a candidate, and there are no moves
    rows = study.predictions.merge(moves, how="left", on=["mirna", "gene"])
    return study.replace(predictions=rows.assign(gene=rows["fake"].fillna(rows["gene"])).drop(columns="fake"))
