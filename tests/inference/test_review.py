import numpy as np
import pytest

import mirzoo as mz
from tests import fits


def test_the_predictive_check_shows_what_the_model_fits_and_what_it_misses():
    values = fits.fooled()["predictive_check"]["value"].sel(observed="mrna").to_pandas()
    observed, simulated = values.iloc[0], values.iloc[1:]
    assert observed["sd"] == pytest.approx(fits.fooled()["observed_data"]["mrna"].std().item())
    assert simulated["sd"].mean() == pytest.approx(observed["sd"], rel=0.05)
    # The hidden factors, which this model lacks.
    assert observed["leading component"] > 1.5 * simulated["leading component"].max()


def test_it_agrees_with_the_full_posterior_predictive():
    check = fits.found()["predictive_check"].to_dataset().sel(observed="mrna")
    full = mz.posterior_predictive(mz.models.robust(fits.confounded()), fits.found())["posterior_predictive"]["mrna"]
    shares = np.histogram(full, check["bin_edges"])[0] / full.size
    np.testing.assert_allclose(check["share"][1:].mean("dataset"), shares, atol=0.012)
