"""Genes that are repressed by at least one of several miRNAs that the data cannot tell apart."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from mirzoo.diagnostics.tables.edges import require_pairs
from mirzoo.diagnostics.tables.fdr import bayes_fdr, count_at_least, q_values
from mirzoo.diagnostics.tables.rivals import SUBSETS, contests, judges_pairs_alone

_TOLD_APART = 0.9
_RULED_OUT = 0.05


def groups(fit: xr.DataTree) -> pd.DataFrame:
    """One row a group, best first: `gene`, `mirnas` (likeliest first), and the `probability` that at least one is real.

    Groups with a probability below a half are left out, as are those with a clear winner, which `edges` has. Once
    controls have run there is a `q_value`. The table is empty unless the model judges each pair alone.
    """
    require_pairs(fit)
    gene, mirna, score = (fit["edges"][name].to_numpy() for name in ("gene", "mirna", "score"))
    rows = [
        (gene[members[0]], ", ".join(mirna[members]), probability, score[members].max())
        for members, probability in (_groups(fit) if judges_pairs_alone(fit) else ())
    ]
    table = pd.DataFrame(rows, columns=["gene", "mirnas", "probability", "best_score"])
    table = table.astype({"probability": float}).sort_values("probability", ascending=False, kind="stable")
    table["bayes_fdr"] = bayes_fdr(table["probability"].to_numpy())
    if "controls" in fit.children:
        # A group stands on its best pair's evidence before rivals are weighed, so the controls judge that.
        by_rank = q_values(fit["controls"]["unresolved_fdr"].to_numpy())
        control_fdr = by_rank[count_at_least(score, table["best_score"].to_numpy(float)) - 1]
        table["q_value"] = np.maximum(table["bayes_fdr"], control_fdr)
        table = table.sort_values("q_value", kind="stable")
    return table.drop(columns="best_score").reset_index(drop=True)


def _groups(fit: xr.DataTree) -> Iterator[tuple[np.ndarray, float]]:
    score = fit["edges"]["score"].to_numpy()
    found = contests(fit, score, fit["constant_data"]["association"].to_numpy())
    leaders = found.members[:, 0]
    resolved = expit(score)
    resolved[leaders] = expit(score[leaders] - found.loss)
    pair, rival = found.rivalries
    used = np.zeros(len(score), bool)
    for row in np.argsort(-resolved[leaders], kind="stable"):
        start, stop = np.searchsorted(pair, [leaders[row], leaders[row] + 1])
        members = np.r_[leaders[row], rival[start:stop]]
        members = members[resolved[members] >= _RULED_OUT]
        if len(members) < 2 or used[members].any() or resolved[members].max() >= _TOLD_APART:
            continue
        any_real = SUBSETS[:, np.isin(found.members[row], members)].any(axis=1)
        probability = min(np.exp(found.log_weight[row, any_real]).sum(), resolved[members].sum(), 1.0)
        if probability >= 0.5:
            used[members] = True
            yield members[np.argsort(-resolved[members], kind="stable")], max(probability, resolved[members].max())
