"""The record of the run: the methods paragraph, what was read, the priors, and how to repeat it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from mirzoo.data.experiment import Experiment
from mirzoo.provenance import OTHER_FOLDER, without_folders
from mirzoo.reporting import cards
from mirzoo.reporting.summary import Results
from mirzoo.results.calls import LEVEL, distinct
from mirzoo.results.classification import was_shuffled
from mirzoo.results.contents import recorded
from mirzoo.results.controls import control_table
from mirzoo.results.wording import adjustments, as_arguments, counted, listed

_PYMC = (
    "Abril-Pla O, Andreani V, Carroll C, et al. (2023). PyMC: a modern and comprehensive probabilistic programming "
    "framework in Python. PeerJ Computer Science 9: e1516."
)
_CONVERGENCE = [
    "Vehtari A, et al. (2021). Rank-normalization, folding, and localization: an improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis 16(2). doi:10.1214/20-BA1221.",
    "Martin OA, Abril-Pla O, Deklerk J, et al. (2026). ArviZ: a modular and flexible library for exploratory analysis "
    "of Bayesian models. Journal of Open Source Software 11(119): 9889.",
]


class Record(NamedTuple):
    methods: str
    references: list[str]
    read: list[str] | None  # None if the fit does not have the study's notes
    adjustments: list[str]
    priors: cards.Table | None
    run: dict[str, str]
    command: str
    command_note: str


def of(results: Results) -> Record:
    fit = results.fit
    priors = _priors(results)
    if "command" in fit.attrs:
        command = without_folders(fit.attrs["command"])  # an earlier version recorded whole paths
        note = "Run it where it was first run, with another `--out` or with `--overwrite`."
        note += f" `{OTHER_FOLDER}` stands for a folder elsewhere, which is not recorded." * (OTHER_FOLDER in command)
    else:
        command = _python(results)
        note = "This fit was made in Python. Read `study` as before, and repeat any edit that you made to the model."
    return Record(
        " ".join(_methods(results)),
        _references(results),
        recorded(results.fit, "notes", None),
        list(adjustments(fit)) if results.has_pairs else recorded(results.fit, "model_notes", []),
        cards.table(priors) if len(priors) else None,
        _run(results),
        command,
        note,
    )


def _references(results: Results) -> list[str]:
    own = recorded(results.fit, "about", {}).get("references", [])
    return own + [_PYMC] * (results.fit.attrs["engine"] != "method") + _CONVERGENCE * results.has_chains


def _methods(results: Results) -> Iterator[str]:
    run, about, ranking, data = results.fit.attrs, recorded(results.fit, "about", {}), results.ranking, results.data
    what = counted(ranking["gene"].nunique(), "gene")
    if results.has_pairs:
        regulators = results.regulators(len(distinct(results.mirnas)))
        what = f"{counted(len(results.distinct_pairs), 'candidate pair')} of {regulators} and {what}"
    if samples := data.sizes.get("sample"):
        what += f" in {counted(samples, 'sample')}"
    kind = "method" if run["engine"] == "method" else "model"
    whose = "the" if about.get("module", "").startswith("mirzoo.") else "our own"
    model = f"{whose} {kind} “{about['name']}”" if about.get("name", "").isidentifier() else f"a {kind}"
    options = f" ({', '.join(as_arguments(about['options']))})" if about.get("options") else ""
    version = recorded(results.fit, "versions", {}).get("mirzoo", "")
    yield f"We analysed {what} with {model}{options} in mirzoo {version}."
    if about.get("summary"):
        yield about["summary"]
    if design := Experiment.of(results.fit).describe():
        yield design
    if data.sizes.get("source"):
        yield f"Prediction scores came from {listed(data['source'].to_numpy())}."
    if adjusted := _adjusted_for(results):
        yield f"Expression was adjusted for {listed(adjusted)}."
    yield from recorded(results.fit, "method", [])
    yield from _inference(results)
    if not (results.has_controls if results.has_pairs else was_shuffled(results.fit)):
        yield "No negative controls were run."
    elif results.has_pairs:
        table = control_table(results.fit).iloc[1:]
        ran = [f"{row.control} ({counted(row.runs, 'run')})" for row in table.itertuples() if row.runs]
        yield f"As negative controls, the analysis was repeated on {listed(ran)} data."
        own = "the model's own false discovery rate and " * ("probability" in ranking)
        yield f"A pair's q-value is the largest of {own}the controls' estimates for the list down to that pair."
        yield f"We called {counted(len(results.calls), 'pair')} at {LEVEL}."
    else:
        yield "As a negative control, the analysis was repeated with the labels shuffled."
    if results.verdict.controls_passed is False:
        yield f"{results.verdict.input_fault or f'The {kind} failed its controls'}."


def _adjusted_for(results: Results) -> list[str]:
    terms = [covariates] if (covariates := results.fit.attrs.get("covariates")) else []
    return terms + ["the pairs"] * bool(Experiment.of(results.fit).paired_by)


def _inference(results: Results) -> Iterator[str]:
    run, verdict = results.fit.attrs, results.verdict
    if not results.has_chains:
        yield f"The {results.noun}s were ranked by {run['engine_description']} (seed {run['seed']})."
        return
    yield (
        f"The posterior of the PyMC model was sampled by {run['engine_description']}, with "
        f"{counted(int(run['chains']), 'chain')} of {run['draws']:,} draws after {run['tune']:,} of warm-up "
        f"(seed {run['seed']})."
    )
    traced = verdict.variables[~verdict.variables["thinned"]]
    if traced["r_hat"].notna().any():
        yield (
            f"Among the shared parameters, the largest R-hat was {traced['r_hat'].max():.3f} and the smallest "
            f"effective sample size {traced['ess_bulk'].min():,.0f} (ArviZ)."
        )
    if not verdict.converged:
        yield "The chains did not converge."


def _priors(results: Results) -> pd.DataFrame:
    older = [{"name": name, "prior": prior} for name, prior in recorded(results.fit, "priors", {}).items()]
    rows = []
    for each in recorded(results.fit, "prior_details", older):
        prior, fixed = each["prior"], results.data.get(each["name"])
        if fixed is not None:
            prior = f"fixed at {fixed.item():g}" if fixed.size == 1 else f"fixed at {prior}"
        rows.append((each["name"], prior + " (your choice)" * each.get("chosen", False), each.get("meaning", "")))
    return pd.DataFrame(rows, columns=["variable", "prior", "meaning"])


def _run(results: Results) -> dict[str, str]:
    run = results.fit.attrs
    facts = {"Engine": f"{run['engine']}: {run['engine_description']}"}
    if results.has_chains:
        stopped = {"as asked": "the number asked for", "converged": "until converged", "limit": "to the limit"}
        draws = f"{run['chains']} × {run['draws']:,} after {run['tune']:,} of warm-up"
        facts["Draws"] = f"{draws} ({stopped.get(run['stopped'], run['stopped'])})"
    facts["Seed"] = str(run["seed"])
    facts["Versions"] = ", ".join(
        f"{name} {version}" for name, version in recorded(results.fit, "versions", {}).items()
    )
    refusals = recorded(results.fit, "refusals", {})
    return facts | {f"Why not {', '.join(e for e in refusals if refusals[e] == why)}": why for why in refusals.values()}


def _python(results: Results) -> str:
    """The call that repeats a fit made in Python, as far as the fit records it."""
    run, about = results.fit.attrs, recorded(results.fit, "about", {})
    name, is_method, module = about.get("name", ""), run["engine"] == "method", about.get("module", "").split(".")
    function = f"mz.{module[1]}.{name}" if module[0] == "mirzoo" else name if name.isidentifier() else "your_model"
    chosen = [each["name"] for each in recorded(results.fit, "prior_details", []) if each.get("chosen")]
    blanks = {option: "..." for option in about.get("other_options", []) if option != "priors"}
    blanks |= {"priors": f"{{{', '.join(f'{name!r}: ...' for name in chosen)}}}"} if chosen else {}
    options = as_arguments(about.get("options", {})) + [f"{option}={blank}" for option, blank in blanks.items()]
    settings: dict[str, Any] = {} if is_method else {"engine": run["engine"]}
    if results.has_chains:
        settings |= {name: int(run[name]) for name in ["chains", "tune", *["draws"] * (run["stopped"] == "as asked")]}
    settings["seed"] = int(run["seed"])
    if results.has_controls or "notes" in run:
        settings |= {} if results.has_controls else {"controls": False}
        if results.has_controls and "shuffle" in results.fit["controls"].dims:
            settings["shuffles"] = results.fit["controls"].sizes["shuffle"]
        unset = {name: value for name, value in settings.items() if name not in about.get("options", {})}
        call = f"mz.analyze({', '.join(['study', function, *options, *as_arguments(unset)])})"
    else:
        built = f"{function}({', '.join(['study', *options])})"
        call = built if is_method else f"mz.fit({', '.join([built, *as_arguments(settings)])})"
    return f"fit = {call}" + "\n# Put your own values in place of the dots." * bool(blanks)
