"""The scales of the data, for a model that compares genes within each sample."""

import warnings
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mirzoo.errors import InputError, examples


class SampleScales(NamedTuple):
    mean: TensorVariable  # of each sample, over genes
    variance: TensorVariable
    sd: TensorVariable
    typical_variance: TensorVariable  # the mean over samples
    typical_sd: TensorVariable
    slope: TensorVariable  # at which a typical miRNA would explain that variance


def sample_scales(mrna: TensorVariable, mirna: TensorVariable) -> SampleScales:
    """The scales of the current model's tables. They are named, so that priors which use them print readably."""
    _require_spread(pm.modelcontext(None))
    variance = mrna.var(axis=0)
    typical = variance.mean()
    slope = pt.sqrt(typical / pt.maximum((mirna**2).mean(), 1e-300))
    scales = SampleScales(mrna.mean(axis=0), variance, pt.sqrt(variance), typical, pt.sqrt(typical), slope)
    names = "sample_mean", "sample_variance", "sample_sd", "typical_variance", "typical_sd", "unit_slope"
    for scale, name in zip(scales, names, strict=True):
        scale.name = name
    return scales


def clipped_at_zero(mirna: TensorVariable) -> TensorVariable:
    """The miRNA table with its negative values set to 0, as intensities below the background are."""
    expressed = mirna.get_value(borrow=True).max(axis=1) > 0
    remedy = "Leave the preset out, or give values on a scale where 0 means absent."
    if not expressed.any():
        raise InputError(f"The preset sets negative miRNA values to 0, and there are no others. {remedy}")
    if not expressed.all():  # the message has no count, or each control would repeat it with its own
        warnings.warn(
            "The preset sets negative miRNA values to 0, which leaves nothing of some miRNAs. Their pairs are not "
            f"judged, and have an `association` of 0. {remedy}",
            stacklevel=1,
        )
    return pt.maximum(mirna, 0)


def _require_spread(model: pm.Model) -> None:
    table = model["mrna_expression"].get_value(borrow=True)
    if len(table) < 2:
        raise InputError(
            "This model compares genes within each sample, but only one gene is in a candidate pair. "
            "Ask about more genes, or use a model of each gene alone, such as `stingo`."
        )
    if (flat := np.ptp(table, axis=0) == 0).any():
        names = np.array(model.coords["sample"], object)[flat]
        raise InputError(
            f"This model gives each sample a noise level, but all genes have one value in {examples(names)}. "
            "Leave out such a sample: it may be empty, or the reference that the others were divided by."
        )
