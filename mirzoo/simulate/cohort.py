"""Simulated studies with the troubles of real ones: hidden factors, co-expressed miRNAs, modules of targets."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples
from mirzoo.simulate.simulation import Simulation, numbered, prediction_table

SETTINGS = ("clean", "confounded", "clusters", "families", "modules", "dominant")
_SHARE_IN_MODULE = 0.04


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
    module_enrichment: float = 6.0,
) -> Simulation:
    """Simulate a cohort with sparse, large effects, by default with hidden factors.

    Predicted pairs (`share_predicted` of all) have two uniform scores. About 9% of them are real, more often the
    better scored, with a mean slope of -0.45 against unit noise.

    Parameters
    ----------
    setting
        `"clean"`: nothing else. `"confounded"`: three hidden factors move genes and miRNAs, and 3% of all pairs have
        an indirect slope of either sign. `"clusters"`: miRNAs come in threes that correlate at 0.9.
        `"families"`: they come in seed families of four, which differ in abundance, correlate at 0.5, share their
        sites and add up. `"modules"`: for five miRNAs, some genes share a factor that merely correlates with the
        miRNA. `"dominant"`: the first miRNA represses 60% of its predicted targets twice as hard, and is the data's
        leading component.
    predictions
        False hides the predictions, so that every pair is a candidate.
    module_correlation, module_loading
        A module's correlation with its miRNA, and its slope on its genes.
    module_enrichment
        A module holds 4% of the other genes, and this many times that share of its miRNA's candidates.

    Returns
    -------
    Simulation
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
    acting = None  # the levels that the genes respond to, where they are not the miRNAs' own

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
        mirna = np.sqrt(0.5) * (rng.normal(size=(mirnas, samples))[first] + mirna) + rng.normal(0, 1.5, (mirnas, 1))
        acting = np.log2((first[:, None] == first) @ 2**mirna)
        acting = (acting - acting.mean(axis=1, keepdims=True)) / np.bincount(first)[first, None]
        real, slope = real[:, first], slope[:, first]
    elif setting == "modules":
        members, factors = _modules(mirna[:5], predicted[:, :5], module_correlation, module_enrichment, rng)
        mrna += module_loading * members @ factors
    elif setting == "dominant":
        real[:, 0] = predicted[:, 0] & (rng.random(genes) < 0.6)
        slope[:, 0] *= 2
    effect = np.where(real, slope, 0.0)
    mrna += effect @ (mirna if acting is None else acting)
    sources = dict(zip(("context", "conservation"), scores, strict=True))
    return _simulation(mrna, mirna, predicted if predictions else None, sources, effect)


def simulate_cohort(
    samples: int = 100, genes: int = 8000, families: int = 60, seed: int = 0, *, module_enrichment: float = 0
) -> Simulation:
    """Simulate a cohort like real tumours, in which a fifth of the families each repress most candidates a little.

    Twenty-five hidden factors of falling size move all genes, and make half of the variance of each family's activity.
    Each family is one miRNA, measured as its activity plus noise of sd 0.7. Genes with long 3' UTRs are predicted more
    often, 6% of all pairs. The stronger its site (`context`, where lower is stronger), the likelier a pair of an active
    family is real, and the steeper its slope. Six in ten are real, with a mean slope of -0.09 on the activity, against
    heavy-tailed noise of sd 1.

    Parameters
    ----------
    module_enrichment
        Above 0, two active and two inactive families have a module: genes that share a factor which correlates with
        the activity at -0.4. It holds 4% of the other genes, and this many times that share of the candidates.

    Returns
    -------
    Simulation
    """
    rng, shape, n_active = np.random.default_rng(seed), (genes, families), max(families // 5, 1)
    size = np.arange(1, 26) ** -0.7
    hidden = size[:, None] * rng.normal(size=(len(size), samples))
    weights = rng.normal(size=(families, len(size)))
    confounded = weights @ hidden / np.linalg.norm(weights * size, axis=1, keepdims=True)
    activity = np.sqrt(0.5) * (confounded + rng.normal(size=(families, samples)))
    mirna = activity + rng.normal(0, 0.7, activity.shape)

    predicted = rng.random(shape) < 0.06 * rng.gamma(1.2, 1 / 1.2, (genes, 1))
    strength = rng.gamma(1.8, 0.11, shape)
    real = predicted & (np.arange(families) < n_active) & (rng.random(shape) < expit(-0.7 + 6 * strength))
    effect = real * -(0.04 + 0.25 * strength) * rng.gamma(4, 0.25, shape)
    mrna = rng.normal(0, 0.9, (genes, len(size))) @ hidden + 0.85 * rng.standard_t(7, (genes, samples))
    mrna += effect @ activity
    if module_enrichment:
        owners = [family for family in range(n_active - 2, n_active + 2) if 0 <= family < families]
        members, factors = _modules(activity[owners], predicted[:, owners], -0.4, module_enrichment, rng)
        mrna += (members * rng.gamma(4, 0.15, members.shape)) @ factors
    return _simulation(mrna, mirna, predicted, {"context": -strength}, effect, {"context": "lower"})


def _modules(
    followed: np.ndarray, predicted: np.ndarray, correlation: float, enrichment: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `followed`: which genes are in its module (a column), and the module's factor (a row)."""
    factors = correlation * followed + np.sqrt(1 - correlation**2) * rng.normal(size=followed.shape)
    return rng.random(predicted.shape) < _SHARE_IN_MODULE * np.where(predicted, enrichment, 1), factors


def _simulation(
    mrna: np.ndarray,
    mirna: np.ndarray,
    predicted: np.ndarray | None,
    sources: dict[str, np.ndarray],
    effect: np.ndarray,
    directions: dict[str, str] | None = None,
) -> Simulation:
    """Name the rows and columns. `predicted`, each source's scores and `effect` are gene × miRNA."""
    genes, mirnas = numbered("gene", len(mrna), padded=True), numbered("miR-", len(mirna))
    samples = numbered("sample", mrna.shape[1])
    predictions = None if predicted is None else prediction_table(predicted, sources, genes, mirnas)
    tables = pd.DataFrame(8 + mrna, genes, samples), pd.DataFrame(8 + mirna, mirnas, samples)
    study = Study(*tables, predictions, directions=directions or {})
    truth = study.pairs.names()
    slopes = effect[genes.get_indexer(truth["gene"]), mirnas.get_indexer(truth["mirna"])]
    return Simulation(study, truth.assign(active=slopes < 0, effect=slopes + 0.0))
