"""What a fit found and whether to believe it, in plain words."""
