"""Whether a model's best pairs hold in samples that it has not seen."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mirzoo.analysis.evaluation import evaluate, is_validated
from mirzoo.data.covariates import MIN_SAMPLES_LEFT, blocks
from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.inference import quick_fit
from mirzoo.io.tables.opening import Source
from mirzoo.parallel import Executor, parallel_map, useful_cores

if TYPE_CHECKING:
    import pymc as pm


def replicate(
    model: Callable[..., pm.Model],
    study: Study,
    *,
    splits: int = 10,
    seed: int = 0,
    validated: Source | None = None,
    covariates: str | None = None,
    top: float = 0.02,
    cores: int | None = None,
    executor: Executor | None = None,
    **model_options: Any,
) -> pd.DataFrame:
    """Fit a random half of the samples and `evaluate` in the other half, several times.

    Each half gets the cheapest estimate (`quick_fit`). The pairs or blocks of a paired design stay together. Other
    keywords go to the model function.

    Returns
    -------
    pandas.DataFrame
        The mean table of `evaluate` over the `splits`. `held_out_z_sd` is the spread between them.
    """
    names = study.mrna.columns
    if splits < 1 or len(names) < 2 * (MIN_SAMPLES_LEFT + 1):
        raise InputError(
            f"Replication needs at least 1 split and {2 * (MIN_SAMPLES_LEFT + 1)} samples, not {splits} and "
            f"{len(names)}. With fewer samples, evaluate against validated pairs."
        )
    if covariates:
        model_options["covariates"] = covariates
    if validated is not None:  # read here and once: a worker may not have the file
        pairs = study.pairs.names()
        validated = pairs[is_validated(pairs, validated, [])]
    units = blocks(study, covariates)
    units = np.arange(len(names)) if units is None else units

    def split(rng: np.random.Generator) -> pd.DataFrame:
        fitted = rng.permutation(units.max() + 1)[units] % 2 == 0
        fit = quick_fit(model(study.subset(samples=names[fitted]), **model_options), seed=int(rng.integers(2**31)))
        held_out = study.subset(samples=names[~fitted])
        return evaluate(fit, validated, held_out=held_out, covariates=covariates, top=top)

    generators = np.random.default_rng(seed).spawn(splits)
    tables = parallel_map(split, generators, cores or useful_cores(len(study.pairs)), executor)
    by_method = pd.concat(tables).groupby("method", sort=False)
    return by_method.mean().assign(held_out_z_sd=by_method["held_out_z"].std())
