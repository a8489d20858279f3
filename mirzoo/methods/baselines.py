"""The simple rankings that a model should beat. Each gives one score a pair; higher is more evidence of repression.

`mrna` and `mirna` hold the rows of `pairs.genes` and `pairs.mirnas`. NaN means that a method does not rank the pair.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mirzoo.data.candidates import Candidates
from mirzoo.data.linear_algebra import centred, standardized
from mirzoo.data.study import Study


def baselines(study: Study) -> pd.DataFrame:
    """One row a candidate pair, in the study's order: `mirna`, `gene`, and a column of scores for each baseline."""
    study.experiment.require(["contrast", "pairs", "perturbed"])
    study.require_mirnas()
    pairs = study.pairs
    mrna, mirna = study.mrna.loc[pairs.genes].to_numpy(float), study.mirna.loc[pairs.mirnas].to_numpy(float)
    return pairs.names().join(baseline_scores(pairs, mrna, mirna))


def baseline_scores(pairs: Candidates, mrna: np.ndarray, mirna: np.ndarray, **scores: np.ndarray) -> pd.DataFrame:
    """A column for each baseline, after any given. A source whose name is taken is called `source:<name>`."""
    if mrna.shape[1]:  # fold changes come without samples
        scores |= {method.__name__: method(pairs, mrna, mirna) for method in (pearson, lasso, talasso)}
        # It ignores the gene, so it shows how far a validated list favours well-studied miRNAs.
        scores["mirna_abundance"] = mirna.mean(axis=1)[pairs.edge_mirna]
    taken = {*scores, "rank_sum_sequence", "model", "random", "mirna", "gene"}
    for source, column in zip(pairs.sources, pairs.scores.T, strict=True):
        scores[f"source:{source}" if source in taken else source] = column
    if len(pairs.sources) > 1:
        scores["rank_sum_sequence"] = pd.DataFrame(pairs.scores).rank(na_option="top").sum(axis=1).to_numpy()
    return pd.DataFrame(scores)


def pearson(pairs: Candidates, mrna: np.ndarray, mirna: np.ndarray) -> np.ndarray:
    """Minus the correlation across samples."""
    correlation = standardized(mrna) @ standardized(mirna).T / mrna.shape[1]
    return -correlation[pairs.edge_gene, pairs.edge_mirna]


def lasso(pairs: Candidates, mrna: np.ndarray, mirna: np.ndarray, alpha: float = 0.1) -> np.ndarray:
    """Minus the coefficient in a lasso of the gene on its candidate miRNAs, all standardised, with free signs."""
    weights = np.zeros(len(pairs))
    for edges, x, y in _regressions(pairs, standardized(mrna), -standardized(mirna)):
        weights[edges] = lasso_weights(x, y, alpha, positive=False)
    return weights


def talasso(pairs: Candidates, mrna: np.ndarray, mirna: np.ndarray, fraction: float = 0.2) -> np.ndarray:
    """TaLasso (Muniategui et al. 2012): repression only, penalised at a fraction of what would zero every weight."""
    weights = np.zeros(len(pairs))
    for edges, x, y in _regressions(pairs, centred(mrna), -centred(mirna)):
        if (largest := (y @ x).max() / len(y)) > 0:
            weights[edges] = lasso_weights(x, y, fraction * largest, positive=True)
    return np.where(weights > 0, weights, np.nan)


def _regressions(
    pairs: Candidates, mrna: np.ndarray, mirna: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """For each gene: its edges, its candidates' values as samples × miRNAs, and its own values."""
    bounds = np.searchsorted(pairs.edge_gene, np.arange(len(mrna) + 1))
    for gene, values in enumerate(mrna):
        edges = slice(bounds[gene], bounds[gene + 1])
        yield edges, np.asfortranarray(mirna[pairs.edge_mirna[edges]].T), np.ascontiguousarray(values)


def lasso_weights(x: np.ndarray, y: np.ndarray, alpha: float, positive: bool) -> np.ndarray:
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lasso_path

    # Near-identical miRNAs converge slowly in how they share a weight, which hardly moves a ranking.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # noqa: SIM117
        with config_context(skip_parameter_validation=True):
            return lasso_path(x, y, alphas=[alpha], positive=positive, precompute=False, check_input=False)[1][:, 0]
