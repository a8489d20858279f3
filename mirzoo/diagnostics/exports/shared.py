"""What several formats need."""

import re
import warnings

import pandas as pd

from mirzoo.diagnostics.tables.calls import calls_or_best

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def exported_pairs(table: pd.DataFrame, fdr: float, top: int | None) -> pd.DataFrame:
    if (pairs := calls_or_best(table, fdr, top)).empty:
        warnings.warn(f"No pair is called at q ≤ {fdr:g}. `top` (--top) takes the best-ranked ones.", stacklevel=3)
    return pairs


def legible(text: str) -> str:
    """The text, with the control characters that XML cannot hold written as escapes."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)
