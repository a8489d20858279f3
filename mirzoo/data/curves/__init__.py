"""A study's genes as curves over time, for the model and methods of Parker and Wen."""

from mirzoo.data.curves.fold_changes import time_curves

__all__ = ["time_curves"]
