"""The paper's figures that a saved fit can give."""

import xarray as xr

from mirzoo.diagnostics.papers.genmir.expression import plot_rank_profiles, plot_shift
from mirzoo.diagnostics.papers.genmir.permutation import permutation_test, plot_permutation_test
from mirzoo.diagnostics.plots.panel import Panel
from mirzoo.diagnostics.tables.contents import group_of
from mirzoo.diagnostics.tables.edges import edges
from mirzoo.diagnostics.tables.mirnas import mirna_table

_MOST_SHUFFLES, _FEWEST_SHUFFLES = 100, 3
_BUDGET = 50_000_000  # shuffles × pairs × samples: about a second


def panels(fit: xr.DataTree) -> list[Panel]:
    """Figs. 4, 2 and 5, for a fit that has the variables of GenMiR++."""
    if not {"active", "effect", "scaling", "background"} <= {*group_of(fit, "complete"), *group_of(fit)}:
        return []
    found, pairs = [], edges(fit)
    shuffles = min(_BUDGET // (fit["edges"].sizes["edge"] * fit["constant_data"].sizes["sample"]), _MOST_SHUFFLES)
    if "regressors" in fit.children and shuffles >= _FEWEST_SHUFFLES:
        caption = (
            f"The genes' names were permuted {shuffles} times, and real and permuted genes scored alike with the fit's "
            "shared parameters. The further the blue curves lie from the other lines, the more the predicted pairs "
            "stand out from arbitrary ones. This is one test alone: calls go by the table's q-values."
        )
        found.append(
            Panel("Real against permuted genes", caption, plot_permutation_test(permutation_test(fit, shuffles)))
        )
    caption = (
        "The best-ranked miRNAs, each in the sample where it is highest. A blue curve to the left means that its "
        "candidates are lower there than other miRNAs' candidates. The p-values take genes as independent, and the "
        "miRNAs were chosen for their effect, so they are too small."
    )
    found.append(
        Panel(
            "Candidates where their miRNA is highest",
            caption,
            plot_shift(fit, list(mirna_table(fit, pairs)["mirna"][:2])),
        )
    )
    caption = (
        "The best-ranked pairs. The gene's rank is highest where it is most expressed, and the miRNA's where it is "
        "least, so repression makes the two alike."
    )
    return [*found, Panel("Rank profiles", caption, plot_rank_profiles(fit, pairs.head(2)))]
