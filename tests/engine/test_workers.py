"""Episodes in other processes give what they give in this one, whatever happens to a worker."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib.externals.loky import get_reusable_executor

from symgp import AutoOptions, SymbolicRegressor
from symgp.engine import workers
from symgp.engine.budget import Budget
from symgp.search import tuning


@pytest.fixture(autouse=True, scope="module")
def start_workers_at_once_on_short_episodes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "_WORK_BEFORE_WORKERS", 0)
        patch.setattr(tuning, "FIRST_EVALUATIONS", 200)
        yield


@pytest.fixture(autouse=True, scope="module")
def end_the_workers_that_joblib_keeps_from_other_tests():
    get_reusable_executor().shutdown()


rng = np.random.default_rng(0)
X = rng.uniform(1, 3, (120, 3))
Y = np.abs(X[:, 0] - X[:, 1]) * X[:, 2] + 0.05 * rng.normal(size=120)


def front(**parameters):
    options = AutoOptions(linear_algebra=False, stop_at_noise=False)
    model = SymbolicRegressor(max_evaluations=1100, random_state=0, options=options, **parameters)
    statistics = model.fit(X, Y).result_.statistics
    return model.front_, model.derivation_, statistics.evaluations, statistics.mean_size


@pytest.fixture(scope="module")
def serial():
    return front(n_jobs=1)


def test_a_dask_cluster_gives_the_same_front(serial):
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        on_cluster = front(n_jobs=-1)
        tasks_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks_run.values()) > 0
    assert on_cluster == serial


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_joblibs_other_backends_give_the_same_front(backend, serial):
    with joblib.parallel_config(backend=backend):
        assert front(n_jobs=2) == serial


def test_searches_in_two_threads_have_workers_of_their_own(serial):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda count: front(n_jobs=count), (2, 2))) == [serial] * 2


def test_a_daemon_process_searches_without_workers(serial):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(front, kwds={"n_jobs": 2}) == serial


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_file_in_the_working_folder_does_not_kill_workers(serial, tmp_path, monkeypatch):
    (tmp_path / "numbers.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert front(n_jobs=2) == serial


def test_a_killed_worker_is_reported_and_loses_nothing():
    main = os.getpid()

    def fatal_in_workers(y, prediction):
        if os.getpid() != main:
            os._exit(1)
        return (y - prediction) ** 2

    with pytest.warns(RuntimeWarning, match="a worker process died"):
        survived = front(n_jobs=2, loss=fatal_in_workers)
    assert survived == front(n_jobs=1, loss=fatal_in_workers)


def test_ctrl_c_keeps_the_best_so_far_and_leaves_no_worker():
    def interrupt_once_workers_run(progress):
        if multiprocessing.active_children() and progress.evaluations > 800:
            raise KeyboardInterrupt

    options = AutoOptions(stop_at_noise=False)
    model = SymbolicRegressor(max_evaluations=10**5, n_jobs=2, random_state=0, options=options)
    model.fit(X, Y, on_progress=interrupt_once_workers_run)
    assert model.result_.stop_reason == "it was interrupted"
    assert model.score(X, Y) > 0.9
    assert not multiprocessing.active_children()


def long_search():
    return Budget(work=10.0)


def test_only_the_expected_jobs_give_outputs_and_the_first_is_left_to_the_search():
    pool = workers.Workers(2, long_search(), None)
    with closing(pool):
        pool.expect(dict.fromkeys(range(4), lambda: os.getpid))
        pool.expect(dict.fromkeys([0, 1], lambda: os.getpid))
        assert pool.output(1) not in (None, os.getpid())
        assert pool.output(3) is None
    assert not multiprocessing.active_children()


def test_no_more_workers_start_than_there_are_jobs_and_the_kernel_is_ready_first(monkeypatch):
    children = []
    monkeypatch.setattr(
        workers, "load_kernels", lambda: children.append(multiprocessing.active_children())
    )
    with closing(workers.Workers(32, long_search(), None)) as pool:
        pool.expect(dict.fromkeys(range(2), lambda: os.getpid))
        assert pool.output(0) is None and pool.output(1)
        assert children == [[]] and len(multiprocessing.active_children()) == 2


def test_all_cores_are_as_many_as_the_containers_memory_allows(monkeypatch, tmp_path):
    monkeypatch.setattr("joblib.parallel.effective_n_jobs", lambda count: 64)
    monkeypatch.setattr(workers, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    for limit, count in (("2500000000", 2), ("1000", 1)):
        (tmp_path / "limit").write_text(limit)
        assert workers.Workers(-1, Budget(), None).count == count
    assert workers.Workers(64, Budget(), None).count == 64


def test_with_a_time_limit_one_process_plans_nothing_ahead():
    def interrupt(progress):
        if progress.evaluations > 800:
            raise KeyboardInterrupt

    options = AutoOptions(linear_algebra=False, stop_at_noise=False)
    for n_jobs in (1, 2):
        model = SymbolicRegressor(max_time=600, n_jobs=n_jobs, random_state=0, options=options)
        place = model.fit(X, Y, on_progress=interrupt).result_.state.place
        assert bool(place.planned) == (n_jobs == 2)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_workers_may_be_closed_just_after_a_job_was_sent():
    for _ in range(5):
        with closing(workers.Workers(2, long_search(), None)) as pool:
            pool.expect(dict.fromkeys(range(4), lambda: os.getpid))
        assert not multiprocessing.active_children()


def test_workers_do_not_get_a_terminals_ctrl_c():
    blocked = partial(signal.pthread_sigmask, signal.SIG_BLOCK, ())
    with closing(workers.Workers(2, long_search(), None)) as pool:
        pool.expect(dict.fromkeys(range(2), lambda: blocked))
        assert signal.SIGINT in pool.output(1) - blocked()


KILLED_SEARCH = """
import os, signal
from symgp.engine import budget, workers
pool = workers.Workers(2, budget.Budget(work=10.0), None)
pool.expect(dict.fromkeys(range(2), lambda: os.getpid))
pool.output(1)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_end_when_their_search_is_killed():
    # Workers share the output's pipe, so this returns only once all have ended.
    done = subprocess.run([sys.executable, "-c", KILLED_SEARCH], capture_output=True, timeout=300)
    assert done.returncode == -signal.SIGKILL


SEARCH_IN_A_FOLDER = """
import os
from symgp.engine import budget, workers
os.chdir("shadows")
pool = workers.Workers(2, budget.Budget(work=10.0), None)
pool.expect(dict.fromkeys(range(2), lambda: os.getpid))
assert pool.output(1)
pool.close()
"""


def test_no_helper_process_imports_a_file_in_the_working_folder(tmp_path):
    (tmp_path / "shadows").mkdir()
    (tmp_path / "shadows" / "signal.py").write_text("open('was imported', 'w')")
    (script := tmp_path / "search.py").write_text(SEARCH_IN_A_FOLDER)
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True, timeout=300)
    assert not (tmp_path / "shadows" / "was imported").exists()


def test_a_search_does_not_wait_for_a_worker_beyond_its_time():
    budget = long_search()
    with closing(workers.Workers(2, budget, None)) as pool:
        pool.expect(dict.fromkeys(range(2), lambda: partial(time.sleep, 60)))
        budget.deadline = time.time()
        pool.output(1)
        assert time.time() < budget.deadline + 30
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("step", ["__init__", "submit"])
def test_a_search_goes_on_alone_if_the_system_refuses_workers(step, serial, monkeypatch):
    def refuse(*arguments, **options):
        raise BlockingIOError("no more processes")

    monkeypatch.setattr(f"joblib.externals.loky.ProcessPoolExecutor.{step}", refuse)
    with pytest.warns(RuntimeWarning, match="no more processes"):
        assert front(n_jobs=2) == serial
