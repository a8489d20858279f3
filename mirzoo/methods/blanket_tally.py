"""One target's Markov blanket searches on all resamples: how often each regulator is selected, and its effect."""

import numpy as np
import pandas as pd
from scipy import stats

from mirzoo.data.linear_algebra import centred
from mirzoo.data.network.graph import Network
from mirzoo.methods.blankets import Search
from mirzoo.methods.stepwise import Response, regress

CALLED_FREQUENCY = 0.5
FEWEST_LEFT = 5  # samples of a resample beyond the covariates: enough for one regulator beside the gene's other level
_COLUMNS = ("frequency", "score", "downstream", "effect", "effect_low", "effect_high")


class Tally:
    """Holds only the network's arrays, since it travels to every worker. `draws` has a row of samples a resample."""

    def __init__(self, network: Network, draws: np.ndarray, seed: int) -> None:
        self._values, self._measured, self._basis = centred(network.values), network.measured, network.basis
        self._counts, self._offset, self._draws, self._seed = network.counts, network.offset, draws, seed
        proteins, mrnas = network.protein_feature.tolist(), network.protein_mrna.tolist()
        self._protein_row = {feature: row for row, feature in enumerate(proteins)}
        self._other_level = dict(zip(proteins + mrnas, mrnas + proteins, strict=True))

    def __call__(self, question: tuple[int, np.ndarray]) -> pd.DataFrame:
        """For a feature and its candidate regulators: `_COLUMNS` for each of those."""
        target, regulators = question
        is_protein, draws = target in self._protein_row, self._draws
        rng = np.random.default_rng([self._seed, target])  # its own, so that it does not matter where this runs
        other = [self._other_level[target]] if target in self._other_level else []
        x = np.vstack([self._basis.T, self._values[[target, *other, *regulators]]])
        n_covariates, first = self._basis.shape[1], len(x) - len(regulators)
        own, candidates = np.arange(n_covariates + 1, first), np.arange(first, len(x))
        counts = self._counts[self._protein_row[target]] if is_protein and self._counts is not None else None
        forced = np.concatenate([np.arange(n_covariates), own[: int(is_protein)]])

        def on(samples: np.ndarray) -> Search:
            samples = samples[self._measured[target, samples]]
            values = (x[n_covariates] if counts is None else counts)[samples]
            response = Response(values, self._offset[samples], counts is not None)
            return Search(x.take(samples, axis=1), n_covariates, response, rng)

        selected, falling, downstream = np.zeros((3, len(x)))
        for search in map(on, draws):
            if search.x.shape[1] - n_covariates < FEWEST_LEFT or not np.ptp(search.response.values):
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
