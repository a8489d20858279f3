"""Pieces of equations for ordered stages. Each works on the current model, as opened by `study.model()`."""

from numbers import Real
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from mirzoo.data.candidates import Candidates
from mirzoo.data.stage_filter import LEVEL
from mirzoo.data.stages import Ordering, Stages
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples
from mirzoo.provenance import record_notes

_TECHNICAL_SD = 0.25
_MOST_TARGETS_AT_FULL_WEIGHT = 100


class Steps(NamedTuple):
    """How each stage follows its parents. A root, which has none, has zeros throughout."""

    weights: TensorVariable  # stage × parent stage: each parent's share in the mean
    closeness: TensorVariable  # the factor on a step's precision
    length: TensorVariable  # the factor on a trend

    def change(self, level: TensorVariable) -> TensorVariable:
        """Feature × stage: the level less its parents' weighted mean."""
        return level - level @ self.weights.T

    @property
    def mean_length(self) -> TensorVariable:
        return self.length.sum() / (self.length > 0).sum()


def add_stages(stages: Stages) -> None:
    """Register the coordinates `stage`, `group` and `link`, and the data that tie them to samples."""
    coords = {"stage": stages.names, "parent_stage": stages.names, "group": stages.groups, "link": stages.links}
    pm.modelcontext(None).add_coords(coords)
    pm.Data("sample_stage", stages.of_sample, dims="sample")
    pm.Data("stage_link", stages.link, dims=("stage", "parent_stage"))
    pm.Data("group_stages", stages.members, dims=("group", "stage"))


def steps_of(distance: TensorVariable) -> Steps:
    """Parents count in inverse proportion to their distance, which is given for each link."""
    link = pm.modelcontext(None)["stage_link"]
    is_parent = link >= 0
    inverse = is_parent * (1 / distance)[link]
    total = inverse.sum(axis=1) + ~is_parent.any(axis=1)
    return Steps(inverse / total[:, None], (inverse**2).sum(axis=1) / total, is_parent.sum(axis=1) / total)


class _WalkVariable(RandomVariable):
    name = "stage_walk"
    signature = "(s),(),(),(),(s,s),(s),(g,s)->(s)"
    dtype = "floatX"
    _print_name = ("StageWalk", r"\operatorname{StageWalk}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, drift: np.ndarray, *given: Any) -> np.ndarray:
        precision, shift, root_sd, [weights], [closeness], [groups], size = given
        shape, is_root = (*(size or drift.shape[:-1]), len(weights)), closeness == 0
        own, shared = rng.normal(size=shape), rng.normal(size=(*shape[:-1], len(groups))) @ groups
        step = (own + np.sqrt(shift) * shared) / np.sqrt(precision[:, None] * (closeness + is_root))
        change = np.where(is_root, root_sd * own, drift + step)
        return np.linalg.solve(np.eye(len(weights)) - weights, change.T).T


class StageWalk(pm.Continuous):
    """A Gaussian random walk of each feature's level along the graph of stages.

    level[s] ~ Normal(weights[s] @ level + drift[s], precision * closeness[s]), or Normal(0, sd root_sd) for a root

    The stages of a group share a further step, whose variance is `shift` times that of their own.
    """

    rv_op = _WalkVariable()

    @classmethod
    def dist(cls, steps: Steps, drift: Any, precision: Any, shift: Any, root_sd: Any, **options: Any) -> TensorVariable:
        groups = pm.modelcontext(None)["group_stages"]
        return super().dist([drift, precision, shift, root_sd, steps.weights, steps.closeness, groups], **options)

    def support_point(rv: TensorVariable, *given: Any) -> TensorVariable:
        return pt.zeros_like(rv)

    def logp(value: TensorVariable, drift: TensorVariable, precision: TensorVariable, *shared: Any) -> TensorVariable:
        shift, root_sd, weights, closeness, groups = (each.squeeze(0) for each in shared)
        is_root = pt.eq(closeness, 0)
        groups = groups * ~is_root
        inflation = 1 + shift * groups.sum(axis=1)

        step = (value - value @ weights.T - drift) * (pt.sqrt(closeness + is_root) * ~is_root)
        squares = (step**2).sum(axis=1) - (step @ groups.T) ** 2 @ (shift / inflation)
        log_det = groups.sum() * pt.log(precision) + pt.log(closeness + is_root).sum() - pt.log(inflation).sum()
        roots = value**2 @ (is_root / root_sd**2) + 2 * is_root.sum() * pt.log(root_sd)
        density = (log_det - precision * squares - roots - value.shape[1] * np.log(2 * np.pi)) / 2
        return check_parameters(density, precision > 0, shift >= 0, msg="precision > 0, shift >= 0")


def standardized(layer: str) -> tuple[TensorVariable, TensorVariable]:
    """The `"gene"` or `"mirna"` table with each row at mean 0 and sd 1, and the rows' own sds."""
    table = pm.modelcontext(None)["mrna_expression" if layer == "gene" else "mirna_expression"]
    sd = table.std(axis=1, ddof=1)
    return (table - table.mean(axis=1, keepdims=True)) / sd[:, None], sd


def score_terms(pairs: Candidates) -> TensorVariable:
    """Edge × term data: whether each source lists the pair, and its standardised score. Without sources, ones."""
    scores = pd.DataFrame(pairs.scores, columns=list(pairs.sources))
    lists: dict[bytes, list[str]] = {}  # sources that list the same pairs share one term
    for source in scores:
        lists.setdefault(scores[source].notna().to_numpy().tobytes(), []).append(source)
    terms = {f"listed by {' and '.join(same)}": scores[same[0]].notna() for same in lists.values()}
    terms = {name: listed for name, listed in terms.items() if listed.any()} or {"any pair": np.ones(len(pairs))}
    for source, score in scores.loc[:, scores.nunique() > 1].items():
        terms[f"score of {source}"] = ((score - score.mean()) / score.std()).fillna(0)
    pm.modelcontext(None).add_coord("term", list(terms))
    return pm.Data("score_terms", np.column_stack(list(terms.values())).astype(float), dims=("edge", "term"))


def technical_precisions(study: Study, sd: float | None) -> tuple[float, float]:
    """The fixed precisions of a miRNA's and of a gene's measurement, from the option `technical_sd`."""
    sd = _TECHNICAL_SD if sd is None else sd
    if not (isinstance(sd, Real) and 1e-6 <= sd < 1):
        raise InputError(
            f"technical_sd is {sd!r}. It is a share of each feature's own sd, so give a number between 0 and 1, "
            f"such as the default, {_TECHNICAL_SD}."
        )
    # Real genes move together. Hundreds of them would outweigh a miRNA's own values, and make it a hidden factor.
    weight = max(1, np.bincount(study.pairs.edge_mirna).max() / _MOST_TARGETS_AT_FULL_WEIGHT)
    return weight * float(sd) ** -2, float(sd) ** -2


def observe_spots(layer: str, spots: pd.DataFrame, precision: TensorVariable) -> TensorVariable:
    """Observe how replicate spots scatter around their means, and return each feature's number of spots, as a column.

    The means and the sum of squares around them are sufficient statistics, so single spots need no variable.
    """
    count, squares = spot_summaries(layer, spots)
    values, sd = standardized(layer)
    df = (count - 1).sum() * values.shape[1]
    pm.Gamma(f"{layer}_spot_scatter", alpha=df / 2, beta=precision / 2, observed=(squares / sd**2).sum())
    return count[:, None]


def spot_summaries(layer: str, spots: pd.DataFrame) -> tuple[TensorVariable, TensorVariable]:
    """Data on each feature's replicate spots: their number, and their sum of squares around each sample's mean."""
    model, what = pm.modelcontext(None), f"The {'gene' if layer == 'gene' else 'miRNA'} spots"
    if not isinstance(spots, pd.DataFrame):
        raise InputError(f"{what} must be a DataFrame with one row a spot, not {type(spots).__name__}.")
    names, samples = list(model.coords[layer]), list(model.coords["sample"])
    spots = spots.rename(index=str, columns=str)
    if lacking := [name for name in samples if name not in spots.columns]:
        raise InputError(f"{what} lack the samples {examples(lacking)}. Give them one column for each sample.")
    values = spots.loc[spots.index.isin(names), samples].apply(pd.to_numeric, errors="coerce").astype(float)
    if len(unusable := values.index[~np.isfinite(values).all(axis=1)]):
        raise InputError(f"{what} of {examples(unusable.unique())} are not all numbers. Leave those spots out.")
    by_name = values.groupby(level=0)
    count = by_name.size().reindex(names, fill_value=1)
    squares = (
        ((values - by_name.transform("mean")) ** 2).sum(axis=1).groupby(level=0).sum().reindex(names, fill_value=0)
    )
    if not squares.any():
        raise InputError(
            f"{what} have no replicates that differ, so spot noise cannot be told from array noise. Give a "
            f"feature's spots as rows with the same name, such as {names[0]!r}, or leave the spots out."
        )
    return (
        pm.Data(f"{layer}_spots", count.to_numpy(float), dims=layer),
        pm.Data(f"{layer}_spot_squares", squares.to_numpy(float), dims=layer),
    )


def record_assumptions(ordering: Ordering, design: str, pairs_before_filter: int | None) -> None:
    """Note, for the summary and the report, the design, any fixed technical noise, and what the filter kept."""
    model, order = pm.modelcontext(None), shorten(str(ordering), 300, placeholder=" ...")
    notes = [f"Design {design}, over the column {ordering.column!r}: {order}."]
    fixed = [
        f"{np.max(precision.get_value()) ** -0.5:.3g} of a {word}'s sd"
        for word, name in [("gene", "gene_technical"), ("miRNA", "mirna_technical")]
        if (precision := model.named_vars.get(name)) in model.data_vars
    ]
    if fixed:
        shares = " and ".join(fixed)
        notes.append(f"Technical noise is fixed at {shares}. If it is really larger, effects come out too small.")
    if pairs_before_filter:
        notes.append(
            f"After quantile normalisation, the ANOVA filter (p < {LEVEL}) kept {len(model.coords['edge']):,} of "
            f"{pairs_before_filter:,} pairs. It selects for change, so trends look stronger than they are."
        )
    record_notes(model, notes)
