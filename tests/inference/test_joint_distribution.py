"""Geweke's test: a draw from the joint distribution of parameters and data must stay one after any number of steps.

Each replicate starts from its own exact draw, so the replicates are independent and no chain needs to mix.
"""

import numpy as np
import pymc as pm
import pytest
from scipy.special import expit

import mirzoo as mz
from tests.problems import SCORES, X, tiny_study

COPIES, REPLICATES, STEPS = 2, 300, 12
PRIORS = {
    "eta": mz.Prior("Normal", mu=-1, sigma=0.8),
    "tau": mz.Prior("Gamma", alpha=2, beta=2),
    "c": mz.Prior("LogNormal", mu=0, sigma=0.5),
}


def draw_from_joint(rng):
    eta, tau, c = rng.normal(-1, 0.8), rng.gamma(2, 0.5, 1), rng.lognormal(0, 0.5)
    active = rng.random((4 * COPIES, 3)) < expit(eta + tau * np.tile(SCORES, (COPIES, 1)))
    sd = np.sqrt(0.1 / rng.gamma((3 + active.sum(axis=1, keepdims=True)) / 2))
    effect = rng.exponential(c * sd, active.shape)
    y = rng.normal(-(active * effect) @ X, sd)
    point = {"eta": eta, "tau_log__": np.log(tau), "active": active.ravel().astype(int), "c_log__": np.log(c)}
    point |= {"noise_squared_log__": 2 * np.log(sd.ravel()), "effect_log__": np.log(effect.ravel())}
    return {name: np.asarray(value) for name, value in point.items()}, y


def statistics(point, y):
    active, effect = point["active"].reshape(-1, 3), np.exp(point["effect_log__"]).reshape(-1, 3)
    sd, eta, log_c = np.exp(point["noise_squared_log__"] / 2)[:, None], point["eta"], point["c_log__"]
    relative = np.log(effect / sd) - log_c
    return {
        "eta": eta,
        "eta spread": (eta + 1) ** 2,
        "tau": point["tau_log__"][0],
        "tau spread": point["tau_log__"][0] ** 2,
        "c": log_c,
        "c spread": log_c**2,
        "edges": active.sum(),
        "edges with eta": (active.mean() - 0.4) * (eta + 1),
        "noise": np.log(sd).mean(),
        "noise with edges": (np.log(sd) * (active - 0.4)).mean(),
        "active effects": (active * relative).mean(),
        "inactive effects": ((1 - active) * relative).mean(),
        "inactive effects with c": ((1 - active) * (relative + 0.58)).mean() * log_c,
        "residuals": np.mean(((y + (active * effect) @ X) / sd) ** 2),
    }


@pytest.mark.slow
@pytest.mark.parametrize("step_class", [mz.SweepStep, mz.AddDeleteSwapStep])
def test_steps_leave_the_joint_distribution_invariant(step_class):
    rng = np.random.default_rng(0)
    model = mz.models.stingo(tiny_study(COPIES), PRIORS, preprocess="none")
    step, before, after = step_class(model=model), [], []
    for _ in range(REPLICATES):
        point, y = draw_from_joint(rng)
        pm.set_data({"mrna_expression": y}, model=model)
        step.setup_chain(rng.spawn(1)[0], 0, STEPS)
        before.append(statistics(point, y))
        for _ in range(STEPS):
            point, _ = step.step(point)
        after.append(statistics(point, y))

    for name in before[0]:
        start, end = (np.array([replicate[name] for replicate in side]) for side in (before, after))
        change = end - start
        assert change.std() > 0.3 * start.std(), f"{name} hardly moves"
        assert abs(change.mean()) < 3.5 * change.std() / np.sqrt(REPLICATES), name
