"""Reads densities, data and priors from a `pm.Model`, and evaluates them without compiling."""
