"""A fit's results for other programs, one file a format."""
