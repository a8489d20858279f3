import threading
from functools import partial

import pytest
import xarray as xr

import mirzoo as mz
from mirzoo.inference import turns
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
    ("cores", "busy", "steps_left", "favoured"),
    [(2, 2.2, 1000, True), (2, 3.9, 1000, False), (2, 2.2, 100, False), (1, 0.5, 10**6, False)],
)
def test_processes_are_for_long_work_that_leaves_cores_idle(monkeypatch, cores, busy, steps_left, favoured):
    judge = pace.Pace(cores)
    with monkeypatch.context() as clocks:
        clocks.setattr(pace, "perf_counter", iter([0, 2]).__next__)
        clocks.setattr(pace, "process_time", iter([0, busy]).__next__)
        with judge.timing(100):
            pass
    assert judge.favours_processes(steps_left) == favoured
