"""Studies: the tables, their readers and their candidate pairs."""

from mirzoo.data.expression import read_expression
from mirzoo.data.pair_lists import read_predictions, read_validated
from mirzoo.data.reading import read_study
from mirzoo.data.study import Study

__all__ = ["Study", "read_expression", "read_predictions", "read_study", "read_validated"]
