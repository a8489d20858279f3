import html
import json
import re
from base64 import b64decode

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import mirzoo as mz
from mirzoo.data.trouble import CHECK
from mirzoo.plots.style import Panel
from mirzoo.reporting import cards, explorer
from tests import fits
from tests.paths import SAVED
from tests.problems import QUIET, tiny_study

pytestmark = pytest.mark.filterwarnings("error:The report lacks")


def written(fit, folder, **options):
    return mz.report(fit, folder / "report.html", overwrite=True, **options).read_text(encoding="utf-8")


def part(page, pattern):
    return html.unescape(re.search(pattern, page, re.DOTALL)[1])


def payload_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page)[1])


def verdict(page):
    return part(page, r'id="verdict" data-state="(\w+)"'), part(page, "<h1>(.*?)</h1>")


@pytest.mark.usefixtures("without_figures")
def test_the_first_screen_gives_the_verdict(tmp_path):
    calls = (mz.edges(fits.found())["q_value"] <= 0.1).sum()
    state, headline = verdict(written(fits.found(), tmp_path))
    assert state == "good" and headline.startswith(f"{calls} miRNA–gene pairs are called")
    assert verdict(written(fits.found().drop_nodes("controls"), tmp_path))[0] == "open"
    page = written(fits.fooled(), tmp_path)
    assert verdict(page) == ("bad", "The model failed its controls on these data") and "What to do" in page
    stuck = fits.found().copy(deep=True)
    stuck["posterior"]["eta"] = stuck["posterior"]["eta"] + 5 * stuck["posterior"]["chain"]
    stuck.attrs["notes"] = json.dumps([f"{CHECK}two samples seem swapped"])
    page = written(stuck, tmp_path)
    assert "two samples seem swapped" in part(page, 'id="findings">(.*?)</section>')
    assert verdict(page)[0] == "bad" and "disagree on eta" in page and "The chains did not converge." in page


@pytest.mark.usefixtures("without_pixels")
def test_a_report_with_no_calls_says_why_and_where_to_look(tmp_path):
    page = written(fits.nothing_found(), tmp_path)
    assert verdict(page) == ("good", "No pair can be called from these data")
    assert "The signal is weak" in page and "These are not findings" in page and 'alt="Network"' in page
    assert "fixed at 0.5 (your choice)" in page and "priors={'tau': ...}" in html.unescape(page)


@pytest.mark.usefixtures("without_pixels")
def test_a_fit_of_the_first_release_has_a_report(tmp_path):
    page = written(mz.load(SAVED / "format_1.nc"), tmp_path)
    assert "2 chains of 60 draws" in page and 'alt="Traces"' in page


@pytest.mark.usefixtures("without_pixels")
def test_a_model_of_ones_own_has_a_report_with_its_priors(tmp_path):
    with tiny_study().model() as model:
        slope = pm.Normal("slope", 0, 2, dims="edge")
        pm.Normal("seen", slope, 1, observed=np.linspace(-1, 1, 12), dims="edge")
    page = written(mz.fit(model, draws=5, tune=5, chains=1, **QUIET), tmp_path)
    assert verdict(page)[0] == "bad" and "Normal(0, 2)" in page and 'alt="Observed and simulated data"' in page


@pytest.mark.usefixtures("without_pixels")
def test_a_variational_fit_is_marked_as_a_ranking(tmp_path):
    model = mz.models.genmir(mz.simulate_genmir(genes=30, mirnas=2).study)
    page = written(mz.fit(model, engine="variational", **QUIET), tmp_path)
    assert "The scores are uncalibrated" in page and 'alt="The variational bound"' in page
    assert "probability" not in [column["name"] for column in payload_of(page)["columns"]]


@pytest.mark.usefixtures("without_figures")
def test_a_protein_is_plotted_with_its_own_values(tmp_path):
    result = mz.methods.mbs(mz.simulate_chu(genes=4, mirnas=2, samples=30).study, resamples=2)
    pairs, values = mz.edges(result), payload_of(written(result, tmp_path))["values"]
    steps = np.frombuffer(b64decode(values["views"][0]["steps"]), "<u2").reshape(-1, 30)
    x, y = (steps[np.frombuffer(b64decode(values[axis]), "<f4").astype(int)] for axis in "xy")
    assert set(pairs["target_kind"]) == {"mRNA", "protein"}
    assert [np.corrcoef(*both)[0, 1] for both in zip(x, y, strict=True)] == pytest.approx(
        pairs["correlation"], abs=1e-3
    )


@pytest.mark.usefixtures("without_figures")
def test_the_code_that_repeats_a_run_repeats_it(tmp_path):
    study = tiny_study()
    fit = mz.fit(mz.models.stingo(study, preprocess="standardize"), draws=9, tune=7, chains=2, progress=False)
    exec(part(written(fit, tmp_path), '<pre id="command">(.*?)</pre>'), scope := {"mz": mz, "study": study})
    pd.testing.assert_frame_equal(mz.edges(scope["fit"]), mz.edges(fit))


@pytest.mark.usefixtures("without_figures")
def test_only_an_unedited_report_of_the_same_fit_is_replaced_unasked(tmp_path):
    path = mz.report(fits.found(), tmp_path / "report.html")
    assert "Liver" in mz.report(fits.found(), path, title="Liver").read_text(encoding="utf-8")
    with pytest.raises(mz.InputError, match="already exists"):
        mz.report(fits.fooled(), path)
    path.write_bytes(edited := path.read_bytes().replace(b"Liver", b"Heart"))
    with pytest.raises(mz.InputError, match="already exists"):
        mz.report(fits.found(), path)
    assert path.read_bytes() == edited and list(tmp_path.iterdir()) == [path]


def test_a_million_pairs_fit_in_15_mb_and_the_page_says_which_it_shows(tmp_path):
    fit = fits.synthetic(genes=10_000, mirnas=100, samples=510)
    page = written(fit, tmp_path)
    payload = payload_of(page)
    assert len(page.encode()) < 15e6 and 50_000 < payload["rows"] < 10**6
    assert f"The best {payload['rows']:,} of the 1,000,000 pairs" in page and "500 of the 510 samples" in page
    [scores] = (column["numbers"] for column in payload["columns"] if column["name"] == "score")
    best = -np.sort(-fit["edges"]["score"].to_numpy())[: payload["rows"]]
    assert np.array_equal(np.frombuffer(b64decode(scores), "<f4"), best.astype("f4"))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(arrays(float, (3, 5), elements=st.floats(-30, 30) | st.just(np.nan)))
def test_packed_values_keep_their_precision_and_their_gaps(values):
    packed = explorer._rounded(values)
    low, step = (np.frombuffer(b64decode(packed[name]), "<f4")[:, None] for name in ("low", "step"))
    steps = np.frombuffer(b64decode(packed["steps"]), "<u2").reshape(values.shape)
    np.testing.assert_allclose(np.where(steps == 2**16 - 1, np.nan, low + step * steps), values, atol=1e-3)


def test_a_figure_that_fails_is_reported_and_costs_nothing_else():
    with pytest.warns(UserWarning, match="lacks 'Shift'"):
        [card] = cards.cards("Shift", lambda: [Panel("", "", {}["absent"])])
    assert "KeyError" in card.caption


def test_rounding_never_makes_a_probability_certain():
    table = cards.table(pd.DataFrame({"probability": [1 - 1e-9, 1e-9, np.nan], "effect": [-1234.5, 0.012345, 2]}))
    assert table.rows == [[">0.999", "−1,234"], ["<0.001", "0.0123"], ["–", "2"]]
