"""A study's samples as ordered stages, for the model of Godsey et al."""
