"""Expression tables: reading them as programs write them, pairing their samples, and treating their gaps."""

from mirzoo.data.reading.expression.loading import ExpressionSource, load_expression, open_source, read_expression
from mirzoo.data.reading.expression.table import Expression

__all__ = ["Expression", "ExpressionSource", "load_expression", "open_source", "read_expression"]
