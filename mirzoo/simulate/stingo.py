"""A study with known truth, drawn from the model of Stingo et al."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.simulate.simulation import Simulation, numbered

_TIMES = 3


def simulate_stingo(
    genes: int = 1297,
    mirnas: int = 23,
    samples: int = 12,
    *,
    eta: float = -3.0,
    tau: tuple[float, ...] = (2.0, 1.0, 1.0, 0.0, 0.0),
    c: float = 0.7,
    eta_b: float = 0.0,
    zeta: float = 1.0,
    rewired: float | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate a study from Stingo's model, with every pair a candidate.

    The default size is that of the paper. The sample table's `time` is 0, 1 or 2.

    Parameters
    ----------
    eta, tau, c
        As in `models.stingo`. There is one prediction source for each value of `tau`.
    eta_b, zeta
        The chance that an effect differs at a later time, and by how much. With `eta_b` above 0, `truth` gains the
        slopes `effect_at_1` and `effect_at_2`.
    rewired
        Adds as many samples again, whose `condition` is "treated" and in which this share of the genes have new
        regulators. `truth` gains their columns, such as `active_treated`.

    Returns
    -------
    Simulation
    """
    if not (0 <= eta_b <= 1 and 0 <= (rewired or 0) <= 1 and zeta > 0):
        raise InputError(f"eta_b ({eta_b}) and rewired ({rewired}) must be from 0 to 1, and zeta ({zeta}) positive.")
    rng = np.random.default_rng(seed)
    time = np.arange(samples) * _TIMES // samples
    x = _mirna_values(rng, mirnas, time)

    shape = (genes, mirnas, len(tau))
    has_site = rng.random((genes, mirnas, 1)) < 0.15
    scores = has_site * (rng.random(shape) < 0.5) * rng.random(shape)
    prior = expit(eta + scores @ tau), c, eta_b, zeta
    slopes, noise = _network(rng, *prior)
    y, truth, table = _gene_values(rng, slopes, noise, x, time), _truth(slopes), pd.DataFrame({"time": time})

    if rewired is not None:
        is_rewired, (new_slopes, new_noise) = rng.random((genes, 1)) < rewired, _network(rng, *prior)
        slopes, noise = np.where(is_rewired, new_slopes, slopes), np.where(is_rewired, new_noise, noise)
        treated = _mirna_values(rng, mirnas, time)
        x, y = np.hstack([x, treated]), np.hstack([y, _gene_values(rng, slopes, noise, treated, time)])
        truth = truth.join(_truth(slopes).add_suffix("_treated"))
        table = pd.concat([table.assign(condition=condition) for condition in ("control", "treated")])

    study = _study(x, y, scores, table)
    return Simulation(study, study.pairs.names().join(truth))


def _mirna_values(rng: np.random.Generator, mirnas: int, time: np.ndarray) -> np.ndarray:
    x = 0.7 * rng.normal(size=(mirnas, _TIMES))[:, time] + 0.7 * rng.normal(size=(mirnas, len(time)))
    return x - x.mean(axis=1, keepdims=True)


def _network(
    rng: np.random.Generator, probability: np.ndarray, c: float, eta_b: float, zeta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Time × gene × miRNA slopes, for one time if they never change; and each gene's noise."""
    active = rng.random(probability.shape) < probability
    noise = np.sqrt(0.1 / rng.gamma((3 + active.sum(axis=1, keepdims=True)) / 2))
    effect = rng.exponential(c * noise, active.shape)
    later = (_TIMES - 1 if eta_b else 0, *active.shape)
    offsets = (rng.random(later) < eta_b) * rng.normal(0, np.sqrt(c * zeta) * noise, later)
    return -np.array([effect, *(effect + offsets)]) * active, noise


def _gene_values(
    rng: np.random.Generator, slopes: np.ndarray, noise: np.ndarray, x: np.ndarray, time: np.ndarray
) -> np.ndarray:
    changes = sum((slopes[t] - slopes[0]) @ (x * (time == t)) for t in range(1, len(slopes)))
    return slopes[0] @ x + changes + noise * rng.normal(size=(len(noise), len(time)))


def _truth(slopes: np.ndarray) -> pd.DataFrame:
    first, *later = slopes.reshape(len(slopes), -1)
    by_time = {f"effect_at_{t}": slope for t, slope in enumerate(later, start=1)}
    return pd.DataFrame({"active": first != 0, "effect": first} | by_time)


def _study(x: np.ndarray, y: np.ndarray, scores: np.ndarray, table: pd.DataFrame) -> Study:
    genes, mirnas, samples = numbered("gene", len(y)), numbered("miR-", len(x)), numbered("sample", len(table))
    source, gene, mirna = np.nonzero(scores.transpose(2, 0, 1))
    predictions = pd.DataFrame({"mirna": mirnas[mirna], "gene": genes[gene]})
    predictions = predictions.assign(source=[f"source{j + 1}" for j in source], score=scores[gene, mirna, source])
    tables = pd.DataFrame(y, genes, samples), pd.DataFrame(x, mirnas, samples)
    return Study(*tables, predictions, table.set_axis(samples), candidates="all")
