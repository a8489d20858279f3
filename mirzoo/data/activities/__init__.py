"""What the `robust` model observes: whitened genes, and the activities of the seed families."""
