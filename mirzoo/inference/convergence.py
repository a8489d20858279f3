"""Whether the chains have converged: the rule that stops a fit, and the figures behind its verdict."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

MOST_R_HAT, LEAST_ESS = 1.03, 200
NOTABLE = 0.1  # the probability above which a pair's Monte Carlo error counts
LIKELY = 0.9  # the probability above which its effect is judged
MOST_TYPICAL_MCSE, LARGE_MCSE, MOST_SHARE_OF_LARGE = 0.015, 0.05, 0.01

_WORST_SHOWN = 5
_FEWEST_DRAWS = 8
_LEAST_EFFECT_ESS = 50  # or a tenth of the thinned draws


class Scalar(NamedTuple):
    label: str
    values: np.ndarray  # chain × draw
    thinned: bool
    must_move: bool
    least_ess: float


def judged_scalars(groups: Mapping[str, Any]) -> Iterator[Scalar]:
    """Each scalar of `posterior`, and the worst few of each thinned variable and of the likely edges' effects."""
    for group in ("posterior", "wide", "narrow", "likely_effects"):
        for variable in groups[group].data_vars.values() if group in groups else ():
            if group == "wide" and variable.name in groups.get("narrow", ()):
                continue
            values = variable.to_numpy().reshape(*variable.shape[:2], -1).astype(float)
            n_draws = values.shape[0] * values.shape[1]
            least = {"posterior": LEAST_ESS, "likely_effects": min(n_draws // 10, _LEAST_EFFECT_ESS)}.get(group, 1)
            for position in range(values.shape[2]) if group == "posterior" else least_converged(values):
                label = _label(variable, position)
                yield Scalar(label, values[..., position], group != "posterior", "must_move" in variable.attrs, least)


def variable_table(groups: Mapping[str, Any]) -> pd.DataFrame:
    """ArviZ's diagnostics for each of the `judged_scalars`."""
    rows = {}
    for label, values, thinned, must_move, least_ess in judged_scalars(groups):
        limit = _wide_limit(values.shape[1]) if thinned else MOST_R_HAT
        rows[label] = _diagnostics(values, must_move) | {
            "r_hat_limit": limit,
            "ess_limit": least_ess,
            "thinned": thinned,
        }
    columns = ["mean", "sd", "mcse", "ess_bulk", "r_hat", "r_hat_limit", "ess_limit", "thinned"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).astype({"thinned": bool})


def _wide_limit(n_draws: int) -> float:
    """The worst of thousands of values, on few thinned draws, passes a tighter limit by chance alone."""
    return 1 + max(0.15, 12 / n_draws)


def least_converged(values: np.ndarray) -> np.ndarray:
    """The positions whose half-chains differ most. ArviZ's own figures would take a minute on all genes."""
    half = values.shape[1] // 2
    if half < 2:
        return np.arange(min(values.shape[2], _WORST_SHOWN))
    halves = np.concatenate([values[:, :half], values[:, -half:]])
    ratio = (halves.mean(axis=1).var(axis=0) + 1e-200) / (halves.var(axis=1).mean(axis=0) + 1e-300)
    return np.argsort(-ratio)[:_WORST_SHOWN]


def _label(variable: xr.DataArray, position: int) -> str:
    indices = np.unravel_index(position, variable.shape[2:])
    names = [str(variable[dim][index].item()) for dim, index in zip(variable.dims[2:], indices, strict=True)]
    return f"{variable.name}[{', '.join(names)}]" if names else str(variable.name)


def _diagnostics(values: np.ndarray, must_move: bool) -> dict[str, float]:
    from arviz_stats.base import array_stats

    row = {"mean": values.mean(), "sd": values.std(), "mcse": np.nan, "ess_bulk": np.nan, "r_hat": np.nan}
    if values.shape[1] < _FEWEST_DRAWS:
        return row
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return row | ({"ess_bulk": 0.0} if must_move else {})
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a chain that never moved
        row |= {"mcse": float(array_stats.mcse(values)), "ess_bulk": float(array_stats.ess(values, method="bulk"))}
        return row | ({"r_hat": float(array_stats.rhat(values))} if len(values) > 1 else {})


def edge_figures(groups: Mapping[str, Any]) -> dict[str, float]:
    """How well the chains agree on the pairs' probabilities. Empty for a model without indicators."""
    if "edges" not in groups or "probability" not in groups["edges"]:
        return {}
    edges = groups["edges"]
    by_chain, mcse = edges["chain_probability"].to_numpy(), edges["mcse"].to_numpy()
    notable = mcse[by_chain.max(axis=0) > NOTABLE]
    comparable = len(by_chain) > 1 and np.ptp(by_chain, axis=1).min() > 0
    return {
        "chain_correlation": float(np.corrcoef(by_chain).min()) if comparable else np.nan,
        "largest_difference": float(np.ptp(by_chain, axis=0).max()) if len(by_chain) > 1 else np.nan,
        "notable_pairs": len(notable),
        "typical_mcse": float(np.sqrt(np.mean(notable**2))) if len(notable) else 0.0,
        "largest_mcse": float(mcse.max()),
        "uncertain_pairs": int((notable > LARGE_MCSE).sum()),
    }


def shortfalls(variables: pd.DataFrame, edges: Mapping[str, float]) -> list[str]:
    """The ways in which the run falls short that more draws could cure."""
    found, limits = [], variables["r_hat_limit"]
    disagreeing = variables["r_hat"][variables["r_hat"] > limits]
    if len(disagreeing):
        worst = disagreeing.idxmax()
        figure = f"R-hat is {disagreeing.max():.3f}, above {limits[worst]:.2f}"
        found.append(f"The chains disagree on {worst}: {figure}{_also(disagreeing)}.")
    scarce = variables["ess_bulk"][variables["ess_bulk"] < variables["ess_limit"]]
    if len(scarce):
        worst, least = scarce.idxmin(), variables["ess_limit"][scarce.idxmin()]
        found.append(f"{worst} has {scarce.min():.0f} effective draws, fewer than {least:.0f}{_also(scarce)}.")
    if edges and edges["typical_mcse"] > MOST_TYPICAL_MCSE:
        found.append(f"The probabilities' Monte Carlo error is {edges['typical_mcse']:.4f}, above {MOST_TYPICAL_MCSE}.")
    if edges and edges["uncertain_pairs"] > MOST_SHARE_OF_LARGE * edges["notable_pairs"]:
        found.append(f"{edges['uncertain_pairs']} pairs have a Monte Carlo error above {LARGE_MCSE}.")
    return found


def _also(values: pd.Series) -> str:
    return f" (and {len(values) - 1} more)" if len(values) > 1 else ""
