"""A study with known truth along the stages of Godsey et al.: four of myeloma, and leukaemia as a branch."""

import numpy as np
import pandas as pd

from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.simulate.simulation import Simulation, numbered

ORDER = "IA>IIA>IIIA>IIIB, IA>PCL"
_PARENT = {"IA": None, "IIA": "IA", "IIIA": "IIA", "IIIB": "IIIA", "PCL": "IA"}


def simulate_godsey(
    genes: int = 60,
    mirnas: int = 10,
    pairs: int | None = None,
    *,
    samples: tuple[int, int, int, int, int] = (8, 8, 10, 8, 2),
    effects: str = "sparse",
    shifts: bool = True,
    technical_sd: float = 0.3,
    score_gain: float = 0.0,
    gene_trends: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Simulate samples along stages in the order "IA>IIA>IIIA>IIIB, IA>PCL".

    Each sample is the mean of the group before it plus a step of sd 1, and three miRNAs in ten have a trend of ±0.5 a
    step. The paper's size is `(367, 28, 1754)`.

    Parameters
    ----------
    pairs
        Candidates, spread evenly over the genes. By default four a gene.
    samples
        The size of each group, in that order.
    effects
        `"sparse"`: three pairs in ten have an effect, of -0.25 to -0.75. `"dense"`: all have one, normal with mean
        -0.15 and sd 0.25. `"none"`.
    shifts
        Whether the samples of a group share a further step of sd 1.
    score_gain
        How many sds the two sources score real pairs above the others.
    gene_trends
        The sd of a trend of each gene's own, which no miRNA causes and the model lacks.

    Returns
    -------
    Simulation
        `truth` also has the `trend` of each pair's miRNA.
    """
    pairs = min(4, mirnas) * genes if pairs is None else pairs
    if not 0 < genes <= pairs <= genes * mirnas:
        raise InputError(f"{genes} genes and {mirnas} miRNAs can have {genes} to {genes * mirnas} pairs, not {pairs}.")
    if effects not in {"sparse", "dense", "none"}:
        raise InputError(f"effects must be 'sparse', 'dense' or 'none', not {effects!r}.")
    rng = np.random.default_rng(seed)
    stage = np.repeat(list(_PARENT), samples)

    def walk(trend: np.ndarray) -> np.ndarray:
        level = rng.normal(size=(len(trend), len(stage)))
        for child, parent in _PARENT.items():
            if parent:
                shared = level[:, stage == parent].mean(axis=1) + trend + shifts * rng.normal(size=len(trend))
                level[:, stage == child] += shared[:, None]
        return level

    per_gene = np.diff(np.arange(genes + 1) * pairs // genes)
    gene, mirna = np.nonzero(rng.permuted(np.arange(mirnas) < per_gene[:, None], axis=1))
    sparse = -0.5 * rng.uniform(0.5, 1.5, pairs) * (rng.random(pairs) < 0.3)
    effect = {"sparse": sparse, "dense": rng.normal(-0.15, 0.25, pairs), "none": np.zeros(pairs)}[effects]
    trend = rng.choice([-0.5, 0.5], mirnas) * (rng.permutation(mirnas) < round(0.3 * mirnas))

    x, y = walk(trend), walk(gene_trends * rng.normal(size=genes))
    np.add.at(y, gene, effect[:, None] * x[mirna])
    x, y = (level + technical_sd * rng.normal(size=level.shape) for level in (x, y))

    gene_names, mirna_names = numbered("gene", genes), numbered("miR-", mirnas)
    sample_names = numbered("sample", len(stage))
    names = pd.DataFrame({"mirna": mirna_names[mirna], "gene": gene_names[gene]})
    lacking = rng.integers(3, size=pairs)  # the first source, the second or neither
    predictions = pd.concat(
        names.assign(source=f"source{k + 1}", score=rng.normal(score_gain * (effect < 0)))[lacking != k] for k in (0, 1)
    )
    study = Study(
        pd.DataFrame(y, gene_names, sample_names),
        pd.DataFrame(x, mirna_names, sample_names),
        predictions.reset_index(drop=True),
        pd.DataFrame({"stage": stage}, sample_names),
    )
    return Simulation(study, names.assign(active=effect != 0, effect=effect + 0.0, trend=trend[mirna] + 0.0))
