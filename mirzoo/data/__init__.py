"""Studies: the tables, their readers and their candidate pairs."""

from mirzoo.data.reading import read_study
from mirzoo.data.study import Study

__all__ = ["Study", "read_study"]
