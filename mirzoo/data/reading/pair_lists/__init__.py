"""Lists of miRNA-gene pairs: predictions with their scores, and validated targets."""

from mirzoo.data.reading.pair_lists.predictions import read_predictions
from mirzoo.data.reading.pair_lists.sources import Predictions, match_predictions
from mirzoo.data.reading.pair_lists.validated import match_validated, read_validated

__all__ = ["Predictions", "match_predictions", "match_validated", "read_predictions", "read_validated"]
