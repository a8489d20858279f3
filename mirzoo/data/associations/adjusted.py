"""What the `robust` model observes: each pair's adjusted association, on the scale of its miRNA's background."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata

from mirzoo.data.associations.background import find_background
from mirzoo.data.associations.factors import axis_weights, contrast_axes, count_components, find_modules
from mirzoo.data.associations.null import CEILING, Null, effect_sizes
from mirzoo.data.associations.standardising import COMPARISON_NULL, rank_changes, standardise
from mirzoo.data.changes import CHANGED_Z, Changes, find_changes, response
from mirzoo.data.linear_algebra import complement, principal_axes, unit_rows
from mirzoo.data.samples.covariates import covariate_basis
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples

# Rivals are weighed on a scale of correlations. Ranks say nothing of those, and must not look like perfect ones.
_DF_OF_COMPARISONS = 100
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Associations:
    """Arrays over the edges or miRNAs of `study.pairs`."""

    u: np.ndarray  # negative is repression
    informative: np.ndarray  # false where the experiment could not have shown repression
    null: Null
    scores: np.ndarray
    abundance: np.ndarray  # percentile of the miRNA's mean expression, centred
    response: (
        np.ndarray | None
    )  # how much each miRNA changes between two conditions, beyond the usual for one that does
    slope: np.ndarray  # adjusted least squares, in the data's units
    slope_margin: np.ndarray  # half of its 95% interval; infinite where the adjustment leaves no variation
    mirna_correlation: np.ndarray  # after adjustment
    removed: np.ndarray  # direction × sample: the mean, covariates, hidden factors and modules
    components: int
    has_module: np.ndarray
    has_background: np.ndarray
    matches_sites: bool
    by_rank: bool
    samples_left: int
    df: float

    def register(self) -> tuple[Any, ...]:
        """Add all of this to the current model as data, and return `(association, null_df, null_scale, sizes)`."""
        import pymc as pm

        model, sizes = pm.modelcontext(None), effect_sizes(self.u)
        model.add_coords({"level": np.arange(len(sizes)), "other_mirna": model.coords["mirna"]})
        pm.Data("slope", self.slope, dims="edge")
        pm.Data("slope_low", self.slope - self.slope_margin, dims="edge")
        pm.Data("slope_high", self.slope + self.slope_margin, dims="edge")
        pm.Data("association", self.u, dims="edge")
        pm.Data("informative", self.informative.astype("int8"), dims="edge")
        pm.Data("mirna_correlation", self.mirna_correlation, dims=("mirna", "other_mirna"))
        pm.Data("abundance", self.abundance, dims="mirna")
        if self.response is not None:
            pm.Data("response", self.response, dims="mirna")
        model.add_coord("covariate", np.arange(len(self.removed)))
        pm.Data("covariates", self.removed, dims=("covariate", "sample"))
        pm.Data("has_module", self.has_module.astype(int), dims="mirna")
        pm.Data("has_background", self.has_background.astype(int), dims="mirna")
        for name in ("components", "matches_sites", "by_rank", "samples_left"):
            pm.Data(name, np.array(getattr(self, name), int))
        pm.Data("association_df", np.array(self.df))
        return (
            pm.Data("capped_association", np.minimum(self.u, CEILING), dims="edge"),
            pm.Data("null_df", np.array(self.null.df)),
            pm.Data("null_scale", np.array(self.null.scale)),
            pm.Data("sizes", sizes, dims="level"),
        )


def associations(study: Study, covariates: str | None = None, factors: int | str = "auto") -> Associations:
    """Adjust for covariates and hidden factors, then compare each pair with its miRNA's background.

    `factors="auto"` chooses the number of principal components and also removes modules of targets. A number removes
    that many components and nothing else.
    """
    if study.changes is not None and not covariates:
        return _from_changes(study, study.changes, factors)
    space = complement(covariate_basis(study, covariates))
    background, contrast = find_background(study), study.experiment.contrast
    genes, gene_length = _adjusted(study.mrna.to_numpy(float), background.gene_rows, space)
    mirnas, mirna_length = _adjusted(study.mirna.to_numpy(float), np.arange(len(study.mirna)), space)
    asked = background.mirna_rows
    if not mirnas[asked].any():
        raise InputError(
            f"The covariates {covariates!r} explain all the variation of {examples(study.pairs.mirnas)}, so nothing "
            "is left to relate to the genes. Leave out the covariate that describes the miRNA's treatment."
        )

    axes = contrast_axes(genes, study.treatment @ space) if contrast else principal_axes(genes)[1]
    weighted = axes * axis_weights(genes @ axes) if contrast else axes
    genes, mirnas = genes @ weighted * gene_length[:, None].astype(np.float32), mirnas @ weighted
    components = count_components(genes, mirnas[asked], background) if factors == "auto" else _checked(factors, genes)
    genes, mirnas, space = genes[:, components:], mirnas[:, components:], space @ axes[:, components:]
    has_module = np.zeros(len(asked), bool)
    if factors == "auto":
        within = slice(-1 if contrast else None)  # the treatment is no module, and its column stays the last
        modules, has_module = find_modules(unit_rows(genes[:, within]), unit_rows(mirnas[:, within]), background)
        if has_module.any():
            kept = block_diag(complement(modules), np.eye(int(bool(contrast)), dtype=genes.dtype))
            genes, mirnas, space = genes @ kept, mirnas @ kept, space @ kept

    mirna_length = (mirna_length * np.linalg.norm(mirnas, axis=1))[asked][background.edge_mirna]
    mirnas, n = unit_rows(mirnas[asked]), genes.shape[1]
    u, null, by_rank, df, product, spread = standardise(genes, mirnas, background)

    square = np.vecdot(genes, genes)[background.edge_gene]
    varies = (square > 0) & mirnas.any(axis=1)[background.edge_mirna]
    mirna_length = np.where(varies, mirna_length, np.inf)
    margin = stdtrit(n - 1, 0.975) * np.sqrt(np.maximum(square - product**2, 0) / (n - 1)) / mirna_length
    margin *= spread.clip(1)[background.edge_mirna]  # what widens the background disturbs the slopes too
    return Associations(
        u=u,
        informative=np.ones(len(u), bool),
        null=null,
        scores=background.scores,
        abundance=_percentiles(study.mirna.to_numpy(float)[asked].mean(axis=1) * (not study.experiment.perturbed)),
        response=_response(study, covariates),
        slope=product / mirna_length,
        slope_margin=np.where(varies, margin, np.inf),
        mirna_correlation=mirnas @ mirnas.T,
        removed=complement(space).T,
        components=components,
        has_module=has_module,
        has_background=background.has_background,
        matches_sites=background.matches_sites,
        by_rank=by_rank,
        samples_left=n,
        df=max(df, _DF_OF_COMPARISONS) if contrast and by_rank else df,
    )


def _from_changes(study: Study, changes: Changes, factors: int | str) -> Associations:
    """A pair's association is its gene's change, turned by the direction of its miRNA's, ranked in the background."""
    if factors not in ("auto", 0):
        raise InputError(
            "Differential-expression tables have no samples to find hidden factors in. Leave `factors` out."
        )
    background = find_background(study)
    if not background.has_background.any():
        raise InputError(
            "Nearly every gene of the differential-expression table is a predicted target, so there is nothing to "
            "compare the targets with. Give the whole table, and choose genes with `genes=` (--genes)."
        )
    mirnas = changes.mirnas.iloc[background.mirna_rows]
    direction = (np.sign(mirnas["z"]) * (mirnas["z"].abs() >= CHANGED_Z)).to_numpy()
    genes = changes.genes.iloc[background.edge_gene]
    step = np.where(direction, mirnas["log_fold_change"], np.inf)[background.edge_mirna]
    slope = genes["log_fold_change"].to_numpy() / step
    # The error of a ratio, to first order.
    error = np.hypot(genes["error"].to_numpy(), slope * np.nan_to_num(mirnas["error"])[background.edge_mirna])
    return Associations(
        u=rank_changes(changes.genes, direction, background),
        informative=(direction * background.has_background != 0)[background.edge_mirna],
        null=COMPARISON_NULL,
        scores=background.scores,
        abundance=_percentiles(np.nan_to_num(mirnas["abundance"])),
        response=_response(study, None),
        slope=slope,
        slope_margin=np.where(np.isfinite(step + error), ndtri(0.975) * error / np.abs(step), np.inf),
        mirna_correlation=np.outer(direction, direction),
        removed=np.empty((0, 0)),
        components=0,
        has_module=np.zeros(len(mirnas), bool),
        has_background=background.has_background,
        matches_sites=background.matches_sites,
        by_rank=True,
        samples_left=1,
        df=_DF_OF_COMPARISONS,
    )


def _percentiles(abundance: np.ndarray) -> np.ndarray:
    return (rankdata(abundance.round(6)) - 0.5) / len(abundance) - 0.5


def _response(study: Study, covariates: str | None) -> np.ndarray | None:
    if not study.experiment.compares or study.experiment.perturbed:
        return None
    size = response(find_changes(study, covariates).mirnas.loc[study.pairs.mirnas])
    return size - (size[size > 0].mean() if size.any() else 0)


def _adjusted(table: np.ndarray, rows: np.ndarray, space: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows in the coordinates that the covariates leave, scaled to length 1, and their lengths before that."""
    adjusted, length = np.empty((len(rows), space.shape[1]), np.float32), np.empty(len(rows))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        given = table[rows[part]]
        left = given @ space
        length[part] = np.sqrt(np.vecdot(left, left))
        varies = length[part] > 1e-10 * np.sqrt(np.vecdot(given, given))
        adjusted[part] = left / np.where(varies, length[part], np.inf)[:, None]
    return adjusted, length


def _checked(factors: object, genes: np.ndarray) -> int:
    most = max(min(genes.shape[1] - 3, len(genes) - 1), 0)
    if not isinstance(factors, Integral) or not 0 <= int(factors) <= most:
        raise InputError(f"factors must be 'auto' or a whole number from 0 to {most} for this study, not {factors!r}.")
    return int(factors)
