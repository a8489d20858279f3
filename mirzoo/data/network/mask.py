"""The edges that a user rules out."""

import numpy as np
import pandas as pd

from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples


class Mask:
    """A user's regulator × gene table, in which False rules an edge out. It allows whatever it does not name."""

    def __init__(self, table: pd.DataFrame | None, study: Study) -> None:
        assert study.protein is not None
        if table is None:
            table = pd.DataFrame()
        elif not isinstance(table, pd.DataFrame) or not table.isin([0, 1]).all(axis=None):
            raise InputError("`mask` must be a DataFrame of True and False, with regulators as rows, genes as columns.")
        elif table.index.has_duplicates or table.columns.has_duplicates:
            raise InputError("`mask` names a regulator or a gene twice. Keep one of each.")
        elif not (
            table.index.isin([*study.mirna.index, *study.protein.index]).any()
            and table.columns.isin(study.mrna.index).any()
        ):
            raise InputError(
                f"`mask` has the rows {examples(table.index)} and the columns {examples(table.columns)}. Its rows "
                "must be the study's miRNAs or proteins, and its columns the study's genes."
            )
        self._regulators, self._genes = table.index, table.columns
        self._allowed = np.pad(table.to_numpy(bool), (0, 1), constant_values=True)  # unknown names are at -1

    def __call__(self, regulators: pd.Index, genes: pd.Index, regulator: np.ndarray, gene: np.ndarray) -> np.ndarray:
        return self._allowed[self._regulators.get_indexer(regulators)[regulator], self._genes.get_indexer(genes)[gene]]
