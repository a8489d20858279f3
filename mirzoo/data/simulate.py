"""A study with known truth, drawn from the model of Stingo et al."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from mirzoo.data.study import Study


class Simulation(NamedTuple):
    """`truth` has a row per candidate pair, in the study's order: `mirna`, `gene`, `active`, `effect` (the slope)."""

    study: Study
    truth: pd.DataFrame


def simulate_stingo(
    genes: int = 1297,
    mirnas: int = 23,
    samples: int = 12,
    *,
    eta: float = -3.0,
    tau: tuple[float, ...] = (2.0, 1.0, 1.0, 0.0, 0.0),
    c: float = 0.7,
    seed: int = 0,
) -> Simulation:
    """Simulate from Stingo's model with every pair a candidate. The default size is that of the paper."""
    rng = np.random.default_rng(seed)
    time = np.arange(samples) * 3 // samples
    x = 0.7 * rng.normal(size=(mirnas, 3))[:, time] + 0.7 * rng.normal(size=(mirnas, samples))
    x -= x.mean(axis=1, keepdims=True)

    shape = (genes, mirnas, len(tau))
    has_site = rng.random((genes, mirnas, 1)) < 0.15
    scores = has_site * (rng.random(shape) < 0.5) * rng.random(shape)
    active = rng.random((genes, mirnas)) < expit(eta + scores @ tau)
    noise = np.sqrt(0.1 / rng.gamma((3 + active.sum(axis=1, keepdims=True)) / 2))
    slope = -rng.exponential(c * noise, (genes, mirnas)) * active
    y = slope @ x + noise * rng.normal(size=(genes, samples))

    gene_names = pd.Index([f"gene{i + 1}" for i in range(genes)])
    mirna_names = pd.Index([f"miR-{i + 1}" for i in range(mirnas)])
    sample_names = [f"sample{i + 1}" for i in range(samples)]
    source, gene, mirna = np.nonzero(scores.transpose(2, 0, 1))
    predictions = pd.DataFrame(
        {
            "mirna": mirna_names[mirna],
            "gene": gene_names[gene],
            "source": [f"source{j + 1}" for j in source],
            "score": scores[gene, mirna, source],
        }
    )
    study = Study(
        pd.DataFrame(y, gene_names, sample_names),
        pd.DataFrame(x, mirna_names, sample_names),
        predictions,
        pd.DataFrame({"time": time}, sample_names),
        candidates="all",
    )
    return Simulation(study, study.pairs.names().assign(active=active.ravel(), effect=slope.ravel()))
