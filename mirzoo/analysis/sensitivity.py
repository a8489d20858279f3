"""Refit a model under other priors, and see which calls stay."""

import itertools
import math
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from mirzoo.analysis.controls import Controls, ranking_engine
from mirzoo.analysis.model_functions import ModelFunction, with_options
from mirzoo.data.study import Study
from mirzoo.diagnostics.power_scaling import power_scaling
from mirzoo.diagnostics.verdict import diagnose
from mirzoo.errors import InputError
from mirzoo.inference import fit
from mirzoo.inference.progress import progress_bar
from mirzoo.models.priors import Prior, label
from mirzoo.parallel import Executor, parallel_map
from mirzoo.results.calls import CALL_LEVEL
from mirzoo.results.contents import data_fingerprint
from mirzoo.results.edges import edges
from mirzoo.results.genes import genes
from mirzoo.results.sensitivity import ROW_LABELS, strength_in

MOST_FITS = 200
_RESULT_NAMES = ("probability", "score", "fdr", "slope", "n_calls", "converged", "power_scaling", "prior")
LEFT_OUT, NO_SOURCE = "left_out", "(none)"


def sensitivity(
    model: ModelFunction,
    study: Study,
    choices: Mapping[str, Iterable[Any]] | None = None,
    *,
    priors: Mapping[str, Any] | None = None,
    leave_out_sources: bool = False,
    controls: bool = True,
    shuffles: int | None = None,
    seed: int | None = 0,
    cores: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **fit_options: Any,
) -> xr.Dataset:
    """Fit a model under every combination of the chosen priors, in parallel.

    Parameters
    ----------
    model
        Any function `(study, priors=...) -> pm.Model`. Use `functools.partial` for its other options.
    choices
        For each prior's name, the numbers or priors to try, as in `{"eta": [-3.5, -3]}`.
    priors
        Priors that stay the same in all fits.
    leave_out_sources
        Adds the dimension `left_out`: no source's scores, then each one's in turn. The candidates stay the same.
    controls, shuffles
        Each fit gets its negative controls, so that `fdr` is `q_value`. Without them it is the model's own `bayes_fdr`,
        which can be far too low. For genes it is `bayes_fdr` too, but 1 in a fit that fails its control.
    cores, executor
        Where the fits run, each on one core: see `fit`.
    fit_options
        Passed to `fit`.

    Returns
    -------
    xarray.Dataset
        With a dimension for each varied prior: each pair's `probability` (or else `score`), `fdr` and `slope`; the
        mean and 95% interval of each shared variable, such as `tau_mean`, `tau_low`, `tau_high`; `n_calls`;
        `converged`; and `power_scaling`, by prior. A model of time curves has each gene's `probability` and `fdr`.
    """
    axes = {name: _options(name, options) for name, options in (choices or {}).items()}
    if leave_out_sources:
        if study.predictions is None or not study.pairs.sources:
            raise InputError("The study has no prediction source to leave out.")
        axes[LEFT_OUT] = {NO_SOURCE: None} | {source: source for source in study.pairs.sources}
    n_fits = math.prod(map(len, axes.values()))
    if not axes:
        raise InputError(
            'There is nothing to vary. Give choices such as {"eta": [-3.5, -3]}, or leave_out_sources=True.'
        )
    if n_fits > MOST_FITS:
        raise InputError(
            f"These choices make {n_fits:,} fits, and the limit is {MOST_FITS}. Vary fewer priors at a time."
        )
    # One seed for all fits, so that what differs between them is the prior more than the random numbers.
    seed = int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else seed

    def prepare(combination: tuple[Any, ...]) -> tuple["partial[Any]", Study, pm.Model]:
        chosen = dict(zip(axes, combination, strict=True))
        source = chosen.pop(LEFT_OUT, None)
        given = {**getattr(model, "keywords", {}).get("priors", {}), **(priors or {}), **chosen}
        data = study if source is None else study.without_source(source)
        if source is not None and given:
            dims = with_options(model, {"priors": given})(study).named_vars_to_dims
            kept = [study.pairs.sources.index(name) for name in data.pairs.sources]
            given |= {
                name: _of_sources(given[name], kept) for name in given if tuple(dims.get(name, ())) == ("source",)
            }
        build = with_options(model, {"priors": given or None})
        if isinstance(built := build(data), xr.DataTree):
            raise InputError("A method has no priors to vary. Give a model, such as `mirzoo.models.robust`.")
        return build, data, built

    def run(combination: tuple[Any, ...]) -> xr.Dataset:
        build, data, built = prepare(combination)
        result = fit(built, seed=seed, progress=False, **fit_options)
        if result.attrs["stopped"] == "interrupted":
            raise KeyboardInterrupt
        if controls:
            result["controls"] = Controls(build, data, shuffles, seed).run(built, ranking_engine(built, result))
        return _summary(built, result)

    combinations = list(itertools.product(*(axis.values() for axis in axes.values())))
    for combination in combinations:  # a wrong prior is reported before any time is spent
        coords = set(prepare(combination)[2].coords)
    if clash := set(axes) & {*coords, *_RESULT_NAMES}:
        raise InputError(f"The result needs the name {clash.pop()!r} for itself. Rename that prior in the model.")
    with progress_bar(f"Fitting {n_fits} versions of the model", n_fits, progress) as advance:
        summaries = parallel_map(run, combinations, cores, executor, advance)
    rate = "q_value" if controls and "edge" in summaries[0].dims else "bayes_fdr"
    return _on_grid(summaries, axes).assign_attrs(fdr=rate, controls=int(controls), seed=seed)


def _of_sources(prior: Any, kept: list[int]) -> Any:
    """A prior that lists a number for each source, for the kept sources only."""
    if isinstance(prior, Prior):
        parameters = {name: _of_sources(value, kept) for name, value in prior.parameters.items()}
        return Prior(prior.distribution, dims=prior.dims, squared=prior.squared, **parameters)
    return np.asarray(prior)[kept] if isinstance(prior, list | tuple | np.ndarray) and np.size(prior) > 1 else prior


def _options(name: str, options: Iterable[Any]) -> dict[Any, Any]:
    """The options under their labels: themselves if all are numbers, otherwise text."""
    listed = list(options) if isinstance(options, Iterable) and not isinstance(options, str | Mapping) else []
    if not listed:
        raise InputError(f"The choices for {name!r} must be a list of numbers or priors, not {options!r}.")
    labels = (
        [float(option) for option in listed] if all(isinstance(o, Real) for o in listed) else list(map(label, listed))
    )
    if len(set(labels)) < len(labels):
        raise InputError(f"The choices for {name!r} hold the same one twice: {labels}.")
    return dict(zip(labels, listed, strict=True))


def _of_pairs(result: xr.DataTree) -> xr.Dataset:
    names = result["edges"].to_dataset().coords
    labels = [name for name in ROW_LABELS if name in names]
    table = pd.DataFrame({name: names[name].values for name in labels}).merge(edges(result), how="left")
    if (fdr := table.get("q_value", table.get("bayes_fdr"))) is None:
        raise InputError(
            "This model gives no probabilities of edges, so it needs its controls to make calls. Run them."
        )
    table = table.assign(fdr=fdr, slope=table["effect"])
    return xr.Dataset(
        {column: ("edge", table[column].to_numpy()) for column in (strength_in(table), "fdr", "slope")},
        {"edge": names["edge"].values} | {f"edge_{name}": ("edge", names[name].values) for name in labels},
    )


def _of_genes(result: xr.DataTree, is_refuted: bool) -> xr.Dataset:
    table = genes(result).set_index("gene").reindex(result["genes"]["gene"].to_numpy())
    return table.assign(fdr=1.0 if is_refuted else table["bayes_fdr"])[["probability", "fdr"]].to_xarray()


def _summary(model: pm.Model, result: xr.DataTree) -> xr.Dataset:
    verdict = diagnose(result)
    summary = _of_pairs(result) if "edges" in result.children else _of_genes(result, verdict.controls_passed is False)
    is_sampled = "variational" not in result.children
    for name, values in result["posterior"].data_vars.items() if is_sampled else ():
        low, high = (values.quantile(q, ("chain", "draw")).drop_vars("quantile") for q in (0.025, 0.975))
        summary = summary.assign(
            {f"{name}_mean": values.mean(("chain", "draw")), f"{name}_low": low, f"{name}_high": high}
        )
    checked = power_scaling(model, result)["sensitivity"].dropna() if is_sampled else pd.Series()
    summary["power_scaling"] = xr.DataArray(checked.to_numpy(float), {"prior": checked.index.to_numpy(object)}, "prior")
    summary.attrs["data"] = data_fingerprint(result)  # the grid keeps the first fit's, which has every source
    summary.attrs["symbols"] = result.attrs.get("symbols", "{}")
    return summary.assign(n_calls=int((summary["fdr"] <= CALL_LEVEL).sum()), converged=int(verdict.converged))


def _on_grid(summaries: list[xr.Dataset], axes: dict[str, dict[Any, Any]]) -> xr.Dataset:
    # A variable that is fixed in some fits, or has other dimensions there, is missing or repeated in those.
    flat = xr.concat(summaries, "fit", data_vars="all", coords="minimal", join="outer", compat="override")
    positions = np.arange(len(summaries)).reshape([len(axis) for axis in axes.values()])
    labels = {name: list(axis) for name, axis in axes.items()}
    grid = flat.isel(fit=xr.DataArray(positions, labels, list(axes)))
    return grid.assign(converged=grid["converged"].astype(bool))
