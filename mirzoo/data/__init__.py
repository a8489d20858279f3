"""Studies: the tables, their readers and their candidate pairs."""

from mirzoo.data.reading.expression import read_expression
from mirzoo.data.reading.pair_lists import read_predictions, read_validated
from mirzoo.data.reading.study import read_study
from mirzoo.data.study import Study

__all__ = ["Study", "read_expression", "read_predictions", "read_study", "read_validated"]
