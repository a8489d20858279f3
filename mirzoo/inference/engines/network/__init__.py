"""The engine for acyclic networks of normal regressions."""
