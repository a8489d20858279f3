"""The sections of figures and tables. Each shows what the fit holds, whatever its model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo import papers
from mirzoo.data.experiment import Experiment
from mirzoo.inference.convergence import LEAST_ESS, MOST_R_HAT
from mirzoo.plots.chains import plot_agreement, plot_bound, plot_ranks, plot_traces
from mirzoo.plots.checks import plot_evaluation, plot_posterior_predictive, plot_sensitivity
from mirzoo.plots.controls import plot_calls, plot_controls
from mirzoo.plots.evidence import leading_mirnas, plot_shift, plot_sources
from mirzoo.plots.pairs import plot_network
from mirzoo.plots.style import Panel
from mirzoo.reporting.cards import Card, cards
from mirzoo.reporting.summary import Results
from mirzoo.results.calls import called
from mirzoo.results.contents import data_fingerprint, group_of
from mirzoo.results.controls import judged_controls
from mirzoo.results.sensitivity import row_labels, surviving_calls
from mirzoo.results.wording import counted

_MOST_FITS_DRAWN = 24


class Section(NamedTuple):
    anchor: str
    title: str
    lead: list[str]
    cards: list[Card]


def of(results: Results, sensitivity: xr.Dataset | None, evaluations: list[pd.DataFrame]) -> list[Section]:
    verdict = results.verdict
    sections = [
        Section("evidence", "Evidence", [], _joined(_evidence(results))),
        Section("model", "Model's figures", [], _joined(_papers(results.fit))),
        Section("convergence", "Convergence", [verdict.headline, *verdict.notes], _joined(_convergence(results))),
        Section("predictive", "Predictive check", [], _joined(_predictive(results.fit))),
    ]
    if sensitivity is not None:
        sections.append(_sensitivity(results, sensitivity))
    sections.append(Section("evaluation", "Evaluation", [], _joined(map(_evaluation, evaluations))))
    return [section for section in sections if section.cards or section.anchor == "sensitivity"]


def _joined(parts: Iterable[list[Card]]) -> list[Card]:
    return [card for part in parts for card in part]


def _panel(title: str, caption: str, make: Callable[..., Any], *arguments: Any) -> list[Card]:
    return cards(title, lambda: [Panel(title, caption, make(*arguments))])


def _evidence(results: Results) -> Iterator[list[Card]]:
    fit = results.fit
    if results.has_pairs:
        caption = "miRNAs stand in the middle, and their targets at the sides. Wider lines are larger effects."
        yield _panel("Network", caption, plot_network, fit)
        caption = "Repression puts a miRNA's candidates to the left of the dashed curve"
        caption += ", or to the right if the miRNA fell" * Experiment.of(fit).compares
        caption += ". Better-predicted candidates should lie further out."
        yield _panel("Shift of the leading miRNAs' targets", caption, plot_shift, fit, leading_mirnas(results.mirnas))
        caption = (
            "How many pairs each threshold would call. No call in a control can be right, so those should lie low."
        )
        yield _panel("Calls against the FDR threshold", caption, plot_calls, fit)
        caption = "What share of the list is false, by each estimate. The list is called as far as q stays under 10%."
        if results.has_controls and "mirrored" in fit["controls"]["estimate"]:
            caption += " Mirrored counts the false pairs that would pass with the opposite sign."
        yield _panel("Where the q-values come from", caption, plot_controls, fit)
        if results.has_controls:
            caption = (
                "The whole analysis again, on scrambled data. A control is high above a tenth of the real count, which "
                "the q-values allow for. It fails when it is clearly above a fifth or, without probabilities, a half."
            )
            yield _panel("Negative controls", caption, judged_controls, fit)
    caption = (
        "How much a better score from each source raises a pair's odds: the median, and the 50% and 95% intervals. "
        "A weight near 0 means that the source adds little in these data."
    )
    yield _panel("Weight of each prediction source", caption, plot_sources, fit)
    if results.has_pairs:
        if len(shared := called(results.groups)):
            caption = "At least one of the miRNAs fits the gene, but they move together, so the data cannot say which."
            yield _panel("Groups", caption, shared.filter, ["gene", "symbol", "probability", "q_value", "mirnas"])
        caption = "Most active first. The score is the evidence that a miRNA's candidates, together, are repressed."
        yield _panel("miRNAs", caption, results.mirnas.copy)


def _papers(fit: xr.DataTree) -> Iterator[list[Card]]:
    def panels(name: str) -> list[Panel]:
        return getattr(papers, name).panels(fit)

    for name in papers.__all__:
        yield cards(f"Figures of {name}", partial(panels, name))


def _convergence(results: Results) -> Iterator[list[Card]]:
    fit = results.fit
    caption = "Each iteration raises a lower bound on the evidence. It should have levelled off."
    yield _panel("The variational bound", caption, plot_bound, fit)
    if not results.has_chains:
        return
    caption = "The values that converged worst. The chains should overlap, like one band of noise with no drift."
    yield _panel("Traces", caption, plot_traces, fit)
    caption = "If the chains agree, each one's draws spread evenly over the ranks, near the dashed line."
    yield _panel("Rank plots", caption, plot_ranks, fit)
    caption = "Each point is a pair in one chain. Points far from the diagonal are pairs that the chains disagree on."
    yield _panel("Agreement between chains", caption, plot_agreement, fit)
    if len(variables := results.verdict.variables):
        caption = (
            f"From ArviZ, worst first. R-hat must be at most {MOST_R_HAT}, with {LEAST_ESS} effective draws (ESS) or "
            "more. Values marked * are the worst few of a large variable, on thinned draws, and have a looser limit."
        )
        yield _panel("R-hat and effective draws", caption, _variables, variables)
    stats = group_of(fit, "sample_stats").data_vars
    if moves := {str(name): values for name, values in stats.items() if str(name).endswith("acceptance")}:
        caption = (
            "The share of proposals that each kind of move accepted. A low share slows the chains but does not bias "
            "them. Gibbs updates always accept, and are not listed."
        )
        yield _panel("Acceptance by move", caption, _acceptance, moves)


def _variables(variables: pd.DataFrame) -> pd.DataFrame:
    table = variables.sort_values(["thinned", "r_hat"], ascending=[True, False])
    table = table.iloc[np.argsort(~(table["r_hat"] > table["r_hat_limit"]).to_numpy(), kind="stable")]
    names = [f"{name} *" if thinned else name for name, thinned in table["thinned"].items()]
    columns = {"r_hat": "r_hat", "ess_bulk": "ESS", "mean": "mean", "sd": "sd", "mcse": "mcse"}
    return table[list(columns)].rename(columns=columns).set_axis(pd.Index(names, name="variable"))


def _acceptance(moves: dict[str, xr.DataArray]) -> pd.DataFrame:
    rows = []
    for name, values in moves.items():
        by_chain = pd.DataFrame(values.to_numpy()).mean(axis=1)
        move = name.removesuffix("acceptance").replace("_", " ").replace("nuts", "NUTS").strip() or "all moves"
        rows.append((move, by_chain.mean(), by_chain.min(), by_chain.max()))
    return pd.DataFrame(rows, columns=["move", "accepted", "lowest chain", "highest chain"])


def _predictive(fit: xr.DataTree) -> Iterator[list[Card]]:
    if "predictive_check" not in fit.children:
        return
    caption = "Data simulated from the fitted model should look like the data that it was fitted to."
    yield _panel("Observed and simulated data", caption, plot_posterior_predictive, fit)
    caption = "A large gap is something that the model misses. With many values, small gaps are common."
    if fit["predictive_check"]["value"].isel(statistic=-1).notnull().any():
        caption += (
            " The leading component is the share of the genes' variance in one pattern. If it is larger than "
            "simulated, genes move together for another reason: adjust for covariates or hidden factors."
        )
    yield _panel("Statistics", caption, _statistics, fit["predictive_check"]["value"])


def _statistics(values: xr.DataArray) -> pd.DataFrame:
    table = values.rename(observed="variable").to_series().unstack("dataset", sort=False)
    simulated = table.drop(columns=0)
    columns = {"observed": table[0], "simulated from": simulated.min(axis=1), "to": simulated.max(axis=1)}
    table = pd.DataFrame(columns).dropna().round(6) + 0.0  # no −0
    return table if values.sizes["observed"] > 1 else table.droplevel("variable")


def _sensitivity(results: Results, refits: xr.Dataset) -> Section:
    labels, own = row_labels(refits), results.fit["edges" if results.has_pairs else "genes"].variables
    if not all(name in own and np.array_equal(values, own[name]) for name, values in labels.items()):
        lead = [
            f"The sensitivity analysis at hand is of other candidate {results.noun}s than this fit, so it is left out."
        ]
        return Section("sensitivity", "Sensitivity", lead, [])
    if refits.attrs.get("data") != data_fingerprint(results.fit):
        why = "is of other data than this fit" if "data" in refits.attrs else "does not record its data"
        lead = [f"The sensitivity analysis at hand {why}, so it is left out. Run `mirzoo sensitivity` again."]
        return Section("sensitivity", "Sensitivity", lead, [])
    calls, n_fits = surviving_calls(refits), refits["n_calls"].size
    lead = [
        f"In {counted(n_fits, 'refit')}, {calls['survives'].sum():,} of the {len(calls):,} {results.noun}s that any "
        "fit calls are called by every fit."
    ]
    if refits.attrs["fdr"] != "q_value" and not refits.attrs.get("controls"):
        lead.append(
            "The refits ran no controls, so these calls rest on the model's own FDR, which can be far too sure."
        )
    if "command" in refits.attrs:
        lead.append(f"Made by `{refits.attrs['command']}`")
    found = []
    if n_fits <= _MOST_FITS_DRAWN:
        caption = "The calls of each refit, the pairs that move most, and the shared variables' 95% intervals."
        found += _panel("Under other priors", caption, plot_sensitivity, refits)
    else:
        found += _panel("Under other priors", "The calls of each refit.", refits[["n_calls", "converged"]].to_dataframe)
    if len(fragile := calls[~calls["survives"]]):
        caption = "These pairs are called under some choices only, so they rest partly on the prior."
        found += _panel("Calls that do not survive", caption, fragile.drop(columns="survives").copy)
    return Section("sensitivity", "Sensitivity", lead, found)


def _evaluation(table: pd.DataFrame) -> list[Card]:
    caption = "Longer bars are better. The model should beat the simple rankings, and random shows what chance gives."
    if "average_precision" in table and "auc" not in table:
        caption += " Validated lists favour good seed matches, so sequence scores do well without seeing the samples."
    notes = " ".join(note if note.endswith(".") else f"{note}." for note in table.attrs.get("notes", []))
    if "command" in table.attrs:
        notes += f" Made by `{table.attrs['command']}`"
    return _panel("Beside the baselines", caption, plot_evaluation, table) + _panel("Measures", notes, table.copy)
