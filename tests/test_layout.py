"""What keeps the package easy to read and quick to import. import-linter checks the order of its folders."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp

import mirzoo as mz


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and for annotations count too."""
    graph = grimp.build_graph("mirzoo", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_the_package_and_its_command_load_without_numerical_libraries():
    script = "import sys, mirzoo.cli, mirzoo.papers; print({'numpy', 'pandas', 'pymc'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_no_folder_hides_a_public_function():
    folders = {name for name in mz.__all__ if isinstance(getattr(mz, name), type(mz))}
    assert folders == {"data", "diagnostics", "inference", "methods", "models", "papers"}
