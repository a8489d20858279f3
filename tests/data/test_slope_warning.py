import warnings

import numpy as np
import pandas as pd
import pytest

import mirzoo as mz


def test_whole_numbers_as_a_slope_are_announced_for_every_model_but_not_for_its_controls():
    study = mz.simulate_study("clean", genes=30, mirnas=3, samples=24).study
    study = study.replace(samples=pd.DataFrame({"stage": np.arange(24) % 3 + 1}, study.mrna.columns))
    for _ in range(2):
        with pytest.warns(UserWarning, match=r"'stage' holds whole numbers \(1 to 3\)"):
            mz.models.stingo(study, covariates="stage")
    with warnings.catch_warnings(action="error", category=UserWarning):
        mz.models.stingo(study.as_control(), covariates="stage")
        mz.models.stingo(study, covariates="I(stage)")
