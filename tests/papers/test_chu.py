import numpy as np
import pandas as pd
import pytest
from scipy import spatial, stats

import mirzoo as mz
from mirzoo.papers.chu.figures import scale_samples

chu = mz.papers.chu


@pytest.fixture(scope="module")
def study():
    return mz.simulate_chu(12, 8, 32, time_course=True, seed=1).study


def test_the_overlap_test_gives_the_papers_p_value():
    assert chu.overlap_test(231, 132, 62, 31)["p_value"] == pytest.approx(0.23, abs=0.005)


def test_differential_expression_of_normal_values_is_an_analysis_of_variance(study):
    protein = np.log2(1 + study.protein).mask(np.eye(12, 32, dtype=bool))
    table = chu.differential_expression(study.replace(protein=protein, protein_scale="log"), "C(time)")
    for kind, values in [("mRNA", study.mrna), ("protein", protein)]:
        groups = [each.to_numpy() for _, each in values.T.groupby(study.samples["time"])]
        found = table[table["kind"] == kind].set_index("name")["p_value"][values.index]
        assert found.to_numpy() == pytest.approx(stats.f_oneway(*groups, nan_policy="omit").pvalue)


def test_counts_are_selected_if_they_differ_and_are_not_scarce(study):
    rng, hypoxic = np.random.default_rng(0), (study.samples["condition"] == "hypoxic").to_numpy()
    means = np.vstack([10 + 30 * hypoxic, 0.05 + 2.5 * hypoxic, np.full((200, 32), 20)])
    protein = pd.DataFrame(rng.poisson(means * rng.gamma(8, 1 / 8, means.shape)), columns=study.mrna.columns)
    table = chu.differential_expression(study.replace(protein=protein), "condition", "group").query("kind == 'protein'")
    assert list(table["name"][table["q_value"] < 0.01]) == ["0", "1"] and list(table["selected"][:2]) == [True, False]
    assert (table["p_value"][2:] < 0.05).mean() < 0.09


def test_scaling_keeps_the_distances_of_flat_data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(9, 2)) @ rng.normal(size=(2, 7)))
    assert spatial.distance.pdist(scale_samples(table)) == pytest.approx(spatial.distance.pdist(table.T))


def test_clusters_part_rising_from_falling_profiles(study):
    signs = np.resize([1, -1], 12)
    mrna = study.mrna * 0.01 + np.outer(signs, study.samples["time"])
    profiles = chu.cluster_profiles(study.replace(mrna=mrna), "time", "condition", clusters=2)
    cluster = profiles.loc["mRNA"].index.get_level_values("cluster")
    assert ((cluster == cluster[0]) == (signs > 0)).all()


def test_only_the_baselines_that_see_proteins_find_an_effect_on_translation():
    study, _ = mz.simulate_chu(3, 3, 200)
    rng = np.random.default_rng(0)
    mirna, mrna, protein = (
        table * 0 + rng.normal(size=table.shape) for table in (study.mirna, study.mrna, study.protein)
    )
    mrna.loc["gene1"] -= mirna.loc["miR-1"]
    protein += mrna
    protein.loc["gene1"] -= mirna.loc["miR-2"]
    found = chu.baselines(mz.Study(mrna, mirna, protein=protein), ["gene1"], resamples=5)
    frequency = {name: table.set_index(["regulator", "target_kind"])["frequency"] for name, table in found.items()}
    assert all(each["miR-1", "mRNA"] >= 0.8 for name, each in frequency.items() if name != "MMHC")
    assert frequency["Lasso"]["miR-2", "protein"] == frequency["MMHC"]["miR-2", "protein"] == 1
    assert frequency["MMHC"]["miR-1", "protein"] == 0 and frequency["Lasso, no protein"]["miR-1", "protein"] == 1


def test_recovery_scores_a_perfect_and_an_empty_ranking():
    _, truth = mz.simulate_chu(12, 8)
    results = {"perfect": truth.assign(frequency=truth["active"] * 1.0), "empty": truth.assign(frequency=0.0)}
    results = {name: table.drop(columns="active") for name, table in results.items()}
    table = chu.compare_methods(chu.recovery(results, truth, chu.choose_targets(truth, 5)))
    assert table[["first_mean", "second_mean"]].to_numpy() == pytest.approx(np.array([[1, 0.5]] * 2))
    assert (table["p_value"] < 0.01).all()
