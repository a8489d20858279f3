"""The methods paragraph, for a paper."""

from __future__ import annotations

from collections.abc import Iterator

from mirzoo.data.experiment import Experiment
from mirzoo.diagnostics.findings.genes import was_shuffled
from mirzoo.diagnostics.findings.results import Results
from mirzoo.diagnostics.findings.wording import as_arguments, counted, listed
from mirzoo.diagnostics.tables.calls import LEVEL, distinct
from mirzoo.diagnostics.tables.contents import recorded
from mirzoo.diagnostics.tables.controls import control_table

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


def references(results: Results) -> list[str]:
    own = recorded(results.fit, "about", {}).get("references", [])
    return own + [_PYMC] * (results.fit.attrs["engine"] != "method") + _CONVERGENCE * results.has_chains


def sentences(results: Results) -> Iterator[str]:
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
        yield f"The {kind} failed its controls."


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
