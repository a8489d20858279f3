"""Simulated studies with the troubles of real ones: hidden factors, co-expressed miRNAs, modules of targets."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

from mirzoo.data.simulate.simulation import Simulation
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples

SETTINGS = ("clean", "confounded", "clusters", "families", "modules", "dominant")


def simulate_study(
    setting: str = "confounded",
    samples: int = 60,
    genes: int = 1000,
    mirnas: int = 25,
    seed: int = 0,
    *,
    predictions: bool = True,
    share_predicted: float = 0.3,
    module_correlation: float = -0.5,
    module_loading: float = 1.0,
) -> Simulation:
    """A study whose true pairs are known.

    Predicted pairs (`share_predicted` of all) have two uniform scores. About 9% of them are real, more often the
    better scored, with a mean slope of -0.45 against unit noise.

    Parameters
    ----------
    setting
        `"clean"`: nothing else. `"confounded"`: three hidden factors move genes and miRNAs, and 3% of all pairs have
        an indirect slope of either sign. `"clusters"`: miRNAs come in threes that correlate at 0.9.
        `"families"`: they come in fours that correlate at 0.97 and share their predictions. `"modules"`: for five
        miRNAs, 30% of the predicted targets share a factor that merely correlates with the miRNA. `"dominant"`: the
        first miRNA represses 60% of its predicted targets twice as hard, and is the data's leading component.
    predictions
        False hides the predictions, so that every pair is a candidate.
    module_correlation, module_loading
        A module's correlation with its miRNA, and its slope on its genes.
    """
    if setting not in SETTINGS:
        raise InputError(f"There is no setting {setting!r}. Choose one of {examples(SETTINGS, len(SETTINGS))}.")
    rng = np.random.default_rng(seed)
    shape = (genes, mirnas)
    predicted = rng.random(shape) < share_predicted
    scores = rng.random((2, *shape))
    if setting == "families":
        first = np.arange(mirnas) // 4 * 4
        predicted, scores = predicted[:, first], scores[:, :, first]
    real = predicted & (rng.random(shape) < expit(-4 + 2 * scores[0] + scores[1]))
    slope = -rng.gamma(3, 0.15, shape)
    mirna = rng.normal(size=(mirnas, samples))
    mrna = rng.normal(size=(genes, samples))

    if setting == "confounded":
        hidden = rng.normal(size=(3, samples))
        loadings = rng.normal(0, 0.6, (mirnas, 3))
        mirna = (mirna + loadings @ hidden) / np.sqrt(1 + np.sum(loadings**2, axis=1, keepdims=True))
        indirect = rng.normal(0, 0.4, shape) * (rng.random(shape) < 0.03)
        mrna += rng.normal(0, 0.6, (genes, 3)) @ hidden + indirect @ mirna
    elif setting == "clusters":
        shared = rng.normal(size=(mirnas, samples))[np.arange(mirnas) // 3]
        mirna = np.sqrt(0.9) * shared + np.sqrt(0.1) * mirna
    elif setting == "families":
        mirna = np.sqrt(0.97) * rng.normal(size=(mirnas, samples))[first] + np.sqrt(0.03) * mirna
    elif setting == "modules":
        followed = mirna[:5]
        module = module_correlation * followed + np.sqrt(1 - module_correlation**2) * rng.normal(size=followed.shape)
        member = predicted[:, :5] & (rng.random((genes, len(followed))) < 0.3)
        mrna += module_loading * member @ module
    elif setting == "dominant":
        real[:, 0] = predicted[:, 0] & (rng.random(genes) < 0.6)
        slope[:, 0] *= 2
    effect = np.where(real, slope, 0.0)
    mrna += effect @ mirna

    gene_names = pd.Index([f"gene{g + 1:0{len(str(genes))}}" for g in range(genes)])
    mirna_names = pd.Index([f"miR-{m + 1}" for m in range(mirnas)])
    sample_names = [f"sample{s + 1}" for s in range(samples)]
    g, m = np.nonzero(predicted)
    listed = [
        pd.DataFrame({"mirna": mirna_names[m], "gene": gene_names[g], "source": source, "score": score[g, m]})
        for source, score in zip(("context", "conservation"), scores, strict=True)
    ]
    study = Study(
        pd.DataFrame(8 + mrna, gene_names, sample_names),
        pd.DataFrame(8 + mirna, mirna_names, sample_names),
        pd.concat(listed, ignore_index=True) if predictions else None,
    )
    truth = study.pairs.names()
    cells = gene_names.get_indexer(truth["gene"]), mirna_names.get_indexer(truth["mirna"])
    return Simulation(study, truth.assign(active=real[cells], effect=effect[cells]))
