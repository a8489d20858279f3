from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import mirzoo as mz
from tests.problems import QUIET, tiny_study


@pytest.fixture(scope="module")
def fit():
    study = tiny_study()
    names = {"g0": "NA", "g1": "007", "g2": "Δgene", "g3": "=1+1"}
    predictions = study.predictions.assign(gene=study.predictions["gene"].map(names))
    return mz.analyze(
        study.replace(mrna=study.mrna.rename(index=names), predictions=predictions), mz.models.stingo, draws=60, **QUIET
    )


def test_a_fit_comes_back_whole_and_can_replace_its_file(fit, tmp_path):
    mz.save(fit, tmp_path / "new" / "fit.nc")
    loaded = mz.load(tmp_path / "new" / "fit.nc")
    xr.testing.assert_identical(loaded, fit)
    pd.testing.assert_frame_equal(mz.edges(loaded), mz.edges(fit))
    mz.save(loaded, tmp_path / "new" / "fit.nc", overwrite=True)
    xr.testing.assert_identical(mz.load(tmp_path / "new" / "fit.nc"), fit)


def test_an_earlier_file_survives_a_refusal_and_a_failure(fit, tmp_path):
    path = tmp_path / "fit.nc"
    path.write_text("earlier")
    with pytest.raises(mz.InputError, match="overwrite=True"):
        mz.save(fit, path)
    unsavable = fit.copy()
    unsavable["wide_open"] = xr.Dataset({"x": ("y", [{}, 1])})
    with pytest.raises((TypeError, ValueError)):
        mz.save(unsavable, path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_files_that_are_not_fits_are_refused(fit, tmp_path):
    (tmp_path / "text.nc").write_text("gene,mirna")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    newer = fit.copy()
    newer.attrs = fit.attrs | {"format_version": 99}
    mz.save(newer, tmp_path / "newer.nc")
    for name, message in [("none", "no file"), ("text", "damaged"), ("other", "not written by"), ("newer", "Upgrade")]:
        with pytest.raises(mz.InputError, match=message):
            mz.load(tmp_path / f"{name}.nc")


def test_a_fit_saved_in_format_1_still_opens_whole():
    saved = Path(__file__).parent / "inference" / "saved"
    fit = mz.load(saved / "format_1.nc")
    expected = pd.read_csv(saved / "format_1_edges.csv")

    assert {"posterior", "complete", "edges", "controls", "constant_data", "observed_data"} <= set(fit.children)
    pd.testing.assert_frame_equal(mz.edges(fit)[expected.columns], expected, check_dtype=False, rtol=1e-4)
    assert "see the groups below" in mz.summarize(fit)
    assert "2 chains of 60 draws" in repr(mz.diagnose(fit))
