"""What the simulators share: their result, and the naming of its rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mirzoo.data.study import Study


class Simulation(NamedTuple):
    """A simulated study and the truth behind it, which unpacks as `study, truth`.

    `truth` has a row for each candidate pair, in the study's order: `mirna`, `gene`, whether it is `active`, and its
    `effect`, the slope.
    """

    study: Study
    truth: pd.DataFrame


def numbered(prefix: str, count: int, *, padded: bool = False) -> pd.Index:
    """Names such as gene1, gene2, or if `padded` gene01, gene02, which sort in their order."""
    return pd.Index([f"{prefix}{i + 1:0{len(str(count)) if padded else 1}}" for i in range(count)])


def prediction_table(
    predicted: np.ndarray, scores: dict[str, np.ndarray], genes: pd.Index, mirnas: pd.Index
) -> pd.DataFrame:
    """A row for each source and predicted pair. `predicted` and each source's scores are gene × miRNA."""
    gene, mirna = np.nonzero(predicted)
    pairs = pd.DataFrame({"mirna": mirnas[mirna], "gene": genes[gene]})
    listed = [pairs.assign(source=source, score=score[predicted]) for source, score in scores.items()]
    return pd.concat(listed, ignore_index=True)
