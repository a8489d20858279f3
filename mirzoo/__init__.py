"""Which microRNAs repress which genes in your samples, and how sure you can be."""

from importlib import import_module
from typing import Any

# Imported on first use, so that reading a file or asking for --help does not wait for PyMC.
_HOMES = {
    "errors": ["InputError", "UnsupportedModelError"],
    "data": ["Study", "read_study", "read_expression", "read_predictions"],
    "data.simulate.simulation": ["Simulation"],
    "data.simulate.stingo": ["simulate_stingo"],
    "data.simulate.genmir": ["simulate_genmir"],
    "data.simulate.godsey": ["simulate_godsey"],
    "data.simulate.chu": ["simulate_chu"],
    "data.simulate.parker": ["simulate_parker"],
    "data.simulate.experiment": ["simulate_experiment"],
    "data.simulate.robust": ["simulate_study", "simulate_cohort"],
    "models.priors": ["Prior", "Priors"],
    "models.describe": ["describe_priors"],
    "models.prior_files": ["read_priors", "read_prior_choices"],
    "saved_fits": ["save", "load"],
    "inference": ["fit", "SweepStep", "AddDeleteSwapStep", "NetworkStep"],
    "diagnostics.tables.contents": ["draws"],
    "diagnostics.analyze": ["analyze"],
    "diagnostics.evaluation.comparison": ["compare"],
    "diagnostics.model_checks.loo": ["log_likelihood"],
    "diagnostics.controls": ["controls"],
    "diagnostics.tables.controls": ["control_table"],
    "diagnostics.tables.edges": ["edges"],
    "diagnostics.evaluation.enrichment": ["enrichment"],
    "diagnostics.evaluation.scoring": ["evaluate"],
    "diagnostics.exports.formats": ["export"],
    "diagnostics.exports.graphml": ["network"],
    "diagnostics.tables.activities": ["activities"],
    "diagnostics.tables.genes": ["genes"],
    "diagnostics.tables.mirnas": ["mirnas"],
    "diagnostics.plots.chains": ["plot_traces", "plot_ranks", "plot_agreement", "plot_bound"],
    "diagnostics.plots.checks": ["plot_posterior_predictive", "plot_evaluation"],
    "diagnostics.plots.controls": ["plot_calls", "plot_controls"],
    "diagnostics.plots.evidence": ["plot_shift", "plot_sources"],
    "diagnostics.plots.pairs": ["plot_pair", "plot_network"],
    "diagnostics.plots.priors": ["plot_prior_predictive", "plot_sensitivity"],
    "diagnostics.model_checks.power_scaling": ["power_scaling"],
    "diagnostics.model_checks.predictive": ["prior_predictive", "posterior_predictive"],
    "diagnostics.replication": ["replicate"],
    "diagnostics.report.page": ["report"],
    "diagnostics.tables.groups": ["groups"],
    "diagnostics.sensitivity": ["sensitivity"],
    "diagnostics.tables.sensitivity": ["surviving_calls"],
    "diagnostics.findings.summary": ["summarize"],
    "diagnostics.findings.verdict": ["diagnose"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_PACKAGES = {name: name for name in ("data", "diagnostics", "inference", "methods", "models")}
_PACKAGES["papers"] = "diagnostics.papers"

__all__ = [*_HOME_OF, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{_PACKAGES[name]}")
    if name in _HOME_OF:
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
