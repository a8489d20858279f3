"""A study in a few lines, as text and as HTML."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from mirzoo.data.candidates import TooManyPairsError
from mirzoo.data.trouble import CHECK
from mirzoo.errors import examples

if TYPE_CHECKING:
    from mirzoo.data.study import Study


def as_text(study: Study) -> str:
    facts = [f"  {label:<16}{value}" for label, value in _facts(study)]
    notes = [line for title, items in _notes(study).items() for line in [title, *(f"  - {item}" for item in items)]]
    return "\n".join(["Study", *facts, *notes])


def as_html(study: Study) -> str:
    left = 'style="text-align:left"'
    rows = "".join(f"<tr><th {left}>{label}</th><td {left}>{escape(value)}</td></tr>" for label, value in _facts(study))
    notes = "".join(
        f"<strong>{title}</strong><ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
        for title, items in _notes(study).items()
    )
    return f"<div><strong>Study</strong><table>{rows}</table>{notes}</div>"


def _notes(study: Study) -> dict[str, list[str]]:
    lists = {
        "Notes": [note for note in study.notes if not note.startswith(CHECK)],
        "Signs of trouble": [note.removeprefix(CHECK) for note in study.notes if note.startswith(CHECK)],
    }
    return {title: items for title, items in lists.items() if items}


def _facts(study: Study) -> list[tuple[str, str]]:
    facts = [] if study.experiment.fold_changes else [("Samples", f"{study.mrna.shape[1]:,}")]
    facts.append(("Measured", _features(len(study.mrna), len(study.mirna) - len(study.experiment.perturbed))))
    facts += study.experiment.facts()
    if study.samples is not None:
        facts.append(("Sample table", examples(study.samples.columns, 10)))
    if study.protein is not None:
        facts.append(("Proteins", f"{len(study.protein):,}, as {study.protein_scale} values"))
    if not study.has_pairs:
        return facts
    if study.infers_mirnas:
        facts.append(("miRNAs", "not measured, so inferred from their predicted targets"))
    try:
        pairs = study.pairs
    except TooManyPairsError as error:
        return [*facts, ("Candidates", str(error))]
    which = "all" if study.judges_all_pairs else "predicted"
    facts.append(("Candidates", f"{len(pairs):,} pairs ({which}) of {_features(len(pairs.genes), len(pairs.mirnas))}"))
    for source, scores in zip(pairs.sources, pairs.scores.T, strict=True):
        scored = scores[np.isfinite(scores)]
        differ = (scored != scored[:1]).any()
        use = f"{study.directions.get(source, 'higher')} is stronger" if differ else "all scored alike"
        facts.append(("Source", f"{source}: {len(scored):,} pairs, {use}"))
    return facts


def _features(genes: int, mirnas: int) -> str:
    return f"{genes:,} gene{'s' * (genes != 1)} and {mirnas:,} miRNA{'s' * (mirnas != 1)}"
