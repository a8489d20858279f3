"""A study with known truth, drawn from GenMiR++."""

import numpy as np
import pandas as pd

from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.simulate.simulation import Simulation, numbered

_FACTOR_SD = 0.5  # of all hidden factors together


def simulate_genmir(
    genes: int = 400,
    mirnas: int = 20,
    samples: int = 17,
    *,
    pairs: int | None = None,
    pi: float = 0.3,
    alpha: float = 0.5,
    baseline_sd: float = 0.0,
    factors: int = 0,
    seed: int = 0,
) -> Simulation:
    """Simulate a study from the GenMiR++ model.

    The paper's size is 788 genes, 22 miRNAs, 17 samples and 1,770 pairs.

    Parameters
    ----------
    pairs
        Candidate pairs, spread evenly over the genes. By default three a gene.
    pi
        The share of them that are real.
    alpha
        The mean effect of a miRNA: 0.5 is a strong signal, 0.2 medium, 0.08 weak and 0 none.
    baseline_sd, factors
        What the paper's model lacks: genes' own levels, and hidden factors that move genes together.

    Returns
    -------
    Simulation
    """
    pairs = genes * min(3, mirnas) if pairs is None else pairs
    if not genes <= pairs <= genes * mirnas:
        raise InputError(f"pairs must be from {genes:,} (one a gene) to {genes * mirnas:,} (all), not {pairs!r}.")
    rng = np.random.default_rng(seed)
    per_gene = pairs // genes + (np.arange(genes) < pairs % genes)
    candidate = rng.permuted(np.arange(mirnas) < per_gene[:, None], axis=1)
    active = candidate & (rng.random((genes, mirnas)) < pi) & (alpha > 0)

    z = rng.normal(0.5, 1, (mirnas, samples)).clip(0)
    effect, scaling = rng.exponential(alpha, mirnas), rng.normal(1, 0.1, samples)
    background, noise = rng.normal(0, 0.3, samples), rng.uniform(0.4, 0.6, samples)
    x = rng.normal(background - scaling * ((active * effect) @ z), noise)
    x += rng.normal(0, baseline_sd, (genes, 1))
    x += rng.normal(0, _FACTOR_SD / np.sqrt(factors or 1), (genes, factors)) @ rng.normal(size=(factors, samples))

    gene_names, mirna_names = numbered("gene", genes), numbered("miR-", mirnas)
    sample_names = numbered("tissue", samples)
    gene, mirna = np.nonzero(candidate)
    predictions = pd.DataFrame({"mirna": mirna_names[mirna], "gene": gene_names[gene]})
    study = Study(pd.DataFrame(x, gene_names, sample_names), pd.DataFrame(z, mirna_names, sample_names), predictions)
    truth = predictions.assign(active=active[candidate], effect=-(active * effect * scaling.mean())[candidate])
    return Simulation(study, study.pairs.names().merge(truth))
