"""What GEO, GCT and other files say about their samples above and below the header."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd

from mirzoo.data.tables import Table


def about_samples(table: Table, columns: list[int]) -> pd.DataFrame:
    """One row for each of `columns`. Entries that are the same for all samples are left out."""
    entries: dict[str, dict[int, str]] = defaultdict(dict)
    for label, *cells in [row for row in table.above if row[0].startswith("!Sample_")] + table.below:
        label = label.removeprefix("!Sample_").removesuffix("_ch1") or "group"
        if label.startswith(("supplementary", "relation", "contact", "data_", "geo_")):
            continue
        while label in entries and label != "characteristics":
            label += "_2"
        for column, cell in enumerate(cells, 1):
            # GEO's characteristics are `name: value`, and one line may hold different ones for different samples.
            name, colon, value = cell.partition(":") if label == "characteristics" else ("", "", "")
            if cell:
                entries[name.strip() if colon else label][column] = value.strip() if colon else cell
    about = pd.DataFrame(entries, columns, dtype="str").reset_index(drop=True)
    return about.loc[:, about.nunique(dropna=False) > 1]
