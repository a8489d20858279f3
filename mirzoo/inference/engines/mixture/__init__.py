"""Sparse regressions whose slab is a mixture of normals and whose noise is known, such as `robust`."""
