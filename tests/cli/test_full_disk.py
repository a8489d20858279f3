"""Every way of saving, in a process whose writes really fail: they pass the limit on a file's size."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.paths import SAVED

pytest.importorskip("resource")

# The fits are the saved one, so that nothing needs to be sampled.
RUNNER = """
import gc, json, resource, sys
import mirzoo as mz
from typer.testing import CliRunner
from mirzoo.cli import app

fit = mz.load("out/fit.nc")
mz.analyze = lambda *_, **__: fit
mz.report(fit, "../warm.html")  # libraries write their caches while they still can

def attempt(limit, job):
    gc.collect()  # what the last job left open would fail now
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    if job.startswith("mz."):
        try:
            eval(job)
        except OSError as error:
            return error.strerror
    else:
        result = CliRunner().invoke(app, job.split(), catch_exceptions=False)
        return result.stderr if result.exit_code == 2 else None

print(json.dumps([attempt(limit, job) for limit, job in json.loads(sys.argv[1])]))
"""
JOBS = [
    *((limit, "mz.save(fit, 'out/fit.nc', overwrite=True)") for limit in (0, 100, 20_000)),
    (100, "mz.save(fit, 'new/folder/fit.nc')"),
    (20_000, "mz.report(fit, 'out/report.html', overwrite=True)"),
    *((20, f"export out out/calls.{kind} --top 50 --overwrite") for kind in ("gmt", "graphml", "xlsx")),
    (0, "demo --out out --overwrite"),
    (20_000, "demo --out out --overwrite"),
]


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_a_failed_write_is_explained_and_changes_nothing(tmp_path):
    (out := tmp_path / "work" / "out").mkdir(parents=True)
    shutil.copy(SAVED / "format_1.nc", out / "fit.nc")
    for name in ("report.html", "edges.csv", "calls.gmt", "calls.graphml", "calls.xlsx"):
        (out / name).write_text("earlier")
    before = files_in(out.parent)

    runner = [sys.executable, "-B", "-c", RUNNER, json.dumps(JOBS)]
    done = subprocess.run(runner, cwd=out.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    for job, message in zip(JOBS, json.loads(done.stdout), strict=True):
        assert "Cannot write" in str(message) and "File too large" in message and "Errno" not in message, job
    assert files_in(out.parent) == before
