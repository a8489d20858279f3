"""From a file or a DataFrame to a table of cells that knows where each came from."""

from mirzoo.data.tables.cells import MISSING, Table, header_key, is_number
from mirzoo.data.tables.files import file_stem, first_lines, read_lines, read_names
from mirzoo.data.tables.opening import Source, open_table, read_table

__all__ = [
    "MISSING",
    "Source",
    "Table",
    "file_stem",
    "first_lines",
    "header_key",
    "is_number",
    "open_table",
    "read_lines",
    "read_names",
    "read_table",
]
