from importlib import import_module

import pytest

# The manual tells users to paste a model with the imports of its file.
IMPORTED = {
    "data.activities.observed": "family_model",
    "data.curves": "time_curves",
    "data.experiment": "FEATURES",
    "data.gene_labels": "Labels",
    "data.network": "find_network",
    "data.nuisance": "nuisance_basis",
    "data.stage_filter": "LEVEL normalized_and_filtered",
    "data.stages": "Order Ordering make_stages order_samples",
    "data.study": "Study",
    "data.times": "sample_times",
    "errors": "InputError",
    "models.curve_terms": "lower_triangle scaled_curves",
    "models.presets": "is_paper",
    "models.priors": "Prior Priors",
    "models.sample_scales": "clipped_at_zero sample_scales",
    "models.stage_terms": "StageWalk Steps add_stages score_terms spot_summaries standardized steps_of",
    "models.terms": "count_per_gene expression later_expression nuisance_directions project_out regulation"
    " regulation_by_fold",
    "provenance": "described record_notes",
}


@pytest.mark.parametrize("module", IMPORTED)
def test_what_pasted_models_import_stays_in_its_place(module):
    assert set(IMPORTED[module].split()) <= set(vars(import_module(f"mirzoo.{module}")))
