import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest
import xarray as xr

import mirzoo as mz
from mirzoo.inference import run as turns
from mirzoo.parallel import pace
from tests.problems import tiny_study


@pytest.fixture
def run(monkeypatch):
    """A fit on two cores, in which processes always seem worth starting."""
    monkeypatch.setattr(turns, "available_cores", lambda: 2)
    monkeypatch.setattr(pace, "_SECONDS_TO_JUDGE", 1e-9)
    monkeypatch.setattr(pace, "_SECONDS_TO_START", -1e9)
    return partial(mz.fit, seed=1, tune=50, draws=120, chains=2, progress=False)


def test_chains_that_move_to_processes_give_the_same_fit(run, monkeypatch):
    model, elsewhere, steps = mz.models.stingo(tiny_study()), turns.Turns._turn_elsewhere, []
    monkeypatch.setattr(turns.Turns, "_turn_elsewhere", lambda *given: steps.append(elsewhere(*given)) or steps[-1])
    xr.testing.assert_identical(run(model, cores=2), run(model, cores=1))
    assert sum(steps) == 170 - 3


def test_a_model_that_cannot_be_sent_stays_on_threads(run, caplog):
    model = mz.models.stingo(tiny_study())
    model.lock = threading.Lock()
    with caplog.at_level("INFO", "mirzoo"):
        xr.testing.assert_identical(run(model, cores=2), run(model, cores=1))
    assert "stay on threads" in caplog.text


@pytest.mark.parametrize(
    ("cores", "busy", "free", "steps_left", "favoured"),
    [
        (2, 2.2, 1.8, 1000, True),
        (2, 3.9, 9.0, 1000, False),
        (2, 2.2, 0.1, 1000, False),
        (2, 2.2, 1.8, 100, False),
        (1, 0.5, 9.0, 10**6, False),
    ],
)
def test_processes_are_for_long_work_that_leaves_cores_idle(monkeypatch, cores, busy, free, steps_left, favoured):
    judge = pace.Pace(cores)
    monkeypatch.setattr(pace, "_clocks", iter([(0, 0, 0), (2, busy, free)]).__next__)
    with judge.timing(100):
        pass
    assert judge.favours_processes(steps_left) == favoured


def test_workers_end_when_their_parent_is_killed():
    script = "import os; from mirzoo.parallel.pace import process_pool\nwith process_pool(1) as pool:\n"
    script += "    print(pool.submit(os.getpid).result(), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1, stderr=subprocess.DEVNULL) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.stdout.read()  # returns when every process that shares this pipe has ended
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
