"""Real kills and real failed writes, each in a process of its own."""

import itertools
import os
import signal
import subprocess
import sys

import pytest

from mirzoo.io.whole_files import clear_abandoned, whole_file, whole_files

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and links")

OWN = {"notes.txt": "mine"}
OLD = {"edges.csv": "old", "fit.nc": "old", "network.csv": "old"} | OWN
NEW = {"edges.csv": "new", "fit.nc": "new", "genes.csv": "new"} | OWN

# Python announces each operation on a file just before it happens. `trouble` strikes at the one with that number.
WRITER = """
import errno, itertools, os, sys
from pathlib import Path
from mirzoo.io.whole_files import whole_file, whole_files

def write(folder, job, trouble, at):
    steps = itertools.count()
    def strike(event, _):
        if job == "set without links" and event in ("os.link", "os.symlink"):
            raise OSError(errno.EPERM, "no links on this disk")
        if event.startswith(("open", "os.")) and event != "os.kill" and next(steps) == at:
            (folder.parent / f"{at}.struck").touch()
            if trouble == "error":
                raise OSError(errno.ENOSPC, "full")
            os.kill(os.getpid(), 9)
    sys.addaudithook(strike)
    if job == "file":
        with whole_file(folder / "fit.nc", True, "") as draft:
            draft.write_text("new")
    else:
        with whole_files(folder, lambda: ["network.csv"]) as stage:
            for name in ("edges.csv", "fit.nc", "genes.csv"):
                (stage / name).write_text("new")

root, job, trouble = Path(sys.argv[1]), *sys.argv[2:]
for at in itertools.count():
    (folder := root / str(at)).mkdir()
    for old in (root / "old").iterdir():
        (folder / old.name).write_text(old.read_text())
    if not os.fork():
        try:
            write(folder, job, trouble, at)
        finally:
            os._exit(0)
    os.wait()
    if not (root / f"{at}.struck").exists():
        break
"""


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def shown(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def is_tidy(folder):
    return all(path.is_file() and not path.is_symlink() for path in folder.iterdir())


def struck_at_each_step(root, job, trouble):
    """The folders that were left. The last one's writer was not disturbed."""
    fill(root / "old", OLD)
    subprocess.run([sys.executable, "-c", WRITER, root, job, trouble], check=True)
    return list(itertools.takewhile(os.path.exists, (root / str(step) for step in itertools.count())))


@pytest.mark.parametrize("trouble", ["kill", "error"])
@pytest.mark.parametrize(("job", "new"), [("set", NEW), ("file", OLD | {"fit.nc": "new"})], ids=["set", "file"])
def test_at_every_step_the_folder_shows_all_the_old_files_or_all_the_new(tmp_path, job, new, trouble):
    folders = struck_at_each_step(tmp_path, job, trouble)
    states = list(map(shown, folders))
    assert all(state in (OLD, new) for state in states)
    assert states.count(OLD) > 3 and states.count(new) > 3 and is_tidy(folders[-1])

    for folder, state in zip(folders, states, strict=True):
        with whole_file(folder / "next.txt", False, "") as draft:
            draft.write_text("next")
        assert shown(folder) == state | {"next.txt": "next"} and is_tidy(folder)


@pytest.mark.parametrize("trouble", ["kill", "error"])
def test_without_links_the_sets_are_never_mixed_and_the_next_write_completes_one(tmp_path, trouble):
    folders = struck_at_each_step(tmp_path, "set without links", trouble)
    assert shown(folders[-1]) == NEW
    for folder in folders:
        assert not {"old", "new"} <= set(shown(folder).values())
        clear_abandoned(folder)
        assert shown(folder) in (OLD, NEW) and is_tidy(folder)


def test_a_stage_in_use_here_or_on_another_machine_is_left_alone(tmp_path):
    elsewhere = tmp_path / ".mirzoo-00000000-99999999-00000000"
    fill(elsewhere, {"fit.nc": "draft"})
    with whole_files(tmp_path, list) as stage:
        (stage / "edges.csv").write_text("new")
        clear_abandoned(tmp_path)
    assert shown(tmp_path) == {"edges.csv": "new"} and shown(elsewhere) == {"fit.nc": "draft"}


def test_a_command_that_is_terminated_while_it_writes_takes_its_drafts_with_it(tmp_path):
    code = """
import pathlib, signal, sys
from mirzoo.cli.results import ResultFolder
with ResultFolder(pathlib.Path(sys.argv[1]), ["edges.csv"], True).staged() as stage:
    (stage / "edges.csv").write_text("new")
    signal.raise_signal(signal.SIGTERM)
"""
    fill(tmp_path, OLD)
    assert subprocess.run([sys.executable, "-c", code, tmp_path], check=False).returncode == 128 + signal.SIGTERM
    assert shown(tmp_path) == OLD and is_tidy(tmp_path)
