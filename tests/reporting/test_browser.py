"""The report in a real browser, offline."""

import shutil
import warnings

import numpy as np
import pytest

import mirzoo as mz
from tests import fits

pytestmark = pytest.mark.slow

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """The open report, and a list of its console messages, errors, dialogs and requests for anything else."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on PATH")
    with warnings.catch_warnings(action="error", category=UserWarning):
        address = mz.report(fits.found(), tmp_path_factory.mktemp("report") / "report.html", title=fits.SCRIPT).as_uri()
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=FLAGS)
        page, trouble = browser.new_page(offline=True), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or trouble.append(request))
        page.goto(address)
        yield page, trouble


@pytest.fixture
def page(opened):
    page, trouble = opened
    page.set_viewport_size({"width": 1366, "height": 768})
    page.reload()
    yield page
    assert not trouble


def column(page, position):
    return page.locator(f"#rows tbody td:nth-child({position})").all_text_contents()


def number(text):
    return float(text.replace("−", "-").lstrip("<>"))


def test_a_pair_can_be_found_and_opened(page):
    pairs = mz.edges(fits.found())
    pair = pairs[pairs["gene"].str.startswith("gene") & pairs["mirna"].str.startswith("miR")].iloc[20]
    page.fill("#search", pair["gene"].upper())
    assert column(page, 2) == pairs["mirna"][pairs["gene"] == pair["gene"]].tolist()
    page.fill("#search", f'"{pair["mirna"]}" {pair["gene"]}')
    page.click("#rows tbody tr")
    assert page.text_content("#detail h3") == f"{pair['mirna']} → {pair['gene']}"
    assert page.locator("#detail svg circle").count() == 2 * 60
    titles = page.locator("#detail svg .title").all_text_contents()
    assert titles == [axes.get_title() for axes in mz.plot_pair(fits.found(), pair["mirna"], pair["gene"]).axes]
    assert number(titles[0].split()[-1]) == pytest.approx(pair["correlation"], abs=0.006)
    steps = [number(text) for text in page.locator("#detail .steps .number").all_text_contents()]
    assert [steps[0], steps[-1]] == pytest.approx(pair[["prior_probability", "probability"]].tolist(), abs=0.001)
    page.fill("#search", "no such name")
    assert page.text_content("#count") == "No pair matches."


def test_the_table_sorts_filters_and_turns_pages(page):
    pairs = mz.edges(fits.found())
    page.click("[data-column=effect]")
    page.click("#next")
    assert list(map(number, column(page, 6))) == pytest.approx(np.sort(pairs["effect"])[15:30], rel=0.006)
    page.click("[data-column=effect]")
    assert number(column(page, 6)[0]) == pytest.approx(pairs["effect"].max(), rel=0.006)
    page.check("#calls-only")
    assert page.text_content("#count").endswith(f" of {(pairs['q_value'] <= 0.1).sum()}")
    page.locator("[data-search]").first.click()
    assert set(column(page, 2)) == {mz.mirnas(fits.found())["mirna"][0]}


def test_names_stay_text(page):
    for name in fits.ODD_GENES:
        page.fill("#search", f'"{name}"')
        assert set(column(page, 3)) == {name} and page.text_content("#detail h3").endswith(name)
    assert page.title() == f"{fits.SCRIPT} · mirzoo report"
    assert fits.ODD_MIRNA in page.text_content("#findings") and fits.ODD_SOURCE in page.text_content("#record")
    assert (page.locator("script").count(), page.locator("b, img:not([src^='data:'])").count()) == (2, 0)


def test_every_figure_loads_and_a_phone_needs_no_sideways_scrolling(page):
    loaded = page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
    assert len(loaded) == 9 and all(loaded)
    page.evaluate("scrollTo(0, 0)")
    assert page.locator(".leaders tbody tr").first.bounding_box()["y"] < 768
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
