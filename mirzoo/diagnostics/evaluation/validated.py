"""Which of a fit's pairs are known targets."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mirzoo.data.names import References
from mirzoo.data.reading.pair_lists import match_validated
from mirzoo.data.tables import Source
from mirzoo.errors import InputError


def is_validated(
    pairs: pd.DataFrame,
    source: Source,
    notes: list[str],
    strong_only: bool = False,
    references: References | None = None,
) -> np.ndarray:
    """Whether each row's `mirna` and `gene` are in the validated table. At least one row must be."""
    listed = match_validated(source, pairs["gene"].unique(), pairs["mirna"].unique(), references)
    notes += listed.attrs["notes"]
    if strong_only and len(listed) and (listed := listed[listed["strong"]]).empty:
        raise InputError(
            "The validated table has no pair with strong evidence among the fit's genes and miRNAs. "
            "Mark such pairs 'strong' or 'Functional MTI' in a column named 'evidence'."
        )
    found = pd.MultiIndex.from_frame(pairs[["mirna", "gene"]]).isin(pd.MultiIndex.from_frame(listed[["mirna", "gene"]]))
    if not found.any():
        raise InputError(
            f"None of the validated pairs is a candidate pair of this fit.\n{listed.attrs['comparison']}"
            "Use the same kind of name, and the same species, in both."
        )
    notes.append(
        f"{found.sum():,} of the {len(listed):,} validated pairs of the fit's genes and miRNAs are candidates, and "
        "only those are counted"
    )
    return found
