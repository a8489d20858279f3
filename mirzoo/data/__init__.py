"""Studies: their tables, candidate pairs and designs, and what each model observes of them."""

from mirzoo.data.study import Study

__all__ = ["Study"]
