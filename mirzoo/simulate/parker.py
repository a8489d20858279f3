"""A time course with known direct and indirect targets, like the miR-124 experiment of Parker and Wen."""

import numpy as np
import pandas as pd

from mirzoo.data.curves import MOST_RISE
from mirzoo.data.gene_labels import LEAST_FALL
from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.simulate.simulation import Simulation, numbered

HOURS = (4, 8, 16, 24, 32, 72, 120)
_MOST_ROUNDS = 200


def simulate_parker(
    direct: int = 457,
    indirect: int = 657,
    labelled: int = 157,
    *,
    hours: tuple[float, ...] = HOURS,
    noise: float = 0.12,
    seed: int = 0,
) -> Simulation:
    """Simulate a treated and a control time series, in which every gene falls late and direct targets also at once.

    All genes pass the paper's filters on fold change.

    Parameters
    ----------
    direct, indirect
        The number of genes in each class.
    labelled
        How many genes of each class get a label.

    Returns
    -------
    Simulation
        `truth` is indexed by gene, and has `active` (it is a direct target) and `label` (1, 0 or missing).
    """
    if not 0 <= labelled <= min(direct, indirect):
        raise InputError(f"labelled is {labelled}. It is a number a class, from 0 to {min(direct, indirect)}.")
    rng = np.random.default_rng(seed)
    active = rng.permutation(np.repeat([True, False], [direct, indirect]))
    change, redraw = np.zeros((len(active), len(hours))), np.ones(len(active), bool)
    for _ in range(_MOST_ROUNDS):
        change[redraw] = _changes(active[redraw], np.array(hours, float), noise, rng)
        if not (redraw := (change.min(axis=1) >= -LEAST_FALL) | (change.max(axis=1) > MOST_RISE)).any():
            break
    else:
        raise InputError("Too few such genes pass the filters. Use less noise, and hours that reach 50 or more.")

    control = rng.normal(8, 1.5, (len(active), 1)) + rng.normal(0, noise, change.shape)
    genes = numbered("gene", len(active)).rename("gene")
    samples = pd.DataFrame({"condition": np.repeat(["treated", "control"], len(hours)), "time": np.tile(hours, 2)})
    samples.index = [f"{condition}_{time:g}h" for condition, time in samples.itertuples(index=False)]
    truth = pd.DataFrame({"active": active}, genes)
    truth["label"] = truth["active"].astype(float).where(truth.groupby("active").cumcount() < labelled)
    mrna = pd.DataFrame(np.hstack([control + change, control]), genes, samples.index)
    return Simulation(Study(mrna, samples=samples), truth)


def _changes(active: np.ndarray, hours: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    def pulse(start: np.ndarray | float, peak: np.ndarray) -> np.ndarray:
        progress = np.maximum(hours - start, 0) / (peak - start)
        return (progress * np.exp(1 - progress)) ** 2

    size = len(active), 1
    late = pulse(rng.uniform(10, 34, size), rng.uniform(55, 90, size))
    early = active[:, None] * rng.beta(3, 3, size) * pulse(0, rng.uniform(16, 32, size))
    return -rng.lognormal(np.log(0.7), 0.35, size) * (late + early) + rng.normal(0, noise, late.shape)
