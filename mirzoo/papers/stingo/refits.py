"""Analyses that fit the model several times: to each condition, and with each source of scores."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.analysis.analyze import analyze
from mirzoo.analysis.model_functions import ModelFunction
from mirzoo.data.samples import sample_column
from mirzoo.data.study import Study
from mirzoo.data.validation import MIN_SAMPLES
from mirzoo.errors import InputError, examples
from mirzoo.models.stingo import stingo
from mirzoo.papers.stingo.selection import CUTOFF, checked_cutoffs, require_several, selected
from mirzoo.results.measures import check_top, top_overlap


def fit_conditions(study: Study, column: str, model: ModelFunction = stingo, **options: Any) -> dict[str, xr.DataTree]:
    """Run `analyze`, with `options`, on the samples of each value in a column of the sample table.

    Returns
    -------
    dict of xarray.DataTree
        The fits, by value.
    """
    labels = sample_column(study.samples, column, "condition", complete=True)
    samples = {str(label): labels.index[labels == label] for label in labels.unique()}
    if len(samples) < 2 or min(map(len, samples.values())) <= MIN_SAMPLES:
        sizes = examples((f"{label}: {len(names)}" for label, names in samples.items()), 10)
        raise InputError(
            f"Separate fits need two or more conditions of at least {MIN_SAMPLES + 1} samples each, but {column!r} "
            f"has {sizes}. Choose another column, or leave out the small conditions."
        )
    return {label: _analyze_or_raise(study.subset(samples=names), model, options) for label, names in samples.items()}


def differing_edges(fits: Mapping[str, xr.DataTree], cutoff: float = CUTOFF) -> pd.DataFrame:
    """The pairs that the cutoff selects in some conditions but not in all, the clearest difference first.

    Returns
    -------
    pandas.DataFrame
        A pair can be missed where it is real, so the rows are sorted by `evidence_of_absence`: the Bayes factor against
        the pair in the condition that speaks most against it. Near 1, the data there cannot tell. It is missing if the
        pair was not judged there.
    """
    require_several(fits)
    checked_cutoffs([cutoff])
    tables = {name: selected(fit, 0).set_index(["mirna", "gene"]) for name, fit in fits.items()}
    if repeated := [name for name, table in tables.items() if table.index.has_duplicates]:
        raise InputError(f"{examples(repeated)} has several rows a pair, so its pairs cannot be matched one to one.")
    joined = pd.concat(tables, axis=1).swaplevel(axis=1)
    chosen = joined["probability"] >= cutoff
    differs = chosen.any(axis=1) & ~chosen.all(axis=1)
    joined, chosen = joined[differs], chosen[differs]
    table = pd.DataFrame(index=joined.index)
    table["selected_in"] = [", ".join(map(str, chosen.columns[row])) for row in chosen.to_numpy()]
    table["evidence_of_absence"] = np.exp(-joined["log_bayes_factor"].mask(chosen).min(axis=1))
    for column in ("probability", "q_value", "effect"):
        if column in joined:
            table = table.join(joined[column].add_prefix(f"{column}_"))
    return table.sort_values("evidence_of_absence", ascending=False, kind="stable").reset_index()


def source_overlap(
    study: Study, top: Iterable[float] = (200, 1000), model: ModelFunction = stingo, **options: Any
) -> pd.DataFrame:
    """Refit with each source's scores alone, and compare the top pairs with those of all sources (Section 5.2).

    The candidates stay the same throughout. `options` go to `analyze`.

    Returns
    -------
    pandas.DataFrame
        For each source, the share of its `top` pairs that the fit with all sources has there too. The last row is a
        second fit with all sources, so it shows what Monte Carlo error alone costs.
    """
    sources, sizes = study.pairs.sources, list(top) if isinstance(top, Iterable) else [top]
    if len(sources) < 2:
        raise InputError(f"This needs two or more prediction sources. The study has {examples(sources) or 'none'}.")
    for size in sizes:
        check_top(size)
    seeds = np.random.default_rng(options.pop("seed", 0)).integers(2**31, size=len(sources) + 2).tolist()

    def scores(data: Study) -> pd.Series:
        fit = _analyze_or_raise(data, model, options | {"controls": False, "seed": seeds.pop()})
        return pd.Series(fit["edges"]["score"].to_numpy())

    together = scores(study)
    studies = {name: reduce(Study.without_source, (s for s in sources if s != name), study) for name in sources}
    rankings = {name: scores(data) for name, data in (studies | {"(all, again)": study}).items()}
    shares = {f"top_{size:g}": [top_overlap(each, together, size) for each in rankings.values()] for size in sizes}
    return pd.DataFrame(shares, pd.Index(rankings, name="source"))


def _analyze_or_raise(study: Study, model: ModelFunction, options: Mapping[str, Any]) -> xr.DataTree:
    fit = analyze(study, model, **options)
    if fit.attrs.get("stopped") == "interrupted":  # Ctrl-C is meant for the whole series
        raise KeyboardInterrupt
    return fit
