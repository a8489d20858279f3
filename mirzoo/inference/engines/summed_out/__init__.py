"""Engines for the continuous variables of a model whose indicators can be summed out exactly."""
