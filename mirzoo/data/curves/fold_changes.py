"""`Curves`: each gene's log fold change over time, with what is known of its class."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mirzoo.data.curves.filters import filter_genes
from mirzoo.data.curves.series import time_series
from mirzoo.data.gene_labels import UNKNOWN, Labels, labels_by_timing, match_labels
from mirzoo.data.names import as_list
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples
from mirzoo.provenance import record_notes

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

FEWEST_GENES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """Made by `time_curves`, or by `Curves.of(fit)`.

    Attributes
    ----------
    change
        Gene × time: log2 fold changes, under the real times.
    positions
        Where the times lie on the axis of the splines.
    label
        For each gene: 1 direct, 0 not, -1 unknown.
    about
        `labels_from` (`"given"`, or `"timing"` if there were none), the time's `unit`, and `notes`.
    """

    change: pd.DataFrame
    positions: np.ndarray
    label: np.ndarray
    about: Mapping[str, Any]
    study: Study | None = None

    def __repr__(self) -> str:
        times = ", ".join(f"{time:g}" for time in self.change.columns)
        direct, other, unknown = (np.sum(self.given_label == label) for label in (1, 0, UNKNOWN))
        return "\n".join(
            [
                "Curves",
                f"  {'Genes':<16}{len(self.change):,}",
                f"  {'Times':<16}{times} {self.about['unit']}".rstrip(),
                f"  {'Labels':<16}{direct:,} direct, {other:,} not, {unknown:,} unknown",
                *(f"  - {note}" for note in self.about["notes"]),
            ]
        )

    @property
    def given_label(self) -> np.ndarray:
        """`label`, without the stand-ins that timing chose."""
        return self.label if self.about["labels_from"] == "given" else np.full_like(self.label, UNKNOWN)

    @classmethod
    def of(cls, source: Curves | xr.DataTree) -> Curves:
        """The curves that a fit was made from."""
        if isinstance(source, Curves):
            return source
        if "genes" not in getattr(source, "children", ()):
            raise InputError("Expected `time_curves(study)`, or a fit of curves such as one of `mirzoo.models.parker`.")
        data, about = source["constant_data"], json.loads(source["genes"].attrs["curves"])
        return cls(data["change"].to_pandas(), data["position"].to_numpy(), data["label"].to_numpy(), about)

    def model(self) -> pm.Model:
        """An empty model with the coordinates `gene`, `time` and `class`, and the data `change` and `label`."""
        import pymc as pm

        assert self.study is not None, "only `time_curves` gives curves that know their study"
        with self.study.gene_model() as model:
            model.add_coords({"time": self.change.columns.to_numpy(), "class": ["other", "direct"]})
            for name, values in self.dataset().items():
                pm.Data(name, values.to_numpy(), dims=values.dims)
        model["label"].tag.about = {"curves": json.dumps(self.about)}
        record_notes(model, self.about["notes"])
        return model

    def dataset(self) -> xr.Dataset:
        """The data of the model, and the `constant_data` of a method's result."""
        import xarray as xr

        return xr.Dataset(
            {
                "change": (("gene", "time"), self.change.to_numpy()),
                "position": ("time", self.positions),
                "label": ("gene", self.label),
            },
            {"gene": self.change.index.to_numpy(object), "time": self.change.columns.to_numpy()},
        )


def time_curves(
    study: Study,
    labels: Labels | None = None,
    *,
    time: str | None = None,
    control: str | None = None,
    replicates: Iterable[str] = (),
    spacing: str = "equal",
    preset: str | None = None,
) -> Curves:
    """Each gene's log fold change at each time, with its label. Print the result to see what was assumed.

    Parameters
    ----------
    labels
        Which genes are direct targets (1) and which are not (0): a Series by gene, a table or a file. Without labels,
        the genes that fall earliest and latest stand in.
    time
        The sample table's column of times. By default the one called `time`, `hours`, `day` or the like.
    control
        `"column=value"` for the control samples, `"first"` for changes from the first time, or `"subtracted"` if the
        values are log fold changes already. By default the samples that a column calls `control`, `mock` or the like,
        and otherwise `"first"`.
    replicates
        Columns whose groups are replicates, to be averaged. Those called `replicate` or `batch` need not be named.
    spacing
        Smoothing treats the times as `"equal"` steps, which suits a course that is sampled densely where it moves
        fast, or takes their `"real"` distances.
    preset
        `"paper"` keeps only the genes that pass the filters of Parker and Wen: see `filter_genes`.
    """
    if spacing not in ("equal", "real"):
        raise InputError(f"`spacing` is {spacing!r}. Choose 'equal' or 'real'.")
    if preset not in (None, "paper"):
        raise InputError(f"`preset` is {preset!r}. Choose 'paper', or leave it out.")
    known_notes, replicates = study.notes, as_list(replicates)
    if preset:
        study = filter_genes(study, time=time, control=control, replicates=replicates)
    series = time_series(study, time, control, replicates)
    notes = [*series.notes, *(note for note in study.notes if note not in known_notes)]
    change = _without_still(series.treated - series.control, notes).rename_axis(index="gene", columns="time")
    times = change.columns.to_numpy(float)
    positions = np.arange(len(times), dtype=float) if spacing == "equal" else times
    label = labels_by_timing(change, notes) if labels is None else match_labels(labels, change.index, notes)
    about = {"labels_from": "timing" if labels is None else "given", "unit": series.unit, "notes": notes}
    return Curves(change, positions, label, about, study.subset(genes=change.index))


def _without_still(change: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Exact zeros come from undetected genes, or from a sample that is its own control. No density describes them."""
    still = change.abs() < 1e-12
    if len(times := change.columns[still.all()]):
        notes.append(f"Curves: left out the times at which no gene has changed: {examples(f'{t:g}' for t in times)}")
        change, still = change.drop(columns=times), still.drop(columns=times)
    if len(genes := change.index[still.mean(axis=1) > 0.5]):
        notes.append(
            f"Curves: left out {len(genes):,} genes whose change is exactly 0 at most times, as it is for undetected "
            f"genes: {examples(genes)}"
        )
        change = change.drop(genes)
    if len(change) < FEWEST_GENES or change.shape[1] < 3:
        raise InputError(
            f"{len(change)} genes change, at {change.shape[1]} times; curves need {FEWEST_GENES} genes and 3 times. "
            "Give the whole expression table, and check that the control is not a copy of the treated series."
        )
    return change
