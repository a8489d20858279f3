"""The engine for acyclic networks of normal regressions."""

from mirzoo.inference.engines.network.gibbs import Network

__all__ = ["Network"]
