"""Engines for genes and miRNAs that take normal steps along ordered stages, the genes' driven by the miRNAs'."""

from mirzoo.inference.engines.walks.gibbs import WalkGibbs
from mirzoo.inference.engines.walks.mean_field import WalkMeanField

__all__ = ["WalkGibbs", "WalkMeanField"]
