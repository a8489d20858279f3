"""The plain contents of a study, for the modules that `Study` itself is built from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.data.experiment import Experiment
from mirzoo.data.samples import groups
from mirzoo.errors import InputError


class Changes(NamedTuple):
    """Two tables with the columns `log_fold_change` (treated against control), `z`, `error` and `abundance`.

    `z` is the normal score of the change's test, `error` its standard error, and `abundance` the mean log expression.
    The last two are NaN where they are not known.
    """

    genes: pd.DataFrame
    mirnas: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class StudyTables:
    """The fields of `Study`, which documents and checks them."""

    mrna: pd.DataFrame
    mirna: pd.DataFrame = None
    predictions: pd.DataFrame | None = None
    samples: pd.DataFrame | None = None
    directions: Mapping[str, str] = field(default_factory=dict)
    candidates: str = "predicted"
    only_genes: tuple[str, ...] | None = None
    only_mirnas: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    protein: pd.DataFrame | None = None
    protein_scale: str = "log"
    experiment: Experiment = field(default_factory=Experiment)
    changes: Changes | None = None
    other_regulators: pd.Series | None = None
    seeds: Mapping[str, str] = field(default_factory=dict)
    symbols: pd.Series | None = None
    is_control: bool = field(default=False, init=False)

    @property
    def has_pairs(self) -> bool:
        """Whether there are miRNAs, measured or predicted, and not only genes."""
        return bool(len(self.mirna)) or self.predictions is not None

    @property
    def infers_mirnas(self) -> bool:
        """Whether the miRNAs are known only by their predicted targets."""
        return self.predictions is not None and not len(self.mirna)

    @property
    def judges_all_pairs(self) -> bool:
        """Whether pairs that no source predicts are candidates too."""
        return self.predictions is None or self.candidates == "all"

    @cached_property
    def treatment(self) -> np.ndarray:
        """1 for each treated sample of the contrast, and 0 for each control."""
        if self.experiment.contrast is None:
            raise InputError("This study has no contrast, so no sample is treated. Give one with `with_experiment`.")
        return groups(self.samples, self.experiment.contrast)[0].astype(float)
