"""What the figures show. The report's tests draw them all."""

import numpy as np
import pytest
from scipy.stats import ecdf

import mirzoo as mz
from mirzoo.plots.evidence import cumulative
from mirzoo.plots.style import new_figure
from tests import fits


def lines(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def test_the_adjusted_scatter_has_the_slope_of_the_table():
    pair = mz.edges(fits.found()).set_index("gene").loc[["$x^$"]].iloc[0]
    figure = mz.plot_pair(fits.found(), pair["mirna"], "$x^$")
    raw, adjusted = (axes.lines[0].get_xydata().T for axes in figure.axes)
    assert np.corrcoef(*raw)[0, 1] == pytest.approx(pair["correlation"])
    assert np.polyfit(*adjusted, 1)[0] == pytest.approx(pair["effect"], rel=0.1)  # the table's slope has weights
    assert figure.axes[0].get_ylabel() == r"\$x^\$ (log scale)" and figure._repr_png_()


def test_without_whitening_the_two_slopes_are_equal():
    fit = mz.analyze(fits.confounded(), factors=3, engine="mode", controls=False, **fits.QUICK)
    pair = mz.edges(fit).iloc[0]
    adjusted = mz.plot_pair(fit, pair["mirna"], pair["gene"]).axes[1].lines[0].get_xydata().T
    assert np.polyfit(*adjusted, 1)[0] == pytest.approx(pair["effect"], rel=1e-3)


def test_the_network_names_the_calls():
    calls = mz.edges(fits.found()).query("q_value <= 0.5").head(12)
    [axes] = mz.plot_network(fits.found(), fdr=0.5, top=12).axes
    shown = {text.get_text() for text in axes.texts}
    assert len(axes.collections[0].get_segments()) == 12
    assert len(shown) == calls["gene"].nunique() + calls["mirna"].nunique() and {"=1+1", r"\$x^\$", "1-Mar"} <= shown


def test_calls_and_controls_are_drawn_at_their_counts():
    drawn, own = lines(mz.plot_calls(fits.fooled()).axes[0]), (mz.edges(fits.fooled())["bayes_fdr"] <= 0.1).sum()
    at_level = {name: np.interp(0.1, *points.T) for name, points in drawn.items()}
    assert at_level["by the model's own FDR"] == pytest.approx(own)
    false_share = fits.fooled()["controls"]["fdr"].sel(estimate="negated")[own - 1].item()
    assert at_level["negated control"] / own == pytest.approx(false_share) and false_share > 0.3


def test_the_shift_compares_candidates_with_the_other_genes():
    study, name = fits.confounded(), fits.ODD_MIRNA
    correlation = study.mrna.loc[study.pairs.genes].corrwith(study.mirna.loc[name], axis=1)
    is_candidate = correlation.index.isin(study.predictions["gene"][study.predictions["mirna"] == name])
    drawn = lines(mz.plot_shift(fits.fooled(), name).axes[0])
    assert drawn["candidates"][1:, 0] == pytest.approx(np.sort(correlation[is_candidate]))
    assert drawn["other genes"][1:, 0] == pytest.approx(np.sort(correlation[~is_candidate]))


def test_a_thinned_distribution_function_stays_on_the_exact_one():
    values, axes = np.random.default_rng(0).normal(size=5000), new_figure(2, 2).subplots()
    cumulative(axes, np.r_[values, np.nan])
    x, y = axes.lines[0].get_xydata()[1:].T
    assert len(x) <= 400 and y == pytest.approx(ecdf(values).cdf.evaluate(x))


def test_traces_and_ranks_lead_with_a_stuck_value_even_of_a_large_variable():
    fit = fits.fooled().copy(deep=True)
    name = next(name for name in fit["wide"].data_vars if "noise" in name)
    noise = fit["wide"][name]
    fit["wide"][name] = noise + 50 * noise["chain"] * (noise["gene"] == "1-Mar")
    ranks = mz.plot_ranks(fit).axes[0]
    assert mz.plot_traces(fit).axes[0].get_title() == ranks.get_title() == f"{name}[1-Mar]"
    assert ranks.lines[0].get_ydata().max() == pytest.approx(0.5, abs=0.02), "the first chain has the lower half"


@pytest.mark.parametrize(
    ("plot", "arguments", "message"),
    [
        ("plot_pair", ["miR-2", "gene01"], "names like 'gene"),
        ("plot_shift", ["miR-99"], "no miRNA 'miR-99'"),
        ("plot_traces", ["tao"], "no trace of 'tao'"),
        ("plot_network", [5], "fdr must be"),
        ("plot_evaluation", [], "takes the table"),
    ],
)
def test_bad_arguments_get_a_message(plot, arguments, message):
    with pytest.raises(mz.InputError, match=message):
        getattr(mz, plot)(fits.found(), *arguments)
