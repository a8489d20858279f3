"""Pieces of equations for ordered stages. Each works on the current model, as opened by `study.model()`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from mirzoo.data.candidates import Candidates
from mirzoo.data.stages import Stages
from mirzoo.errors import InputError, examples


class Steps(NamedTuple):
    """How each stage follows its parents. A root, which has none, has zeros throughout."""

    weights: TensorVariable  # stage × parent stage: the paper's w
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
    nearness = is_parent * (1 / distance)[link]
    total = nearness.sum(axis=1) + ~is_parent.any(axis=1)
    return Steps(nearness / total[:, None], (nearness**2).sum(axis=1) / total, is_parent.sum(axis=1) / total)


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
    """Feature × stage levels. Each is normal around its parents' weighted mean plus `drift`; a root is around 0.

    A step's precision is the feature's `precision` times the stage's closeness. The stages of a group share a further
    step, whose variance is `shift` times as large.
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
