"""What the engines of the papers' models have in common."""

import pytest
import xarray as xr

import mirzoo as mz
from mirzoo.simulate.godsey import ORDER
from tests.executors import Packing
from tests.networks import tiny_study

MODELS = {
    "network": lambda: mz.models.chu(tiny_study()),
    "gibbs": lambda: mz.models.genmir(mz.simulate_genmir(30, 4, 8).study),
    "walk_gibbs": lambda: mz.models.godsey(mz.simulate_godsey(10, 4).study, order=ORDER),
}


@pytest.mark.parametrize("engine", MODELS)
def test_chains_that_travel_to_an_executor_give_the_same_fit(engine):
    model, options = MODELS[engine](), {"seed": 1, "chains": 2, "tune": 20, "draws": 60, "progress": False}
    here = mz.fit(model, **options)
    there = mz.fit(model, executor=Packing(), **options)
    assert here.attrs["engine"] == engine and set(here.children) == set(there.children)
    for name in here.children:
        xr.testing.assert_equal(here[name].to_dataset(), there[name].to_dataset())
