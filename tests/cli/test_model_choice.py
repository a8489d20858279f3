import inspect
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import mirzoo as mz
from mirzoo import catalogue
from mirzoo.cli.model_choice import CurveModel, PairModel
from mirzoo.cli.running import EngineName
from mirzoo.errors import InputError
from mirzoo.inference.engines import NAMES

NEW_MODEL = '''
from typing import Literal

from mirzoo.provenance import described


@described
def seventh(
    study, priors=None, *, slab_sd: float = 0.5, tails: Literal["light", "heavy"] = "light", table=None,
    genes: int = 1, paired_by: str = "", out: str = "", vary: bool = False, model: str = "",
):
    """A new model.

    Parameters
    ----------
    slab_sd
        The sd of a real
        slope. More words.
    """
'''


def test_a_new_model_is_one_new_file(tmp_path):
    shutil.copytree(Path(mz.__file__).parent, tmp_path / "mirzoo", ignore=shutil.ignore_patterns("*.nb?"))
    (tmp_path / "mirzoo" / "models" / "seventh.py").write_text(NEW_MODEL)
    command = [sys.executable, "-c", "from mirzoo.cli import app; app()", "fit", "--help"]
    shown = subprocess.run(command, cwd=tmp_path, env={"COLUMNS": "200"}, capture_output=True, text=True).stdout
    assert "seventh, stingo" in shown and "--slab-sd" in shown and "For seventh. The sd of a real slope. " in shown
    assert "Choose from: light, heavy." in shown and "More words" not in shown and "--table" not in shown


def test_two_models_of_one_name_are_refused_with_both_files(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    for name in ("copy.py", "seventh.py"):
        (tmp_path / "models" / name).write_text(NEW_MODEL)
    monkeypatch.setattr(catalogue, "__file__", str(tmp_path / "catalogue.py"))
    with pytest.raises(InputError, match=r"models/copy\.py and mirzoo/models/seventh\.py"):
        catalogue._entries.__wrapped__()


@pytest.mark.parametrize("group", [PairModel, CurveModel], ids=["pairs", "curves"])
def test_the_source_is_read_as_python_reads_it_and_shared_options_have_one_type(group):
    kinds = {}
    for name, entry in group.choices.items():
        function = getattr(mz.models, name, None) or getattr(mz.methods, name)
        named = [each.name for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_KEYWORD]
        assert entry.function() is function and list(entry.parameters) == named[1:]
        for option in entry.parameters.keys() & inspect.signature(group).parameters.keys():
            assert kinds.setdefault(option, entry.parameters[option].kind) == entry.parameters[option].kind


def test_options_reach_the_function_and_lists_are_read(tmp_path):
    (tmp_path / "names.txt").write_text("TP53\nMYC\n")
    chosen = PairModel("mbs", targets=tmp_path / "names.txt", protein_regulators=Path("none"), resamples=3, time=None)
    build = chosen.function(covariates=None)
    assert build.func is mz.methods.mbs and chosen.files()[0] == tmp_path / "names.txt"
    assert build.keywords == {"targets": ["TP53", "MYC"], "protein_regulators": [], "resamples": 3}


def test_an_option_of_other_models_is_refused_with_their_names():
    with pytest.raises(InputError, match=r"--time does not apply to the model robust.* godsey or stingo"):
        PairModel("robust", time="day")


def test_the_command_knows_every_engine():
    assert set(get_args(EngineName)) == set(NAMES)
