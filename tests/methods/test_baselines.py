import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from mirzoo.data.study import Study
from mirzoo.methods.baselines import baselines
from mirzoo.readers.pairs.validated import read_validated
from mirzoo.readers.study import read_study
from mirzoo.results.measures import average_precision
from tests.paths import SHARED

NCI60 = SHARED / "data" / "nci60"


def test_talasso_solves_its_stated_problem_and_leaves_zeros_unranked():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 30)) * [[1], [3], [0.5], [1]]
    y = [-1, -0.3, 0, 1] @ x + rng.normal(0, 0.3, 30)
    found = baselines(Study(pd.DataFrame([y + 5]), pd.DataFrame(x + 7)))["talasso"]

    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean()
    penalty = 0.2 * np.max(-2 * x @ y)
    exact = minimize(lambda w: np.sum((y + w @ x) ** 2) + penalty * w.sum(), np.zeros(4), bounds=[(0, None)] * 4).x
    np.testing.assert_allclose(found.fillna(0), exact, atol=1e-3)
    assert found.notna().tolist() == [True, True, False, False]


def test_a_source_cannot_displace_a_method_of_its_name():
    values = pd.DataFrame([[1.0, 2, 3]])
    rows = pd.DataFrame({"mirna": [0], "gene": [0], "source": "pearson", "score": 7})
    table = baselines(Study(values, -values, rows))
    assert table["pearson"][0] == pytest.approx(1) and table["source:pearson"][0] == 7


@pytest.mark.skipif(not NCI60.exists(), reason="the public data sets are not beside the repository")
def test_average_precisions_match_the_reference_on_nci60():
    study = read_study(*(NCI60 / f"{name}.csv.gz" for name in ("mrna", "mirna", "predictions")))
    core = study.subset(*((NCI60 / f"core_{kind}.txt").read_text().split() for kind in ("genes", "mirnas")))
    table = baselines(core).merge(read_validated(NCI60 / "validated.csv.gz"), how="left")
    reference = pd.read_csv(NCI60 / "baselines.csv").query("set == 'core'").set_index("method")["average_precision"]
    for method, expected in reference.drop(["base_rate", "rank_sum_all"]).items():
        assert average_precision(table[method], table["strong"].notna()) == pytest.approx(expected, abs=2e-4), method
