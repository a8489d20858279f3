"""`read_study`: from files to a `Study`."""

from pathlib import Path

import pandas as pd

from mirzoo.data.study import Study


def read_study(
    mrna: str | Path, mirna: str | Path, predictions: str | Path | None = None, samples: str | Path | None = None
) -> Study:
    """Read tidy CSV files of log expression, predictions and sample information."""
    genes = pd.read_csv(mrna, index_col=0, keep_default_na=False)
    return Study(
        genes,
        pd.read_csv(mirna, index_col=0)[genes.columns],
        None if predictions is None else pd.read_csv(predictions, keep_default_na=False),
        None if samples is None else pd.read_csv(samples, index_col=0).loc[genes.columns],
        directions={"targetscan_context": "lower"},
    )
