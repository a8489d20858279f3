from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import mannwhitneyu

import mirzoo as mz
from tests.problems import QUIET

paper = mz.papers.genmir
PUBLISHED = {"preset": "paper", "progress": False}


@pytest.fixture(scope="module")
def simulation():
    return mz.simulate_genmir()


@pytest.fixture(scope="module")
def variational(simulation, tmp_path_factory):
    path = tmp_path_factory.mktemp("genmir") / "fit.nc"
    mz.save(mz.analyze(simulation.study, mz.models.genmir, **PUBLISHED), path)
    return mz.load(path)


@pytest.fixture(scope="module")
def sampled(simulation):
    return mz.fit(mz.models.genmir(simulation.study), draws=60, tune=60, chains=1, keep=2, **QUIET)


def test_scores_are_log10_odds(sampled):
    probability = sampled["edges"]["probability"].to_numpy()
    np.testing.assert_allclose(1 / (1 + 10 ** -paper.scores(sampled)), probability, atol=1e-9)


@pytest.mark.parametrize("engine", ["variational", "sampled"])
def test_frozen_permutation_test_makes_right_calls(engine, simulation, request):
    test = paper.permutation_test(request.getfixturevalue(engine), 10)
    calls = test[test["q_value"] <= 0.1].merge(simulation.truth)
    assert len(calls) > 30
    assert calls["active"].mean() > 0.9
    assert test["permuted"].is_monotonic_increasing
    assert test["false_positive_rate"].iloc[-1] == pytest.approx(1, abs=0.05)
    assert test.attrs["area"] == pytest.approx(1 - test["false_positive_rate"].mean(), abs=0.01)


def test_frozen_scores_are_the_variational_fits_own(variational):
    frozen = paper.permutation_test(variational, 1).set_index(["mirna", "gene"])["score"]
    np.testing.assert_allclose(frozen[paper.scores(variational).index], paper.scores(variational), atol=0.02)


def test_a_drifting_fit_is_flagged_and_not_believed(caplog):
    study, truth = mz.simulate_genmir(alpha=0.08, seed=1)
    fit = mz.analyze(study, mz.models.genmir, **PUBLISHED)
    assert "'pi' has drifted" in str(mz.diagnose(fit))
    assert "doubtful" in caplog.text
    assert (mz.edges(fit)["q_value"] <= 0.1).sum() < 60

    refitted = paper.refitted_permutation_test(study, 2, **PUBLISHED)
    assert "not single pairs" in caplog.text
    assert refitted[refitted["q_value"] <= 0.1].merge(truth)["active"].mean() < 0.5


def test_enrichment_gives_the_papers_p_value():
    assert paper.enrichment_p_value(1770, 467, 19, 9) == pytest.approx(0.03914, abs=1e-5)
    ranked = pd.DataFrame({"mirna": "miR-16", "gene": [f"gene{i}" for i in range(1770)]})
    found = paper.known_targets(ranked, ranked.iloc[458:477], top=467)
    assert found.to_dict() == pytest.approx(
        {"pairs": 1770, "calls": 467, "known": 19, "known_calls": 9, "p_value": 0.0391}, abs=1e-4
    )


def test_known_targets_are_counted_among_a_fits_calls(variational, sampled, simulation):
    known = simulation.truth.query("active")[["mirna", "gene"]]
    found = paper.known_targets(variational, known)
    assert found["calls"] == (mz.edges(variational)["q_value"] <= 0.1).sum()
    assert found["p_value"] < 1e-10
    with pytest.raises(mz.InputError, match="no calls"):
        paper.known_targets(sampled, known)


def test_fakes_score_lower():
    studies = [mz.simulate_genmir(alpha=0.2, seed=seed).study for seed in range(3)]
    table = pd.concat([paper.fake_targets(study, [0.5], progress=False) for study in studies])
    assert (table["fakes"] == 600).all()
    assert table["p_value"].median() < 0.01


def test_scores_vary_more_with_less_data():
    study, _ = mz.simulate_genmir(60, 4, pairs=120)
    table = paper.subsampling(study, mirnas=[3], samples=[7, 16], repeats=3, **PUBLISHED)
    assert (table["fits"] == 3).all()
    assert (table.groupby(["subset", "size"]).size() == 120).all()
    typical = table.groupby("size")[["variation", "deviation"]].median()
    assert (typical.loc[7] > typical.loc[16]).all()
    assert [len(axes.lines) for axes in paper.plot_subsampling(table).axes] == [1, 2]


def test_refits_on_an_executor_equal_local_ones():
    study, _ = mz.simulate_genmir(60, 4, pairs=120)
    with ThreadPoolExecutor(1) as executor:
        there = paper.refitted_permutation_test(study, 2, executor=executor, **PUBLISHED)
    pd.testing.assert_frame_equal(there, paper.refitted_permutation_test(study, 2, **PUBLISHED))


def test_shift_test_is_mann_whitney_where_the_mirna_is_highest(simulation):
    study, truth = simulation
    best = paper.shift_test(study, center=False).iloc[0]
    values = study.mrna[study.mirna.loc[best["mirna"]].idxmax()]
    own = values.index.isin(truth.loc[truth["mirna"] == best["mirna"], "gene"])
    assert best["p_value"] == pytest.approx(mannwhitneyu(values[own], values[~own], alternative="less").pvalue)
    assert best["significant"]
    assert not paper.shift_test(mz.simulate_genmir(alpha=0).study)["significant"].any()
    assert paper.shift_test(study, {"miR-2": "tissue5"})["sample"].tolist() == ["tissue5"]


def test_rank_profiles_reverse_the_mirna():
    mirna = pd.DataFrame([[1.0, 4, 2, 3]], ["$m$"], list("abcd"))
    study = mz.Study(-mirna.rename(index={"$m$": "g"}), mirna)
    gene, regulator = paper.plot_rank_profiles(study, [("$m$", "g")]).axes[0].lines
    assert list(gene.get_ydata()) == list(regulator.get_ydata()) == [4, 1, 3, 2]


def test_panels(variational):
    panels = paper.panels(variational)
    assert len(panels) == 3
    for panel in panels:
        panel.content.savefig(BytesIO(), dpi=20)
    assert paper.panels(xr.DataTree.from_dict({"edges": variational["edges"].to_dataset()})) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: paper.subsampling(study), "nothing to subsample"),
        (lambda study: paper.subsampling(study, samples=[17]), "from 3 to 16"),
        (lambda study: paper.fake_targets(study, [1]), "some but not all"),
        (lambda study: paper.fake_targets(study.replace(candidates="all")), "not its candidates"),
        (lambda study: paper.shift_test(study, "miR-99"), "not in the study: 'miR-99'"),
        (lambda study: paper.plot_rank_profiles(study, [("miR-1", "TP53")]), "not in the study: 'TP53'"),
        (lambda study: paper.permutation_test(study), "Give a fit"),
        (lambda study: paper.enrichment_p_value(10, 3, 5, 4), "cannot have"),
    ],
    ids=["no-size", "size", "share", "no-room", "mirna", "gene", "no-fit", "counts"],
)
def test_bad_input(simulation, call, message):
    with pytest.raises(mz.InputError, match=message):
        call(simulation.study)
