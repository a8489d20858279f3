"""Sparse regressions whose slab is a mixture of normals and whose noise is known, such as `robust`."""

from mirzoo.inference.engines.mixture.sampler import MixtureGibbs, MixtureMode

__all__ = ["MixtureGibbs", "MixtureMode"]
