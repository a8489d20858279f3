"""Independent truth for a cohort's calls: how far each gene fell when its miRNA was transfected into HeLa cells.

Everything here counts family–gene pairs. A false pair is as likely to rise as to fall, so twice the share of calls that
rise bounds the share of false calls.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from harness import LEVEL, data_folder
from scipy.stats import median_abs_deviation

EXPERIMENTS = ("mcgeary_hela", "liu_wang_hela")
PAIR = ["family", "gene"]
_NEIGHBOURS, _TOP = 5, 100


def family_pairs(options: argparse.Namespace, cohort: str, edges: pd.DataFrame) -> pd.DataFrame:
    """The best row of each family and gene, with `called`, `context`, `validated` and the transfections' `t`."""
    truth = _truth(data_folder(options, cohort), *(data_folder(options, name) for name in EXPERIMENTS))
    rows = edges.drop(columns="family", errors="ignore").merge(truth, on=["mirna", "gene"])
    return rows.drop_duplicates(PAIR).assign(called=lambda table: table["q_value"] <= LEVEL)


def rising(pairs: pd.DataFrame) -> tuple[float, int]:
    """The share of the tested pairs that rise, and their number."""
    tested = pairs["t"].dropna()
    return float((tested > 0).sum() / max(len(tested), 1)), len(tested)


def fall_of_uncalled_neighbours(pairs: pd.DataFrame) -> float:
    """The mean `t` of the uncalled pairs that are nearest to each tested call in context score, within its family."""
    means = []
    for _, family in pairs.dropna(subset="t").groupby("family"):
        others = family[~family["called"]]
        for context in family["context"][family["called"]]:
            means.append(others["t"].loc[(others["context"] - context).abs().nsmallest(_NEIGHBOURS).index].mean())
    return float(np.mean(means)) if means else np.nan


def top_hundreds(pairs: pd.DataFrame) -> tuple[float, float]:
    """The mean `t` of each family's best 100 pairs by the model's score, and by the context score."""
    model, context = (pairs.sort_values(by, ascending=way) for by, way in [("score", False), ("context", True)])
    return tuple(ranked.groupby("family").head(_TOP)["t"].mean() for ranked in (model, context))


@cache
def _truth(cohort: Path, *experiments: Path) -> pd.DataFrame:
    """A row for each of the cohort's candidate pairs. TargetScan gives all members of a family the same scores."""
    families = _families(experiments[0])
    pairs = _context_scores(cohort)
    pairs["family"] = pairs["mirna"].map(families).fillna(pairs["mirna"])
    changes = pd.concat([pd.read_csv(folder / "lfc.csv.gz", index_col=0) for folder in experiments], axis=1)
    changes = (changes - changes.median()) / median_abs_deviation(changes, scale="normal", nan_policy="omit")
    t = changes.T.groupby(changes.columns.map(families)).mean().rename_axis(index="family", columns="gene")
    known = pd.read_csv(cohort / "validated.csv.gz")
    known = pd.MultiIndex.from_arrays([known["mirna"].map(families), known["gene"]])
    pairs["validated"] = pd.MultiIndex.from_frame(pairs[PAIR]).isin(known)
    return pairs.join(t.stack().rename("t"), on=PAIR)


def _context_scores(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "predictions.csv.gz").query("source == 'targetscan_context'")
    return rows[["mirna", "gene", "score"]].rename(columns={"score": "context"})


def _families(folder: Path) -> pd.Series:
    """Each miRNA's family, named after its first member: miRNAs with the very same candidates."""
    candidates = _context_scores(folder).groupby("mirna")["gene"].agg(frozenset)
    return pd.Series(candidates.index, candidates.index).groupby(pd.factorize(candidates)[0]).transform("first")
