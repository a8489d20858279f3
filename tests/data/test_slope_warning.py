import warnings

import numpy as np
import pandas as pd
import pytest

import mirzoo as mz

WORDS = "'stage' holds whole numbers (1 to 3)"


def with_stages():
    study = mz.simulate_study("clean", genes=100, mirnas=3, samples=24).study
    return study.replace(samples=pd.DataFrame({"stage": np.arange(24) % 3 + 1}, study.mrna.columns))


def test_whole_numbers_as_a_slope_are_announced_and_recorded_by_every_analysis():
    study = with_stages()
    for _ in range(2):
        with pytest.warns(UserWarning) as caught:
            fit = mz.analyze(study, covariates="stage", engine="mode", shuffles=2, progress=False)
        assert 1 <= sum(WORDS in str(each.message) for each in caught) <= 2
        assert WORDS in " ".join(str(mz.summarize(fit)).split())


def test_building_a_model_announces_them_for_each_study_unless_they_are_confirmed():
    for _ in range(2):
        with pytest.warns(UserWarning, match="holds whole numbers"):
            mz.models.stingo(with_stages(), covariates="stage")
    with warnings.catch_warnings(action="error", category=UserWarning):
        mz.models.stingo(with_stages(), covariates="I(stage)")
