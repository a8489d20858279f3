"""Engines for regressions in which all targets of a miRNA share one effect, and each sample has its own noise."""
