"""The paper's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.analysis.enrichment import GeneSetSource, enrichment
from mirzoo.analysis.evaluation import evaluate, is_validated
from mirzoo.errors import InputError
from mirzoo.io.tables.opening import Source
from mirzoo.results.contents import draws, group_of
from mirzoo.results.edges import edges
from mirzoo.results.measures import average_relative_rank

TRENDING = 3  # the paper's limit on |z|


def trends(fit: xr.DataTree) -> pd.DataFrame:
    """Table 1: each miRNA's `trend`, its change in log expression per step of the order.

    Under the design I-R a step leads from the first group.

    Returns
    -------
    pandas.DataFrame
        The clearest first. A sampled fit gives a 95% interval, `z` (mean over sd) and `trending`, the paper's call at
        |z| > 3. A variational fit gives only an uncalibrated `score`.
    """
    if "trend_per_step" not in group_of(fit, "complete"):
        raise InputError("This fit has no trends. Fit `mirzoo.models.godsey` to get them.")
    table = _summary(fit, "trend_per_step", "trend")
    table.insert(1, "direction", np.select([table["trend"] > 0, table["trend"] < 0], ["up", "down"], "none"))
    if "variational" in fit.children:
        key, table["score"] = "score", fit["variational"].to_dataset().get("trend_score", np.nan)
        table.attrs["uncalibrated"] = True
    else:
        key, table["trending"] = "z", table["z"].abs() > TRENDING
    return table.sort_values(key, key=np.abs, ascending=False, kind="stable", ignore_index=True)


def score_weights(fit: xr.DataTree) -> pd.DataFrame:
    """What a source's listing, and one sd of its score, add to a gene's fall per sd of the miRNA, in the gene's sds.

    Returns
    -------
    pandas.DataFrame
        One row a `term`. A positive `weight` is more repression. A variational fit gives no interval.
    """
    if "score_weight" not in group_of(fit, "complete"):
        raise InputError("This fit has no score weights. `mirzoo.models.godsey` has them, with its own effect prior.")
    return _summary(fit, "score_weight", "weight")


def _summary(fit: xr.DataTree, name: str, column: str) -> pd.DataFrame:
    variable = draws(fit, name)
    values, dim = variable.to_numpy().reshape(-1, variable.shape[-1]).astype(float), variable.dims[-1]
    table = pd.DataFrame({dim: variable[dim].to_numpy(), column: values.mean(axis=0)})
    if "variational" not in fit.children:
        table[f"{column}_low"], table[f"{column}_high"] = np.quantile(values, [0.025, 0.975], axis=0)
        table["z"] = table[column] / pd.Series(values.std(axis=0)).replace(0, np.nan)
    return table


def relative_ranks(fit: xr.DataTree, validated: Source) -> pd.Series:
    """The average relative rank of validated pairs against each of the paper's three baselines.

    Returns
    -------
    pandas.Series
        For absolute correlation, negative correlation and TaLasso. Below 1 favours the fit.
    """
    others = evaluate(fit, validated)["relative_rank"]
    table = edges(fit)
    known = is_validated(table, validated, [])
    ranks = (column.rank(ascending=False)[known] for column in (table["score"], table["correlation"].abs()))
    found = {
        "absolute correlation": average_relative_rank(*ranks),
        "negative correlation": others["pearson"],
        "TaLasso": others["talasso"],
    }
    return pd.Series(found, name="relative_rank")


def pathway_table(
    rankings: Mapping[str, xr.DataTree | pd.DataFrame], gene_sets: GeneSetSource, top: int = 100, level: float = 0.05
) -> pd.DataFrame:
    """Table 2: for each fit or ranked table, how many genes of its `top` pairs are in each set that they enrich.

    Returns
    -------
    pandas.DataFrame
        The first row counts the distinct genes of those pairs. A set that is not enriched at q ≤ `level` has no count.
    """
    tests = {name: enrichment(ranking, gene_sets, top=top) for name, ranking in rankings.items()}
    counts = {name: test[test["q_value"] <= level].set_index("gene_set")["overlap"] for name, test in tests.items()}
    genes = pd.DataFrame({name: test.attrs["genes"] for name, test in tests.items()}, [f"genes in the top {top}"])
    return pd.concat([genes, pd.DataFrame(counts)]).astype("Int64")
