import json

import numpy as np
import pytest

import mirzoo as mz
from benchmarks.oracle import TIME_DEPENDENT, VARIANTS, solve
from tests.paths import SHARED

ORACLE = SHARED / "spec" / "oracle_stingo.json"

pytestmark = pytest.mark.skipif(not ORACLE.exists(), reason="the shared oracle file is absent")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sweep", "add_delete_swap"])
@pytest.mark.parametrize("variant", [*VARIANTS, TIME_DEPENDENT])
def test_matches_quadrature(variant, engine):
    problem = json.loads(ORACLE.read_text())
    exact = problem[variant]["exact"] if variant == TIME_DEPENDENT else problem["exact"][variant]
    fit, probability = solve(problem, variant, engine, draws=300)

    np.testing.assert_allclose(probability, exact["inclusion_probability"], atol=0.01)
    mean_effect = -(fit["edges"]["effect"] * fit["edges"]["probability"]).fillna(0).to_numpy()
    np.testing.assert_allclose(mean_effect.reshape(-1, 3, 3).mean(axis=0), exact["mean_effect"], atol=0.01)
    noise = mz.draws(fit, "noise").to_numpy()
    np.testing.assert_allclose(noise.reshape(-1, 3).mean(axis=0), exact["mean_noise_sd"], atol=0.01)
    if variant == TIME_DEPENDENT:
        later = fit["later"].isel(later=0)
        offset = (fit["edges"]["effect"] - later["effect"]) * fit["edges"]["probability"]
        for name, ours in {"offset_inclusion_probability": later["change_probability"], "mean_offset": offset}.items():
            np.testing.assert_allclose(ours.fillna(0).to_numpy().reshape(-1, 3, 3).mean(axis=0), exact[name], atol=0.01)
