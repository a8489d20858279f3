"""The result tables, and what they read from a fit."""
