"""The manual tells users to paste a model's source into a notebook, with the imports of its file."""

import ast
import inspect
from importlib import import_module

import pytest

import mirzoo as mz
from mirzoo.simulate.godsey import ORDER

# What the five papers' model files imported in 0.3.0. Users' notebooks hold copies of those files.
IMPORTED = {
    "data.curves": "time_curves",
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
    "models.terms": "count_per_gene expression later_expression nuisance_directions project_out regulation",
    "provenance": "described record_notes",
}


@pytest.mark.parametrize("module", IMPORTED)
def test_what_pasted_models_import_stays_in_its_place(module):
    assert set(IMPORTED[module].split()) <= set(vars(import_module(f"mirzoo.{module}")))


@pytest.mark.parametrize(
    ("name", "simulate", "options"),
    [
        ("robust", lambda: mz.simulate_study(genes=200, mirnas=6), {}),
        ("stingo", lambda: mz.simulate_stingo(10, 3), {"time": "time"}),
        ("genmir", lambda: mz.simulate_genmir(10, 3), {}),
        ("godsey", lambda: mz.simulate_godsey(10, 3), {"order": ORDER}),
        ("chu", lambda: mz.simulate_chu(4, 3), {}),
        ("parker", lambda: mz.simulate_parker(30, 30, 10), {"labels": mz.simulate_parker(30, 30, 10).truth["label"]}),
    ],
)
def test_a_model_needs_nothing_of_its_file_but_the_imports(name, simulate, options):
    built_in, study, notebook = getattr(mz.models, name), simulate().study, {}
    file = ast.parse(inspect.getsource(inspect.getmodule(built_in)))
    imports = [ast.unparse(node) for node in file.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec("\n".join([*imports, inspect.getsource(built_in)]), notebook)
    assert list(notebook[name](study, **options).named_vars) == list(built_in(study, **options).named_vars)
