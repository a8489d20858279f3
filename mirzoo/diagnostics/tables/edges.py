"""The table of candidate pairs."""

from __future__ import annotations

import pandas as pd
import xarray as xr
from scipy.special import expit

from mirzoo.diagnostics.tables.contents import change_columns, require_fit
from mirzoo.diagnostics.tables.fdr import bayes_fdr, q_values
from mirzoo.diagnostics.tables.rivals import judges_pairs_alone, resolved_scores
from mirzoo.errors import InputError

_COLUMNS = (
    "mirna",
    "gene",
    "regulator_kind",
    "target_kind",
    "score",
    "probability",
    "bayes_fdr",
    "q_value",
    "effect",
    "effect_low",
    "effect_high",
    "gene_log_fold_change",
    "mirna_log_fold_change",
    "mirna_abundance",
    "prior_probability",
    "log_bayes_factor",
    "mcse",
    "correlation",
)


def require_pairs(fit: xr.DataTree) -> None:
    require_fit(fit)
    if "edges" not in fit.children:
        raise InputError("This fit judges single genes, not miRNA-gene pairs. `mirzoo.genes(fit)` is its table.")


def edges(fit: xr.DataTree) -> pd.DataFrame:
    """One row a candidate pair, best first.

    `q_value` is the false discovery rate to quote, and is there once controls have run. Where the model judges each
    pair alone, `pair_probability` is that judgement, and `probability` and `score` also weigh the gene's other miRNAs.
    """
    require_pairs(fit)
    group = fit["edges"].to_dataset()
    table = pd.DataFrame({str(name): v.to_numpy() for name, v in group.variables.items() if v.dims == ("edge",)})
    if "later" in fit.children:
        for name in ("effect", "change_probability"):
            table = table.join(fit["later"][name].to_pandas().T.add_prefix(f"{name}_at_"))
    for by in ("gene", "mirna"):
        table = table.assign(**{name: table[by].map(column) for name, column in change_columns(fit, by).items()})
    if judges_pairs_alone(fit):
        resolved, alone = resolved_scores(fit)
        table["pair_probability"] = table["probability"]
        table["probability"] = table["probability"].where(resolved == alone, expit(resolved))
        table["score"] = resolved
    table = table.drop(columns=["edge", "mirrored_score"], errors="ignore")
    table = table.sort_values("score", ascending=False, kind="stable")

    estimates = []
    if "probability" in table:
        table["bayes_fdr"] = bayes_fdr(table["probability"].to_numpy())
        estimates.append(table["bayes_fdr"].to_numpy())
    if "controls" in fit.children:
        control_fdr = fit["controls"]["fdr"].to_numpy()
        if control_fdr.shape[1] != len(table):
            raise InputError(
                f"The controls were run on {control_fdr.shape[1]:,} pairs, but the fit has {len(table):,}. "
                "Run them with the fit's own model and study, or use `analyze`, which does both."
            )
        table["q_value"] = q_values(*estimates, *control_fdr)
    standard = [name for name in _COLUMNS if name in table]
    return table[standard + [name for name in table if name not in standard]].reset_index(drop=True)
