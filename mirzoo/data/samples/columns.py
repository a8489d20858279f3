"""A column of the sample table that an option names."""

import pandas as pd

from mirzoo.errors import InputError, examples


def sample_column(table: pd.DataFrame | None, name: str, role: str, *, complete: bool = False) -> pd.Series:
    """The column `name`, in any letter case that only it has. `role`, such as `"time"`, is for messages.

    With `complete`, every sample must have a value.
    """
    if table is None:
        raise InputError(
            f"The {role} {name!r} needs a sample table, with one row a sample and a column of that name. "
            "Give one with `samples=` (--samples)."
        )
    titles = [title for title in table if str(title) == str(name)]
    titles = titles or [title for title in table if str(title).casefold() == str(name).casefold()]
    if len(titles) != 1:
        raise InputError(
            f"The sample table has no column {name!r} for the {role}. "
            f"Its columns are {examples(table.columns, 20) or 'none'}."
        )
    column = table[titles[0]].rename(str(titles[0]))
    if complete and len(absent := column.index[column.isna()]):
        raise InputError(
            f"The {role} {name!r} is missing for {len(absent)} of {len(column)} samples: {examples(absent)}. "
            "Fill it in, or leave out those samples."
        )
    return column
