"""What the `robust` model observes: adjusted associations, measured against a background."""

from mirzoo.data.associations.adjusted import associations

__all__ = ["associations"]
