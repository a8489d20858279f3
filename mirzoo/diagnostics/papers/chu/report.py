"""The report's panels for a fitted network."""

from __future__ import annotations

import xarray as xr

from mirzoo.data.network.graph import LEVELS, MIRNA, PROTEIN
from mirzoo.diagnostics.papers.chu.figures import plot_levels, plot_network
from mirzoo.diagnostics.papers.chu.tables import LIKELY, has_network, level_overlap, likely_edges, support_of
from mirzoo.diagnostics.plots.panel import Panel

_MOST_ROWS, _MOST_DRAWN = 20, 2


def panels(fit: xr.DataTree) -> list[Panel]:
    """The report's figures for a fit that holds a miRNA-mRNA-protein network."""
    if not has_network(fit):
        return []
    likely, found = likely_edges(fit), []
    sure = f"a {support_of(likely)} of {LIKELY:g} or more"
    from_mirnas = likely[likely["regulator_kind"] == MIRNA]
    if len(set(fit["edges"]["target_kind"].to_numpy())) == len(LEVELS):
        overlap, falling = level_overlap(fit), int((from_mirnas["effect"] < 0).sum())
        caption = (
            "Each point is a miRNA and a gene. To the right, the miRNA goes with less mRNA. At the top, it goes with "
            "less protein than that mRNA would give, which fits an effect on translation. "
            f"Of the edges with {sure}, {falling:,} lower their target and {len(from_mirnas) - falling:,} raise it; "
            "many that raise it suggest that something unmeasured moves both ends. "
            f"{overlap['mRNA']:,.0f} miRNAs have such an edge into an mRNA, {overlap['protein']:,.0f} into a protein "
            f"and {overlap['both']:,.0f} both (Fisher's exact test of the overlap: p = {overlap['p_value']:.2g})."
        )
        found.append(Panel("On the mRNA or on translation?", caption, plot_levels(fit)))
    best = from_mirnas[from_mirnas["effect"] < 0].groupby("target")[support_of(likely)].sum()
    for gene in best.nlargest(_MOST_DRAWN).index:
        caption = (
            f"Regulators with {sure}; thicker lines are surer. The gene is among those with the most repressing "
            "miRNAs. An edge is an association given the others, which expression data cannot show to be direct."
        )
        found.append(Panel(f"The network of {gene}", caption, plot_network(fit, gene)))
    if len(links := likely[likely["regulator_kind"] == PROTEIN]):
        caption = (
            f"The surest of the {len(links):,} edges from proteins with {sure}. They are there so that a protein's "
            "effects are not credited to a miRNA. The controls do not test them, and their direction is often in doubt."
        )
        found.append(Panel("Proteins as regulators", caption, links.drop(columns="regulator_kind").head(_MOST_ROWS)))
    return found
