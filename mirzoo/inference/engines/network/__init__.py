"""The engine for acyclic networks of normal regressions."""

from mirzoo.inference.engines.network.gibbs import NetworkGibbs

__all__ = ["NetworkGibbs"]
