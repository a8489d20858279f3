import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mirzoo as mz
from mirzoo.parallel import parallel_map, single_threaded_blas
from mirzoo.parallel.remote import PickledFunction
from tests.executors import Packing


def test_results_keep_the_order_of_the_items():
    for executor in (None, Packing(), ThreadPoolExecutor(2)):
        done = []
        assert parallel_map(lambda x: -x, range(9), 3, executor, partial(done.append, 1)) == [-x for x in range(9)]
        assert len(done) == 9


def test_a_worker_loads_the_shared_data_once():
    data = np.arange(3.0)
    shared = PickledFunction.of(partial(np.add, data))
    assert shared.load() is shared.load() and shared.load().args[0] is not data
    assert shared.load()(1).tolist() == [1, 2, 3]


def test_a_worker_with_other_versions_is_refused():
    with pytest.raises(mz.InputError, match="same environment"):
        PickledFunction.of(abs)._replace(versions='{"mirzoo": "0.0.1"}').load()


def test_what_cannot_be_sent_or_used_is_named():
    lock = threading.Lock()
    with pytest.raises(mz.InputError, match=r"cannot be sent.*lock"):
        parallel_map(lambda item: lock, [1], executor=Packing())
    with pytest.raises(mz.InputError, match=r"Client\(address\)"):
        parallel_map(abs, [1], executor="tcp://host:8786")


def test_a_process_pool_that_loses_a_worker_loses_no_work(caplog):
    parent = os.getpid()

    def square(item):
        if item == 3 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item**2, os.getpid() == parent

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        results = parallel_map(square, range(6), executor=executor)
    assert results == [(item**2, item >= 3) for item in range(6)]
    assert "worker died" in caplog.text


def test_blas_stays_on_one_thread_until_the_last_user_leaves():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = single_threaded_blas(), single_threaded_blas()
    with threadpool_limits(2, "blas"):
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
