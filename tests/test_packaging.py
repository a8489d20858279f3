"""The declared dependencies, and the Makefile's search for Python. `.ci/wheel` checks the built package."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

import mirzoo as mz
from tests.paths import ROOT

USED_THROUGH_OTHERS = {"graphviz", "h5netcdf", "xlrd"}


def imported(node):
    """The top-level modules that a file can import when it runs."""
    match node:
        case ast.Import(names):
            return {alias.name.partition(".")[0] for alias in names}
        case ast.ImportFrom(module):
            return {module.partition(".")[0]}
        case ast.If(ast.Name("TYPE_CHECKING")):
            return set()
    return set().union(*map(imported, ast.iter_child_nodes(node)))


def test_the_dependencies_are_exactly_what_the_code_imports():
    """So an extra is imported only through `import_extra`."""
    modules = set().union(*(imported(ast.parse(path.read_bytes())) for path in (ROOT / "mirzoo").rglob("*.py")))
    owners = packages_distributions()
    used = {owners[module][0].lower().replace("_", "-") for module in modules - sys.stdlib_module_names - {"mirzoo"}}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert used | USED_THROUGH_OTHERS == {re.match(r"[\w-]+", requirement)[0] for requirement in declared}


def test_a_missing_extra_is_named_with_a_command_that_installs_it(tmp_path, monkeypatch):
    from mirzoo.parallel import connect

    for module in ("anndata", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / "cells.h5ad").write_bytes(b"\x89HDF")
    with pytest.raises(mz.InputError, match=r"cells\.h5ad needs .* pip install anndata$"):
        mz.read_expression(tmp_path / "cells.h5ad")
    with (
        pytest.raises(mz.InputError, match=r'--scheduler needs .* pip install "dask\[distributed\]"$'),
        connect("here"),
    ):
        pass


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def python(path, version):
    """This Python, giving another version. In place of making an environment, it says who would."""
    pretend = f'exec "{sys.executable}" -S -c "import sys; sys.version_info = {version}; $2"'
    program(path, f'if [ "$1" = -c ]; then {pretend}; fi; echo "$0 $*"')


@pytest.fixture
def make(tmp_path):
    """Run make on a machine whose only program is Python 3.11."""
    if not (found := shutil.which("make")):
        pytest.skip("there is no make on PATH")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    python(tmp_path / "bin" / "python3", (3, 11))
    python(tmp_path / ".pyenv" / "versions" / "3.11.7" / "bin" / "python", (3, 11))
    machine = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}
    return lambda *words: subprocess.run([found, *words], cwd=tmp_path, env=machine, capture_output=True, text=True)


@pytest.mark.parametrize("target", ["demo", "test"])
def test_make_says_so_where_no_python_is_new_enough(make, tmp_path, target):
    result = make(target)
    assert result.returncode and "needs Python 3.12 or newer" in result.stderr and "PYTHON=" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("place", ["bin/python3.13", ".pyenv/versions/3.12.1/bin/python", "uv's/own python"])
def test_make_finds_a_new_python_on_the_path_in_pyenv_or_in_uv(make, tmp_path, place):
    python(tmp_path / place, (3, 12))
    if place.startswith("uv"):
        program(tmp_path / "bin" / "uv", f'echo "{tmp_path / place}"')
    assert make(".venv/bin/python").stdout == f"{tmp_path / place} -m venv .venv\n"


def test_make_keeps_an_environment_that_has_no_pip(make, tmp_path):
    program(tmp_path / ".venv" / "bin" / "python", 'echo "$@"')
    assert make(".venv/bin/pip").stdout == "-m ensurepip --default-pip\n"
