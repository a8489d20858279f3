import os
import signal
import socket
from functools import partial

import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import mirzoo as mz
from mirzoo.cli import app
from mirzoo.inference.chain import Chain
from mirzoo.parallel import cluster, connect
from tests.networks import tiny_study

pytestmark = pytest.mark.slow

STUDY = mz.simulate_study("clean", samples=40, genes=120, mirnas=4).study


def test_two_worker_processes_give_the_local_results_although_one_is_killed(tmp_path):
    """One test, since starting the workers is most of its time."""
    killed = tmp_path / "killed"

    def kill_one_worker_in_a_chains_second_turn():
        advance = Chain.advance

        def fatal(chain, steps, report):
            if chain.n_draws:
                try:
                    killed.touch(exist_ok=False)
                except FileExistsError:
                    return advance(chain, steps, report)
                advance(chain, 5, report)
                os.kill(os.getpid(), signal.SIGKILL)
            return advance(chain, steps, report)

        Chain.advance = fatal

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, local_directory=tmp_path) as workers, Client(workers) as client:

        def same(run, check=xr.testing.assert_identical):
            before = workers.scheduler.n_tasks
            check(run(executor=client), run())
            assert workers.scheduler.n_tasks > before

        client.run(kill_one_worker_in_a_chains_second_turn)
        same(partial(mz.analyze, STUDY, tune=60, draws=60, chains=2, shuffles=3, progress=False))
        assert killed.exists()

        short = {"tune": 10, "draws": 10, "chains": 1, "progress": False}
        same(partial(mz.sensitivity, mz.models.robust, STUDY, {"kappa": [mz.Prior("Normal", mu=0, sigma=2)]}, **short))
        same(partial(mz.replicate, mz.models.robust, STUDY, splits=2), pd.testing.assert_frame_equal)
        same(partial(mz.methods.mbs, tiny_study(), resamples=3))

        for name in ("mrna", "mirna", "predictions"):
            getattr(STUDY, name).to_csv(tmp_path / f"{name}.csv", index=name != "predictions")
        files = {name: tmp_path / f"{name}.csv" for name in ("mrna", "mirna", "predictions")}
        arguments = [f"--{name}={path}" for name, path in files.items()] + ["--engine=mode", "--shuffles=2"]
        before = workers.scheduler.n_tasks
        result = CliRunner().invoke(
            app, ["fit", *arguments, f"--scheduler={workers.scheduler_address}", f"--out={tmp_path / 'out'}"]
        )
        assert result.exit_code == 0 and workers.scheduler.n_tasks > before, result.output
        local = mz.analyze(mz.read_study(**files), engine="mode", shuffles=2, progress=False)
        pd.testing.assert_frame_equal(mz.edges(mz.load(tmp_path / "out" / "fit.nc")), mz.edges(local))


def test_an_address_without_a_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "nonsense://"):
            with pytest.raises(mz.InputError, match="No dask scheduler answers"), connect(address):
                pass
