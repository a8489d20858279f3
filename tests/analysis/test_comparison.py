import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import spearmanr
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.cli import app
from mirzoo.data.experiment import Experiment
from mirzoo.results.controls import READINGS
from tests.fits import SCRIPT, synthetic
from tests.problems import FIXED, QUIET, tiny_study

SCORES = synthetic(20, 5, 6)["edges"]["score"].to_numpy()


def ranking(scores=SCORES, keep=slice(None), calls=None):
    """A method's result on one made-up study of 100 pairs, with controls that allow so many calls."""
    result = synthetic(20, 5, 6)
    result["edges"] = result["edges"].to_dataset().assign(score=("edge", scores)).isel(edge=keep)
    if calls is not None:
        fdr = np.where(np.arange(result["edges"].sizes["edge"]) < calls, 0.05, 0.9)
        counts = {"real_calls": 40, "negated_calls": 2, "shuffled_calls": ("shuffle", [0, 2])}
        skipped = {f"{name}_skipped": "made up" for name in READINGS}
        result["controls"] = xr.Dataset({"fdr": (("estimate", "rank"), [fdr])} | counts, attrs=skipped)
        result["controls"].attrs["counted_at"] = "the top"
    return result


def test_rankings_calls_and_controls_side_by_side():
    noisy = SCORES + np.random.default_rng(1).normal(size=100)
    fits = {"a": ranking(calls=10), "b": ranking(noisy, calls=20), "reversed": ranking(-SCORES)}
    result = mz.compare(fits, top=10)
    agreement = result.agreement.set_index(["first", "second"])
    ours, theirs = np.argsort(-SCORES), np.argsort(-noisy)
    both = len(set(ours[:10]) & set(theirs[:20]))

    assert result["calls"].tolist() == [10, 20, pd.NA]
    assert result.loc["a", ["negated", "shuffled"]].tolist() == [2 / 40, 1 / 40]
    assert agreement.loc[("a", "b"), "rank_correlation"] == pytest.approx(spearmanr(SCORES, noisy).statistic)
    assert agreement.loc[("a", "b"), "top_overlap"] == len(set(ours[:10]) & set(theirs[:10])) / 10
    assert agreement.loc[("a", "b"), "called_by_both":].tolist() == [both, 10 - both, 20 - both]
    assert agreement.loc[("a", "reversed"), ["rank_correlation", "top_overlap"]].tolist() == pytest.approx([-1, 0])
    assert result.ranks["called_by"].head(both + 1).tolist() == [2] * both + [1]
    assert (result.ranks["rank_a"] + result.ranks["rank_reversed"] == 101).all()


def test_only_shared_pairs_count_and_a_pair_has_its_best_row():
    twice = ranking(keep=[*range(40, 100), *range(40, 100)])
    twice["edges"]["score"][:60] = -99
    result = mz.compare({"start": ranking(keep=slice(70)), "twice": twice})

    assert result["candidates"].tolist() == [70, 60]
    assert result.agreement.loc[0, ["shared", "rank_correlation", "top_overlap"]].tolist() == pytest.approx([30, 1, 1])
    assert result.ranks[["rank_start", "rank_twice"]].isna().sum().tolist() == [30, 40]
    assert "several rows" in repr(result)


def test_ties_do_not_pass_for_agreement():
    result = mz.compare({"flat": ranking(np.zeros(100)), "too": ranking(np.full(100, np.nan))}, top=10)
    assert result.agreement.loc[0, "top_overlap"] == pytest.approx(0.1)
    assert np.isnan(result.agreement.loc[0, "rank_correlation"])


def test_a_preset_may_have_normalised_the_values():
    published = ranking()
    published["constant_data"]["mirna_expression"][2, 3] += 1
    published.attrs["about"] = '{"options": {"preset": "paper"}}'
    assert mz.compare({"default": ranking(), "paper": published}).agreement.loc[0, "shared"] == 100


def test_other_studies_and_other_things_are_refused():
    changed = ranking()
    changed["constant_data"]["mirna_expression"][2, 3] += 1
    for other, message in [
        (changed, "different studies: their miRNA values differ for 'hsa-miR-2-5p'"),
        (synthetic(20, 5, 7), "different studies: only one of them has the samples '6'"),
        (ranking(keep=slice(50, None)), "no candidate in common"),
        ("results/fit.nc", "must be a fit"),
    ]:
        with pytest.raises(mz.InputError, match=message):
            mz.compare({"a": ranking(keep=slice(50)), "b": other})
    with pytest.raises(mz.InputError, match="two or more"):
        mz.compare({"a": ranking()})


def test_fold_changes_of_other_studies_are_refused():
    def of_changes(shift):
        result = synthetic(20, 5, 0)
        result["constant_data"]["gene_log_fold_change"] = xr.DataArray(shift * (np.arange(20) == 3), dims="gene")
        result.attrs["experiment"] = Experiment(fold_changes=True).to_json()
        return result

    assert mz.compare({"a": of_changes(0.0), "b": of_changes(0.0)}).agreement.loc[0, "shared"] == 100
    for other, message in [(of_changes(0.1), "fold changes differ for 'ENSG00000000003'"), (ranking(), "has samples")]:
        with pytest.raises(mz.InputError, match=message):
            mz.compare({"a": of_changes(0.0), "b": other})


def test_names_stay_text_in_a_notebook():
    page = mz.compare({SCRIPT: ranking(), "b": ranking()})._repr_html_()
    assert "<script" not in page
    assert "&lt;script" in page


@pytest.mark.slow
def test_models_add_psis_loo_to_the_same_table():
    study = tiny_study()
    turned = study.with_mirna_values(-study.mirna.to_numpy())
    models = [mz.models.stingo(data, FIXED | {"c": c}) for data, c in [(study, 1), (study, 2), (turned, 1)]]
    one, two, other = ((model, mz.fit(model, tune=20, draws=100, chains=1, **QUIET)) for model in models)

    result = mz.compare({"one": one, "two": two})
    assert {"verdict", "elpd", "engine", "candidates"} <= set(result)
    assert result.agreement.loc[0, "rank_correlation"] > 0.8
    assert "PSIS-LOO needs every fit's model" in repr(mz.compare({"one": one, "two": two[1]}))
    result = mz.compare({"turned": other, "one": one})
    assert result.index.tolist() == ["one", "turned"]
    assert "Rankings are not compared" in repr(result)


def test_the_command(tmp_path):
    mz.save(ranking(calls=5), tmp_path / "first" / "fit.nc")
    mz.save(ranking(-SCORES), tmp_path / "=second.nc")

    def run(*names, options=()):
        return CliRunner().invoke(app, ["compare", *(str(tmp_path / name) for name in names), *options])

    assert "first =second    100           -1.000" in run("first", "=second.nc").stdout
    table = pd.read_csv(io.StringIO(run("first", "=second.nc", options=["--csv"]).stdout))
    assert (len(table), table["called_by"].sum()) == (100, 5)
    for names in [("first",), ("first", "first/fit.nc"), ("first", "absent")]:
        assert run(*names).exit_code == 2
