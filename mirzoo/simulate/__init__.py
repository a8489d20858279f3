"""Studies with known truth: one simulator a file."""
