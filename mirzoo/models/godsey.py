"""Regulation along partially ordered stages, after Godsey et al. (2012)."""

from collections.abc import Mapping
from numbers import Real
from textwrap import shorten
from typing import Any, Literal

import numpy as np
import pandas as pd
import pymc as pm
from pytensor.tensor import TensorVariable

from mirzoo.data.stage_filter import LEVEL, normalized_and_filtered
from mirzoo.data.stages import Order, Ordering, make_stages, order_samples
from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.models.presets import is_paper
from mirzoo.models.priors import Prior, Priors
from mirzoo.models.stage_terms import StageWalk, Steps, add_stages, score_terms, spot_summaries, standardized, steps_of
from mirzoo.models.terms import count_per_gene, regulation
from mirzoo.provenance import described, record_notes

TECHNICAL_SD = 0.25
TRUSTED_TARGETS = 100
UNIT, NOISE = Prior("Gamma", alpha=1, beta=1), Prior("Gamma", alpha=1, beta=0.1)
VAGUE = Prior("Normal", mu=0, sigma=10)


@described
def godsey(
    study: Study,
    priors: Mapping[str, Any] | None = None,
    *,
    order: str | Order | None = None,
    stage: str | None = None,
    time: str | None = None,
    design: Literal["I-O", "G-O", "I-R"] = "I-O",
    technical_sd: float | None = None,
    mrna_spots: pd.DataFrame | None = None,
    mirna_spots: pd.DataFrame | None = None,
    preset: Literal["paper"] | None = None,
) -> pm.Model:
    """From one stage to the next, a gene changes against the changes of its miRNAs (Godsey et al. 2012).

    mirna_level[m, s] ~ Normal(its parents' mean + trend[m] * length[s])
    gene_level[g, s] ~ Normal(its parents' mean - sum_m effect[g, m] * change of mirna_level[m, s])

    All is on standardised values. `effect` may have either sign, and is minus the paper's β. The paper's formulas
    and priors are reconstructed from its prose.

    Parameters
    ----------
    order
        Which group of samples follows which, such as "IA>IIA>IIIA, IA>PCL".
    stage
        The sample table's column with the labels of those groups, if several fit.
    time
        The sample table's column of times, such as 4h or day3. It takes the place of `order` and `stage`.
    design
        How samples follow stages. By default, "I-O", each sample follows all samples of the group before. "G-O": a
        group's samples are replicates of one stage. "I-R": each sample follows all samples of the first group.
    technical_sd
        Measurement noise, as a share of a feature's sd. By default it is estimated from replicates, or else is 0.25.
        The miRNAs' is lowered if one has over 100 candidates.
    mrna_spots, mirna_spots
        Replicate spots, as rows with the same name. The study's own value is taken to be their mean.
    preset
        The model as it was published. It has quantile normalisation and the ANOVA filter, a distance for every two
        stages, estimated technical noise, no shifts, normal effects, and the variational fit.

    References
    ----------
    Godsey B, Heiser D, Civin C (2012). Inferring microRNA regulation of mRNA with partially ordered samples of paired
        expression data and exogenous prediction algorithms. PLoS ONE 7(12): e51480.
    """
    ordering = order_samples(study, order, stage, time)
    fitted = normalized_and_filtered(study, ordering) if is_paper(preset) else study
    stages = make_stages(ordering, study.mrna.columns, design, tied=not is_paper(preset))

    with fitted.model() as model, Priors(priors) as prior:
        paper = is_paper(preset, engine="variational")
        add_stages(stages)
        root_sd = prior("root_sd", 10, "sd of the levels in a stage with no parent", support="positive")
        shift = 0 if paper or design == "G-O" else Prior("Exponential", lam=1)
        technical = _technical(fitted, technical_sd, can_be_estimated=paper or stages.has_replicates)

        steps = _steps(prior, "mirna")
        trend = prior("trend", VAGUE, "change of a miRNA per unit of distance", dims="mirna")
        mirna_level = _walk(prior, "mirna", steps, trend[:, None] * steps.length, shift, root_sd)
        mirna_sd = _measure(prior, "mirna", "mirna_values", mirna_level, technical["mirna"], mirna_spots)
        pm.Deterministic("trend_per_step", trend * steps.mean_length * mirna_sd, dims="mirna")

        effect = None if "effect" in (priors or {}) else _effect_given_scores(prior, score_terms(fitted.pairs), paper)
        effect = prior("effect", effect, "fall of the gene per sd of the miRNA, in its own sds", dims="edge")

        steps = _steps(prior, "gene")
        gene_level = _walk(prior, "gene", steps, regulation(-effect, steps.change(mirna_level)), shift, root_sd)
        gene_sd = _measure(prior, "gene", "mrna", gene_level, technical["gene"], mrna_spots)
        pm.Deterministic("slope", -effect * gene_sd[model["edge_gene"]] / mirna_sd[model["edge_mirna"]], dims="edge")

        record_notes(model, _notes(model, ordering, design, len(study.pairs) if paper else None))
    return model


def _steps(prior: Priors, layer: str) -> Steps:
    meaning = "how far a stage has developed from its parent"
    return steps_of(prior(f"{layer}_distance", UNIT, meaning, dims="link", support="positive"))


def _walk(
    prior: Priors, layer: str, steps: Steps, drift: TensorVariable, shift: Any, root_sd: TensorVariable
) -> TensorVariable:
    meaning = "1 / variance of a feature's step over a distance of 1"
    precision = prior(f"{layer}_precision", UNIT, meaning, dims=layer, support="positive")
    meaning = "variance of the step that a group shares, over that of a sample's own"
    shift = prior(f"{layer}_shift", shift, meaning, support="non-negative")
    return StageWalk(f"{layer}_level", steps, drift, precision, shift, root_sd, dims=(layer, "stage"))


def _effect_given_scores(prior: Priors, terms: TensorVariable, paper: bool) -> Prior:
    weight = prior("score_weight", VAGUE, "what a source's listing or score adds to the effect", dims="term")
    if paper:
        precision = Prior("Gamma", alpha=1, beta=0.01)
        precision = prior("effect_precision", precision, "1 / variance of the effects", support="positive")
        return Prior("Normal", mu=terms @ weight, tau=precision)
    # A gene's candidates share one budget: together they may explain about three quarters of its variance. A learnt
    # scale would follow the many pairs without effect, and shrink the real ones too far.
    precision = prior("effect_precision", 4, "1 / squared scale of a gene's effects together", support="positive")
    df = prior("effect_df", 3, "degrees of freedom of the effects; fewer shrink large ones less", support="positive")
    candidates = count_per_gene(1.0)[pm.modelcontext(None)["edge_gene"]]
    return Prior("StudentT", nu=df, mu=terms @ weight, lam=precision * candidates)


def _measure(
    prior: Priors, layer: str, name: str, level: TensorVariable, technical: Any, spots: pd.DataFrame | None
) -> TensorVariable:
    """Observe the layer's standardised table as `name`, and return the sds that it was divided by."""
    values, sd = standardized(layer)
    mean, dims = level[:, pm.modelcontext(None)["sample_stage"]], (layer, "sample")
    precision = prior(f"{layer}_technical", technical, "1 / variance of a sample around its stage", support="positive")
    if spots is not None:
        count, squares = spot_summaries(layer, spots)
        mean = pm.Normal(f"{layer}_array", mean, tau=precision, dims=dims)
        precision = prior(f"{layer}_spot_precision", NOISE, "1 / variance between spots", support="positive")
        # The spots' means and their sum of squares say all that the spots do.
        df = (count - 1).sum() * values.shape[1]
        pm.Gamma(f"{layer}_spot_scatter", alpha=df / 2, beta=precision / 2, observed=(squares / sd**2).sum())
        precision = precision * count[:, None]
    pm.Normal(name, mean, tau=precision, observed=values, dims=dims)
    return sd


def _technical(study: Study, sd: float | None, can_be_estimated: bool) -> dict[str, Prior | float]:
    """Each layer's technical precision, or its prior."""
    if sd is None and can_be_estimated:
        return {"gene": NOISE, "mirna": NOISE}
    sd = TECHNICAL_SD if sd is None else sd
    if not (isinstance(sd, Real) and 1e-6 <= sd < 1):
        raise InputError(
            f"technical_sd is {sd!r}. It is a share of each feature's own sd, so give a number between 0 and 1, "
            f"such as the default, {TECHNICAL_SD}."
        )
    # Real genes move together. Hundreds of them would outvote a miRNA's own values, and turn it into a hidden factor.
    weight = max(1, np.bincount(study.pairs.edge_mirna).max() / TRUSTED_TARGETS)
    return {"gene": float(sd) ** -2, "mirna": weight * float(sd) ** -2}


def _notes(model: pm.Model, ordering: Ordering, design: str, pairs_before_filter: int | None) -> list[str]:
    """What a reader of the results must know."""
    notes = [
        f"Design {design}, over the column {ordering.column!r}: {shorten(str(ordering), 300, placeholder=' ...')}."
    ]
    fixed = {
        word: np.max(model[f"{layer}_technical"].get_value()) ** -0.5
        for layer, word in [("gene", "a gene's"), ("mirna", "a miRNA's")]
        if model[f"{layer}_technical"] in model.data_vars
    }
    if fixed:
        shares = " and ".join(f"{sd:.3g} of {word} sd" for word, sd in fixed.items())
        notes.append(f"Technical noise is fixed at {shares}. If it is really larger, effects come out too small.")
    if pairs_before_filter:
        notes.append(
            f"After quantile normalisation, the ANOVA filter (p < {LEVEL}) kept {len(model.coords['edge']):,} of "
            f"{pairs_before_filter:,} pairs. It selects for change, so trends look stronger than they are."
        )
    return notes
