"""Engines for regressions in which all targets of a miRNA share one effect, and each sample has its own noise."""

from mirzoo.inference.engines.shared_effects.gibbs import SharedEffectsGibbs
from mirzoo.inference.engines.shared_effects.mean_field import SharedEffectsVariational

__all__ = ["SharedEffectsGibbs", "SharedEffectsVariational"]
