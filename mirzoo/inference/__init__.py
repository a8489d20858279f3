"""Fits any `pm.Model` that was opened with `study.model()`. Nothing here knows a model by name."""

from mirzoo.inference.fitting import fit, from_trace, quick_fit
from mirzoo.inference.steps import AddDeleteSwapStep, NetworkStep, SweepStep

__all__ = ["AddDeleteSwapStep", "NetworkStep", "SweepStep", "fit", "from_trace", "quick_fit"]
