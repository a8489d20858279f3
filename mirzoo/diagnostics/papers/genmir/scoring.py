"""The paper's score, from one fit or from many."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.study import Study
from mirzoo.diagnostics.model_functions import ModelFunction, with_options
from mirzoo.errors import InputError
from mirzoo.inference import quick_fit
from mirzoo.inference.progress import progress_bar
from mirzoo.parallel import Executor, parallel_map, useful_cores


def scores(fit: xr.DataTree) -> pd.Series:
    """The score of equation 16, log10 of the odds that a pair is real, by `mirna` and `gene` in the study's order.

    A variational fit's odds are those of its approximation, and serve only to rank.
    """
    if not isinstance(fit, xr.DataTree) or "edges" not in fit.children:
        raise InputError(
            "Give a fit of candidate pairs, such as the result of mirzoo.fit(mirzoo.models.genmir(study))."
        )
    edges = fit["edges"]
    names = pd.MultiIndex.from_arrays([edges["mirna"].to_numpy(), edges["gene"].to_numpy()], names=["mirna", "gene"])
    return pd.Series(edges["score"].to_numpy() / (np.log(10) if "probability" in edges else 1), names, name="score")


def rescore(
    study: Study,
    changes: Sequence[Callable[[], Study]],
    model: ModelFunction,
    engine: str | None,
    options: Mapping[str, Any],
    rng: np.random.Generator,
    progress: bool,
    cores: int | None,
    executor: Executor | None,
) -> list[pd.Series]:
    """The scores of changed copies of the study, each from the model's cheapest estimate or from `engine`."""
    build = with_options(model, dict(options))
    with progress_bar(f"Fitting {len(changes)} versions of the study", len(changes), progress) as advance:

        def run(job: int) -> pd.Series:
            return scores(quick_fit(build(changes[job]()), seed=seeds[job], engine=engine))

        seeds = rng.integers(2**31, size=len(changes)).tolist()
        return parallel_map(run, range(len(changes)), cores or useful_cores(len(study.pairs)), executor, advance)
