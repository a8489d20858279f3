"""The Markov blanket searches of Chu et al. (2015), repeated on resamples of a study."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from mirzoo.data.chu.network import LEVELS, MIRNA, MRNA, PROTEIN, Network, find_network
from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.methods.blankets import Search
from mirzoo.methods.resampling import SHARE, resample
from mirzoo.methods.result import method_result
from mirzoo.methods.stepwise import Response, regress
from mirzoo.provenance import described, record_notes

CALLED_FREQUENCY = 0.5
_FEWEST_LEFT = 5  # samples of a resample beyond the covariates: enough for one regulator beside the gene's other level
_COLUMNS = ("frequency", "score", "downstream", "effect", "effect_low", "effect_high")


@described
def mbs(
    study: Study,
    *,
    covariates: str | None = None,
    library_size: str | None = None,
    protein_regulators: Iterable[str] | None = None,
    mask: pd.DataFrame | None = None,
    targets: Iterable[str] | None = None,
    levels: tuple[str, ...] = LEVELS,
    resamples: int = 25,
    bootstrap: bool = False,
    stratify: str | None = None,
    seed: int | None = 0,
) -> xr.DataTree:
    """Each mRNA's and protein's regulators are sought in its Markov blanket (MBSmRN and MBSNIG), on many resamples.

    An edge's `frequency` is the share of resamples that select it. Its `score` is the share that select it as
    repression, less the share that select it as activation.

    Parameters
    ----------
    covariates, library_size, protein_regulators, mask
        As in `models.chu`. The library size is an offset in the regression of counts.
    targets, levels
        Seek only the regulators of these genes, or only of their `"mRNA"` or `"protein"`.
    resamples, bootstrap, stratify
        How many subsamples of 80%, or bootstrap samples, drawn within the groups of this column of the sample table.

    References
    ----------
    Chu T, Mouillet JF, Hood BL, Conrads TP, Sadovsky Y (2015). The assembly of miRNA-mRNA-protein regulatory networks
        using high-throughput expression data. Bioinformatics 31(11): 1780–1787.
    """
    if isinstance(levels, str) or not levels or not set(levels) <= set(LEVELS):
        raise InputError(f"`levels` must list one or both of {LEVELS}, not {levels!r}.")
    network = find_network(study, covariates, library_size, protein_regulators, mask, targets, levels)
    n_samples, n_covariates = network.basis.shape
    if round(SHARE * n_samples) - n_covariates < _FEWEST_LEFT:
        raise InputError(
            f"{n_samples} samples are too few to resample: 80% of them must leave {_FEWEST_LEFT} beyond the mean and "
            "the covariates. Use fewer covariates, or the model `chu`, which needs no resampling."
        )
    seed = int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else seed
    draws = resample(network.study, resamples, np.random.default_rng(seed), bootstrap, stratify)

    pairs = network.study.pairs
    source = np.concatenate([pairs.edge_mirna, network.link_regulator])
    target = np.concatenate([network.edge_target, network.link_target])
    searched = network.features["kind"].to_numpy()[target] != MIRNA
    regressions = _Regressions(network)
    results = [
        regressions.search(feature, source[arcs], draws, np.random.default_rng([seed, feature])).set_axis(arcs)
        for feature, arcs in pd.RangeIndex(len(source))[searched].groupby(target[searched]).items()
    ]
    found = pd.concat(results).reindex(range(len(source)))
    # A protein's search says which of its candidates it regulates, and that belongs to the opposite arc.
    opposite = found["downstream"].set_axis([target, source])
    found["downstream"] = opposite.reindex(pd.MultiIndex.from_arrays([source, target])).to_numpy()
    return _result(network, found, seed, f"Markov blanket searches on {resamples} resamples")


def mbsmrn(study: Study, *, seed: int | None = 0, **options: Any) -> xr.DataTree:
    """`mbs` for mRNAs alone: the paper's MBSmRN."""
    return mbs(study, levels=(MRNA,), seed=seed, **options)


def mbsnig(study: Study, *, seed: int | None = 0, **options: Any) -> xr.DataTree:
    """`mbs` for proteins alone: the paper's MBSNIG."""
    return mbs(study, levels=(PROTEIN,), seed=seed, **options)


class _Regressions:
    def __init__(self, network: Network) -> None:
        self._network, self._centred = network, network.values - network.values.mean(axis=1, keepdims=True)
        proteins, mrnas = network.protein_feature.tolist(), network.protein_mrna.tolist()
        self._protein_row = {feature: row for row, feature in enumerate(proteins)}
        self._other_level = dict(zip(proteins + mrnas, mrnas + proteins, strict=True))

    def search(self, target: int, regulators: np.ndarray, draws: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """`_COLUMNS` for each of a feature's candidate regulators."""
        network, is_protein = self._network, target in self._protein_row
        other = [self._other_level[target]] if target in self._other_level else []
        x = np.vstack([network.basis.T, self._centred[[target, *other, *regulators]]])
        n_covariates, first = network.basis.shape[1], len(x) - len(regulators)
        own, candidates = np.arange(n_covariates + 1, first), np.arange(first, len(x))
        counts = network.counts[self._protein_row[target]] if is_protein and network.counts is not None else None
        forced = np.concatenate([np.arange(n_covariates), own[: int(is_protein)]])

        def on(samples: np.ndarray) -> Search:
            samples = samples[network.measured[target, samples]]
            values = (x[n_covariates] if counts is None else counts)[samples]
            response = Response(values, network.offset[samples], counts is not None)
            return Search(x.take(samples, axis=1), n_covariates, response, rng)

        selected, falling, downstream = np.zeros((3, len(x)))
        for search in map(on, draws):
            if search.x.shape[1] - n_covariates < _FEWEST_LEFT or not np.ptp(search.response.values):
                continue
            if is_protein:
                parents, descendants = search.orient(own, search.protein_blanket(own, candidates))
                downstream[descendants] += 1
            else:
                parents = search.mrna_regulators(own, candidates)
            fit = regress(search.x, np.concatenate([forced, parents]), search.response, 10.0)
            selected[parents] += 1
            falling[parents] -= np.sign(fit.coefficients[len(forced) :])

        frequency, score, downstream = (total[first:] / len(draws) for total in (selected, falling, downstream))
        called = np.concatenate([forced, candidates[frequency >= CALLED_FREQUENCY]])
        effects = _effects(on(np.arange(x.shape[1])), called, candidates)
        columns = frequency, score, downstream if is_protein else np.nan, *effects
        return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))


def _effects(search: Search, called: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each candidate's slope beside the called regulators, with an interval that ignores the selection."""
    slope, error, df = np.empty((3, len(candidates)))
    for i, candidate in enumerate(candidates):
        chosen = np.append(called[called != candidate], candidate)
        fit = regress(search.x, chosen, search.response, 10.0)
        df[i] = max(len(fit.residual) - len(chosen), 1)
        variance = fit.inverse[-1, -1] * (1 if search.response.is_count else fit.residual @ fit.residual / df[i])
        slope[i], error[i] = (fit.coefficients[-1], np.sqrt(variance)) if variance > 0 else (np.nan, np.nan)
    half_width, unit = stats.t.ppf(0.975, df) * error, np.log(2) if search.response.is_count else 1
    return slope / unit, (slope - half_width) / unit, (slope + half_width) / unit


def _result(network: Network, found: pd.DataFrame, seed: int, description: str) -> xr.DataTree:
    model, pairs = network.model(), network.study.pairs
    data = xr.Dataset(
        {each.name: (model.named_vars_to_dims.get(each.name, ()), each.get_value()) for each in model.data_vars}
    )
    data = data.assign_coords({dim: pd.Index(list(model.coords[dim])).to_numpy() for dim in data.dims})
    kinds = {"regulator_kind": MIRNA, "target_kind": network.features["kind"].to_numpy(object)[network.edge_target]}
    edges = found[: len(pairs)].drop(columns="downstream").assign(correlation=data["correlation"].to_numpy())
    names = pairs.names().assign(**kinds)
    result = method_result(
        description,
        seed,
        edges=xr.Dataset(
            {name: ("edge", column.to_numpy()) for name, column in edges.items()},
            {"edge": np.arange(len(pairs))} | {name: ("edge", each.to_numpy(object)) for name, each in names.items()},
            {"two_sided": 1},
        ),
        links=xr.Dataset(
            {name: ("link", each.to_numpy()) for name, each in found[len(pairs) :].items() if name != "score"}
        ),
        constant_data=data,
    )
    record_notes(result, network.notes)
    return result
