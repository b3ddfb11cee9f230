"""Episodes in other processes give what they give in this one, whatever happens to a worker."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from symgp import AutoOptions, SymbolicRegressor
from symgp.engine import workers


@pytest.fixture(autouse=True)
def start_workers_at_once(monkeypatch):
    monkeypatch.setattr(workers, "_WORK_BEFORE_WORKERS", 0)


rng = np.random.default_rng(0)
X = rng.uniform(1, 3, (120, 3))
Y = np.abs(X[:, 0] - X[:, 1]) * X[:, 2] + 0.05 * rng.normal(size=120)


def front(**parameters):
    options = AutoOptions(linear_algebra=False, stop_at_noise=False)
    model = SymbolicRegressor(max_evaluations=3000, random_state=0, options=options, **parameters)
    return model.fit(X, Y).front_


@pytest.fixture(scope="module")
def serial():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "_WORK_BEFORE_WORKERS", 0)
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


def test_searches_in_two_threads_share_the_workers(serial):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda count: front(n_jobs=count), (2, 3))) == [serial] * 2


def test_a_daemon_process_searches_without_workers(serial):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(front, kwds={"n_jobs": 2}) == serial


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_file_in_the_working_folder_does_not_kill_workers(serial, tmp_path, monkeypatch):
    (tmp_path / "numbers.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    workers.dismiss_workers(2)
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
        if multiprocessing.active_children() and progress.evaluations > 2000:
            raise KeyboardInterrupt

    options = AutoOptions(stop_at_noise=False)
    model = SymbolicRegressor(max_evaluations=10**5, n_jobs=2, random_state=0, options=options)
    model.fit(X, Y, on_progress=interrupt_once_workers_run)
    assert model.result_.stop_reason == "it was interrupted"
    assert model.score(X, Y) > 0.9
    assert not multiprocessing.active_children()
