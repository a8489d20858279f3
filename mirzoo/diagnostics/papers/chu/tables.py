"""The whole network of a fit as a table, and what it says about miRNAs acting on mRNAs and on proteins."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import fisher_exact

from mirzoo.data.network.graph import ENDS, LEVELS, MIRNA
from mirzoo.diagnostics.tables.contents import group_of
from mirzoo.errors import InputError, examples

LIKELY = 0.5
_COLUMNS = ("probability", "frequency", "downstream", "effect", "effect_low", "effect_high", "chain_difference")


def has_network(fit: xr.DataTree) -> bool:
    return "link_target" in group_of(fit)


def features(fit: xr.DataTree) -> pd.DataFrame:
    """The `kind` and `name` of each of the network's features, in the fit's order."""
    if not has_network(fit):
        raise InputError("This fit holds no miRNA-mRNA-protein network. Fit `models.chu`, or run `methods.mbs`.")
    return pd.DataFrame(
        [label.split(" ", 1) for label in fit["constant_data"]["feature"].to_numpy()], columns=["kind", "name"]
    )


def network(fit: xr.DataTree, gene: str | None = None) -> pd.DataFrame:
    """Every possible edge, from miRNAs and from proteins, surest first whatever its sign; or those into one gene.

    A model's fit gives a `probability`, and a method's a `frequency`. `downstream` is how often MBSNIG put the target
    below the regulating protein, directly or not. Only `edges` has q-values: the controls scramble the miRNAs.
    """
    nodes, data = features(fit), fit["constant_data"]
    source, target = (
        np.r_[data[edge], data[link]]
        for edge, link in [("edge_mirna", "link_regulator"), ("edge_target", "link_target")]
    )
    ends = [nodes[column].to_numpy()[end] for end in (source, target) for column in ("name", "kind")]
    groups = fit["edges"], fit["links"] if "links" in fit.children else _links_of_draws(fit)
    values = [pd.DataFrame({name: group[name].to_numpy() for name in _COLUMNS if name in group}) for group in groups]
    table = pd.DataFrame(dict(zip(ENDS, ends, strict=True))).join(pd.concat(values, ignore_index=True))
    table = table[ENDS + [name for name in _COLUMNS if name in table]]
    table = table.dropna(how="all", subset=table.columns.intersection(_COLUMNS[:3]))
    if gene is not None:
        table = table[(table["target"] == gene) & (table["target_kind"] != MIRNA)]
        if table.empty:
            raise InputError(
                f"No edge runs into {gene!r}. The fit's genes include {examples(data['gene'].to_numpy())}."
            )
    return table.sort_values(support_of(table), ascending=False, kind="stable", ignore_index=True)


def _links_of_draws(fit: xr.DataTree) -> xr.Dataset:
    """For an engine that keeps no summary of the links."""
    complete = fit["complete"].to_dataset()
    if "linked" in complete:
        return complete["linked"].mean(("chain", "draw")).to_dataset(name="probability")
    return xr.Dataset({"probability": ("link", np.full(fit["constant_data"].sizes["link"], np.nan))})


def support_of(table: pd.DataFrame) -> str:
    """The column of a `network` table that says how sure each edge is."""
    return "probability" if "probability" in table else "frequency"


def likely_edges(fit: xr.DataTree, least: float = LIKELY) -> pd.DataFrame:
    """The rows of `network` with at least this probability or frequency."""
    table = network(fit)
    return table[table[support_of(table)] >= least]


def level_overlap(fit: xr.DataTree, least: float = LIKELY) -> pd.Series:
    """How many miRNAs regulate some `mRNA`, some `protein` and `both`, with Fisher's test of that overlap."""
    found = likely_edges(fit, least).query("regulator_kind == @MIRNA")
    mrna, protein = (set(found["regulator"][found["target_kind"] == level]) for level in LEVELS)
    return overlap_test(fit["constant_data"].sizes["mirna"], len(mrna), len(protein), len(mrna & protein))


def overlap_test(mirnas: int, mrna: int, protein: int, both: int) -> pd.Series:
    """`level_overlap` from counts."""
    test = fisher_exact([[both, mrna - both], [protein - both, mirnas - mrna - protein + both]])
    counts = {"miRNAs": mirnas, "mRNA": mrna, "protein": protein, "both": both}
    return pd.Series(counts | {"both_by_chance": mrna * protein / mirnas, "p_value": test.pvalue})
