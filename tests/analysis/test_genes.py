import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import roc_auc_score

import mirzoo as mz
from mirzoo.reporting import opening, record
from mirzoo.reporting.summary import Results
from mirzoo.results.measures import auc

STUDY, TRUTH = mz.simulate_parker(100, 100, 60, seed=2)
SHUFFLED = TRUTH["label"].sample(frac=1, random_state=0).set_axis(TRUTH.index)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("genes") / "fit.nc"
    mz.save(mz.analyze(STUDY, mz.methods.lda, labels=TRUTH["label"], shuffles=3, seed=5, progress=False), path)
    return mz.load(path)


def test_auc_is_scikit_learns_and_ignores_unlabelled_genes():
    rng = np.random.default_rng(0)
    score, label = rng.integers(0, 5, 60), rng.integers(-1, 2, 60)
    assert auc(score, label) == pytest.approx(roc_auc_score(label[label >= 0], score[label >= 0]))


def test_real_labels_pass_their_control(result):
    table = mz.control_table(result).set_index("control")
    assert table["auc"]["real"] > 0.9 and 0.35 < table["auc"]["shuffled"] < 0.65 and table["runs"]["shuffled"] == 3
    assert mz.diagnose(result).controls_passed and "out-of-fold AUC is 0.9" in mz.summarize(result)


def test_the_record_repeats_the_controls_of_a_method(result):
    assert "seed=5, shuffles=3" in record.of(Results(result)).command


@pytest.mark.parametrize("controls", [True, False])
def test_labels_that_say_nothing_fail_the_verdict(controls):
    verdict = mz.diagnose(mz.analyze(STUDY, mz.methods.lda, labels=SHUFFLED, controls=controls, shuffles=3))
    assert not verdict and "say nothing about the labels" in str(verdict)


def test_a_saved_fits_stand_ins_for_labels_are_never_reported_as_labels():
    result = mz.methods.lda(STUDY, labels=TRUTH["label"])
    result["genes"].attrs["curves"] = result["genes"].attrs["curves"].replace('"given"', '"timing"')
    assert mz.genes(result)["label"].isna().all() and "AUC" not in mz.summarize(result)
    assert "No labels were given" in str(mz.diagnose(result))
    assert opening.of(Results(result)).checks[1].answer == "Not run"
    assert "No negative controls were run" in record.of(Results(result)).methods
    with pytest.raises(mz.InputError, match="nothing to evaluate"):
        mz.evaluate(result)


def test_evaluation_takes_the_fits_labels_other_labels_or_pairs(result):
    score, own = result["genes"]["score"].to_numpy(), mz.evaluate(result)
    assert own["auc"]["model"] == own["auc"]["lda"] == pytest.approx(auc(score, TRUTH["label"].to_numpy()))
    assert own["auc"]["random"] == 0.5 and own["auc"]["fall_at_24"] > 0.8 > own["auc"]["fall_at_120"]
    pairs = pd.DataFrame({"mirna": "miR-124", "gene": TRUTH.index[TRUTH["active"]]})
    for validated in (TRUTH["active"], pairs):
        assert mz.evaluate(result, validated)["auc"]["model"] == pytest.approx(roc_auc_score(TRUTH["active"], score))


@pytest.mark.parametrize("table", ["edges", "mirnas", "groups"])
def test_the_tables_of_pairs_point_to_genes(result, table):
    with pytest.raises(mz.InputError, match=r"mirzoo\.genes"):
        getattr(mz, table)(result)


@pytest.mark.parametrize(("count", "matched", "passes"), [(10, 2, True), (10, 5, False), (60, 2, False)])
def test_a_near_miss_on_few_labels_is_a_caution(count, matched, passes):
    result = mz.methods.lda(STUDY, labels=TRUTH["active"].groupby(TRUTH["active"]).head(count))
    result["controls"] = xr.Dataset({"real_auc": 0.8, "shuffled_auc": ("shuffle", np.arange(19) < matched)})
    verdict = mz.diagnose(result)
    assert bool(verdict) == passes and f"{matched} of 19 shuffles" in str(verdict)
    assert verdict.controls_passed is (None if passes else False)
    assert opening.of(Results(result)).checks[1].answer == ("Undecided" if passes else "No")
