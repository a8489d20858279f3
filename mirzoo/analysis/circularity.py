"""Finds candidates that were chosen by the very data that are to judge them.

Pairs kept for their opposite fold changes or negative correlation look repressed whether they are or not, and the
negative controls cannot show it, since they do not repeat the choice. Such a filter leaves a sharp edge: hardly a pair
lies beyond it, and many lie just inside. Repression shifts its targets instead, so that they thin out gradually: a
shift that is large enough to leave none beyond the edge also leaves few near it. A filter for significance, either
way, leaves a gap around 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import binom, rankdata

from mirzoo.data.candidates import Candidates, TooManyPairsError, predicted_pairs
from mirzoo.data.changes import find_changes
from mirzoo.data.covariates import covariate_basis
from mirzoo.data.linear_algebra import centred, fisher_z, residuals, unit_rows
from mirzoo.data.study import Study

_FINDING = "The predictions seem to have been chosen by these same data"
_MOST_PAIRS, _COMPARISONS = 1000, 4000  # how many pairs are examined, and how many random genes beside them
_FEWEST_OTHERS = 20
# The filter may have used another normalisation, so a few pairs may rise, and a rise this small (in sds) is none.
_MOST_RISING, _SMALL_RISE = 0.05, 0.2
_MOST_STILL = 0.1
_LEVEL_OF_SIGNS, _LEVEL_OF_EDGE, _LEVEL_OF_GAP = 1e-3, 0.05, 1e-4
_LEVEL_OF_EDGE_IF_PERTURBED = 1e-4  # after a knock-out or a mimic, the best sites can truly all respond


def circularity(study: Study, covariates: str | None = None) -> str:
    """Why the candidates seem to have been chosen by the study's own data, in words; empty if they do not."""
    if study.predictions is None or study.infers_mirnas:
        return ""
    try:
        pairs = study.pairs
    except TooManyPairsError:  # a model then takes only some of them, or refuses
        return ""
    lists = {"the candidate pairs": np.ones(len(pairs), bool)}
    for source, is_listed in zip(pairs.sources, np.isfinite(pairs.scores).T, strict=True):
        if is_listed.any() and not is_listed.all():
            lists[f"the pairs of {source!r}"] = is_listed
    level = _LEVEL_OF_EDGE_IF_PERTURBED if study.experiment.perturbed or len(pairs.mirnas) == 1 else _LEVEL_OF_EDGE
    for name, rows in lists.items():
        for measure in _measures(study, pairs.take(rows), covariates):
            if _edge_p_value(measure) <= level:
                return (
                    f"{_FINDING}: in {np.mean(measure.falls > 0):.0%} of {name} the gene goes against its miRNA, up to "
                    "a sharp edge. A filter for opposite fold changes or negative correlation gives that even where "
                    "nothing is repressed, so nothing can be called."
                )
    # Asking only about the genes that changed is fair, as long as the predictions are whole.
    is_as_predicted = study.only_genes is None and not study.judges_all_pairs
    predicted = pairs if is_as_predicted else predicted_pairs(study)
    if predicted is not None and any(map(_has_gap, _measures(study, predicted, covariates))):
        return (
            f"{_FINDING}: their genes rise or fall, and hardly one stays still. A filter for significant genes makes "
            "miRNAs look active even where nothing is repressed, so nothing can be called."
        )
    return ""


class _Measure(NamedTuple):
    falls: np.ndarray  # how far each pair's gene goes against its miRNA
    others: np.ndarray  # the same for genes that are no candidates of those miRNAs
    n_independent: int
    is_z: bool


def _measures(study: Study, pairs: Candidates, covariates: str | None) -> Iterator[_Measure]:
    rng, n_genes = np.random.default_rng(0), len(study.mrna)
    gene = study.mrna.index.get_indexer(pairs.genes)[pairs.edge_gene]
    mirna = study.mirna.index.get_indexer(pairs.mirnas)[pairs.edge_mirna]
    chosen = rng.permutation(len(pairs))[:_MOST_PAIRS]
    # A row for each examined pair: its own gene, then random ones.
    n_others = _COMPARISONS // len(chosen)
    genes = np.column_stack([gene[chosen], rng.integers(n_genes, size=(len(chosen), n_others))])
    is_other = ~np.isin(mirna[chosen, None] * n_genes + genes, mirna * n_genes + gene)
    is_other &= len(np.unique(genes[is_other])) >= _FEWEST_OTHERS
    # The pairs of one gene are not independent, since miRNAs move together.
    count = max(len(np.unique(end[chosen])) for end in (gene, mirna))
    for falls, is_z in _falls(study, genes, mirna[chosen], covariates):
        yield _Measure(falls[:, 0], falls[is_other & (falls != 0)], count, is_z)


def _falls(
    study: Study, genes: np.ndarray, mirna: np.ndarray, covariates: str | None
) -> Iterator[tuple[np.ndarray, bool]]:
    """How far the genes go against their row's miRNA, by each measure that people filter on; and if it is a z."""
    if study.experiment.compares:
        changes = find_changes(study, covariates)
        against = -np.sign(changes.mirnas["log_fold_change"].reindex(study.mirna.index).to_numpy())[mirna, None]
        for column in ("z", "log_fold_change"):
            yield against * np.nan_to_num(changes.genes[column].to_numpy())[genes], column == "z"
    if study.experiment.fold_changes or study.experiment.perturbed:
        return
    (gene_rows, gene_at), (mirna_rows, mirna_at) = (np.unique(end, return_inverse=True) for end in (genes, mirna))
    tables = [study.mrna.iloc[gene_rows].to_numpy(float), study.mirna.iloc[mirna_rows].to_numpy(float)]
    versions = [[centred(table) for table in tables], [centred(rankdata(table, axis=1)) for table in tables]]
    if covariates or study.experiment.paired_by:
        versions.append([residuals(table, covariate_basis(study, covariates)) for table in tables])
    for gene_values, mirna_values in versions:
        correlation = (unit_rows(gene_values) @ unit_rows(mirna_values).T)[gene_at, mirna_at[:, None]]
        yield -fisher_z(correlation, max(gene_values.shape[1] - 1, 3)), True


def _edge_p_value(measure: _Measure) -> float:
    """If hardly any pairs rise: the chance that a shift would leave so many near the edge. Otherwise 1.

    Near means in the weaker half of the `others` that pass it. With too few of those, a z-score's normal stands in.
    """
    falls, others, count, is_z = measure
    has_others = len(others) >= _FEWEST_OTHERS
    if not (has_others or is_z):
        return 1
    sd = np.median(np.abs(others)) / ndtri(0.75) if has_others else 1
    small = _SMALL_RISE * sd
    rising, usual = np.mean(falls < -small), np.mean(others < -small) if has_others else ndtr(-small)
    if rising > _MOST_RISING or binom.cdf(round(rising * count), count, usual) > _LEVEL_OF_SIGNS:
        return 1
    edge = max(np.quantile(falls, _MOST_RISING), 0)
    # Genes that rise count too, since the filter may have made candidates of all that fall.
    passing = np.abs(others[np.abs(others) >= edge])
    if len(passing) < _FEWEST_OTHERS and not is_z:
        return 1
    middle = np.median(passing) if len(passing) >= _FEWEST_OTHERS else -ndtri(ndtr(-min(edge, 30)) / 2)
    near_edge = np.mean(falls[falls >= edge] <= middle)
    # A filter leaves a half there. This is above what any normal shift leaves, given how many pairs it lets rise.
    # One more might have risen, unless the edge is far from 0.
    if_shifted = 0.1 + 3 * (rising + 2 * ndtr(-edge / sd) / count)
    return float(binom.sf(round(near_edge * count) - 1, count, if_shifted))


def _has_gap(measure: _Measure) -> bool:
    """Whether many pairs rise and many fall, while hardly any are as near to 0 as half of the other genes are."""
    falls, others, count, _ = measure
    if len(others) < _FEWEST_OTHERS:
        return False
    usual = np.median(np.abs(others))
    still, rising, falling = (
        round(count * np.mean(rows)) for rows in (abs(falls) <= usual, falls < -usual, falls > usual)
    )
    rarer = min(rising, falling)  # whichever way a shift goes, it leaves fewer of these than still ones
    return bool(still <= _MOST_STILL * count and binom.sf(rarer - 1, rarer + still, 1 / 3) <= _LEVEL_OF_GAP)
