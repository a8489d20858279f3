"""The searchable table and the values behind its rows, packed for the page's script within a fixed size."""

from __future__ import annotations

from base64 import b64encode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.experiment import Experiment
from mirzoo.reporting.cards import heading, is_number, is_rate
from mirzoo.reporting.summary import Results
from mirzoo.results.calls import called
from mirzoo.results.columns import meanings
from mirzoo.results.contents import (
    adjusted,
    profiles,
    removed_directions,
    sample_groups,
    study_data,
    target_names,
    target_profiles,
    why_not_adjusted,
)
from mirzoo.results.wording import counted

MOST_CELLS = 1_000_000  # 5.3 MB
MOST_VALUES = 1_000_000  # 2.7 MB
MOST_TEXT = 1_000_000  # characters in the distinct texts of the table
MOST_SAMPLES = 500
_STEPS = 2**16 - 2  # to which a feature's range is rounded; the one above them means missing
_MAIN = {"mirna", "gene", "symbol", "q_value", "effect", "label", "lowest_change"}
# Also shown at first: the first of each of these that the table has.
_MAIN_CHOICES = [("probability", "score"), ("target_kind", "gene_log_fold_change", "correlation")]


class Explorer(NamedTuple):
    noun: str
    extent: list[str]
    meanings: dict[str, str]
    payload: dict[str, Any]


def of(results: Results) -> Explorer:
    ranking = results.ranking
    shown = _rows_that_fit(ranking)
    if len(shown) == len(ranking):
        extent = [f"All {counted(len(ranking), results.noun)}, best first."]
    else:
        extent = [
            f"The best {len(shown):,} of the {len(ranking):,} {results.noun}s. Search and sorting cover only these; "
            f"`{'edges.csv' if results.has_pairs else 'genes.csv'}` has them all."
        ]
    values, notes = _scatter_data(results, shown) if results.has_pairs else _curve_data(results, shown)
    if results.has_pairs and results.fit["edges"].attrs.get("uncalibrated"):
        notes.append("The scores are uncalibrated: a ranking, not probabilities.")
    main = _MAIN | {next((name for name in choices if name in shown), "") for choices in _MAIN_CHOICES}
    if "symbol" in shown:  # there is room for one name at first
        shown, main = shown.assign(symbol=shown["symbol"].fillna(shown["gene"])), main - {"gene"}
    payload = {
        "noun": results.noun,
        "rows": len(shown),
        "calls": len(called(shown)),
        "hasCalls": "q_value" in shown,
        "columns": [_column(str(name), column) | {"main": name in main} for name, column in shown.items()],
        "values": values,
    }
    explained = {heading(name): meaning for name, meaning in meanings(shown).items()}
    return Explorer(results.noun, extent + notes, explained, payload)


def _rows_that_fit(ranking: pd.DataFrame) -> pd.DataFrame:
    shown = ranking.head(MOST_CELLS // (ranking.shape[1] + 2))
    texts = [column for _, column in shown.items() if not is_number(column)]
    characters = sum((column.astype(str).str.len().fillna(0) + 3) * ~column.duplicated() for column in texts)
    shown = shown[np.cumsum(characters) <= MOST_TEXT]
    return shown.dropna(axis=1, how="all")


def _packed(values: Any, dtype: str = "<f4") -> str:
    with np.errstate(over="ignore"):
        return b64encode(np.asarray(values, dtype).tobytes()).decode()


def _column(name: str, column: pd.Series) -> dict[str, Any]:
    """Numbers as they are, and texts as positions among the distinct ones, in alphabetical order."""
    about = {"name": name, "heading": heading(name), "rate": is_rate(name)}
    if is_number(column):
        return about | {"numbers": _packed(column.to_numpy(float, na_value=np.nan))}
    codes, texts = pd.factorize(column.astype(str).fillna(""), sort=True)
    return about | {"numbers": _packed(codes), "texts": texts.tolist()}


def _scatter_data(results: Results, shown: pd.DataFrame) -> tuple[dict[str, Any] | None, list[str]]:
    fit = results.fit
    mirnas, targets = profiles(fit, "mirna_expression"), target_profiles(fit)
    ends = [mirnas.index.get_indexer(shown["mirna"].astype(str)), targets.index.get_indexer(target_names(shown))]
    if np.min(ends) < 0:
        return None, ["This fit holds no values of single samples, so there are no scatter plots."]
    directions, notes = removed_directions(fit), []
    samples = np.linspace(0, mirnas.shape[1] - 1, min(mirnas.shape[1], MOST_SAMPLES)).round().astype(int)
    if len(samples) < mirnas.shape[1]:
        notes.append(f"Scatter plots show {len(samples):,} of the {mirnas.shape[1]:,} samples, evenly spaced.")

    # Features in the order in which the rows need them, so that the best rows are served first.
    places, features = pd.factorize(np.column_stack([ends[0], ends[1] + len(mirnas)]).ravel())
    features = features[: MOST_VALUES // (len(samples) * (1 if directions is None else 2) + 8)]
    places = places.reshape(-1, 2)
    if len(beyond := np.flatnonzero((places >= len(features)).any(axis=1))):
        notes.append(f"The best {beyond[0]:,} pairs all have a scatter plot; `mz.plot_pair` draws any other.")
    is_mirna, values = features < len(mirnas), np.empty((len(features), mirnas.shape[1]))
    values[is_mirna] = mirnas.to_numpy()[features[is_mirna]]
    values[~is_mirna] = targets.to_numpy()[features[~is_mirna] - len(mirnas)]
    views = {"Raw": values} | ({} if directions is None else {"Adjusted": adjusted(values, directions)})
    treated = sample_groups(fit)
    return {
        "samples": mirnas.columns[samples].tolist(),
        "caption": _caption(fit, is_adjusted=directions is not None),
        "treated": None if treated is None else treated[samples].tolist(),
        "x": _packed(places[:, 0]),
        "y": _packed(places[:, 1]),
        "views": [{"name": name} | _rounded(view[:, samples]) for name, view in views.items()],
    }, notes


def _caption(fit: xr.DataTree, is_adjusted: bool) -> str:
    experiment, caption = Experiment.of(fit), "Each point is a sample, on the log scale. "
    if experiment.contrast:
        caption += f"Triangles are {experiment.contrast.treated}, and circles {experiment.contrast.control}. "
    if study_data(fit).attrs.get("inferred"):
        caption += "The miRNA was not measured: its axis is its family's inferred activity. "
    if experiment.perturbed:
        caption += "The miRNA was not measured: it is 0 in the controls, and ±1 where it was perturbed. "
    return caption + ("Adjusted is what covariates and hidden factors leave." if is_adjusted else why_not_adjusted(fit))


def _curve_data(results: Results, shown: pd.DataFrame) -> tuple[dict[str, Any] | None, list[str]]:
    curves = profiles(results.fit, "change")
    if curves.empty:
        return None, []
    genes = shown["gene"].astype(str).head(MOST_VALUES // (curves.shape[1] + 4))
    caption, views = "The axis spaces the times evenly.", [_rounded(curves.loc[genes].to_numpy())]
    values = {"samples": curves.columns.tolist(), "caption": caption, "views": views}
    notes = [f"The best {len(genes):,} genes have a curve."] * (len(genes) < len(shown))
    return values, notes


def _rounded(values: np.ndarray) -> dict[str, str]:
    """Each row in two bytes a value, as whole steps from its lowest."""
    low = np.fmin.reduce(values, axis=1, keepdims=True)
    step = (np.fmax.reduce(values, axis=1, keepdims=True) - low) / _STEPS
    steps = np.nan_to_num(np.round((values - low) / np.where(step > 0, step, 1)), nan=_STEPS + 1)
    return {"low": _packed(low), "step": _packed(step), "steps": _packed(steps, "<u2")}
