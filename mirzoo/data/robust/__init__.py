"""What the `robust` model observes: adjusted associations, measured against a background."""
