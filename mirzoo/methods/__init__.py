"""Rankings that have no posterior."""
