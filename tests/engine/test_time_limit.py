import colorsys
import importlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy
from joblib import Parallel, delayed

from symgp.engine import clean_process, time_limit
from symgp.engine.time_limit import BestSoFar, best_within


@pytest.fixture(params=["fork", "clean fork", "no fork"])
def child(request, monkeypatch):
    """Each kind of child: on Linux with one thread, on Linux with several, and elsewhere."""
    monkeypatch.setattr(time_limit, "is_safe_to_fork", lambda: request.param == "fork")
    monkeypatch.setattr(clean_process, "can_fork", lambda: request.param != "no fork")


@pytest.fixture
def no_fork(monkeypatch):
    monkeypatch.delattr(os, "fork")


@pytest.fixture
def held_lock():
    """A lock that another thread holds, and so would never be released in a forked child."""
    lock, is_held, is_done = threading.Lock(), threading.Event(), threading.Event()

    def hold():
        with lock:
            is_held.set()
            is_done.wait()

    (thread := threading.Thread(target=hold)).start()
    is_held.wait()
    yield lock
    is_done.set()
    thread.join()


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def stuck():
    yield os.getpid()
    yield 9**9**9


def cut_short(work):
    """With a limit that lets the work yield once, however busy the machine is."""
    outcomes = (best_within(0.25 * 2**k, work) for k in range(10))
    return next(outcome for outcome in outcomes if outcome.best is not None)


def test_ends_one_huge_operation_from_any_thread_and_keeps_the_best_so_far():
    with ThreadPoolExecutor(2) as pool:
        slow, quick = pool.submit(cut_short, stuck), pool.submit(best_within, 60, range, 3)
    assert quick.result() == BestSoFar(2, True)
    assert not slow.result().is_finished
    assert not is_running(slow.result().best)


def test_works_inside_workers_and_inside_itself():
    def nested():
        yield best_within(60, range, 4).best

    for backend in ("multiprocessing", "loky"):
        outcomes = Parallel(2, backend)(delayed(best_within)(60, range, n) for n in (0, 2))
        assert outcomes == [BestSoFar(None, True), BestSoFar(1, True)]
    assert best_within(60, nested).best == 3


def test_ctrl_c_leaves_no_process(child, tmp_path):
    parent = os.getpid()

    def interrupting():
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(0.2)
        os.kill(parent, signal.SIGINT)
        yield time.sleep(60)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        best_within(60, interrupting)
    signal.signal(signal.SIGINT, previous)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_errors_and_crashes_are_raised(child):
    with pytest.raises(ZeroDivisionError):
        best_within(60, lambda: [1 / 0])
    with pytest.raises(ChildProcessError, match="crashed"):
        best_within(60, os._exit, 1)


def test_an_overrun_is_killed_and_keeps_the_best_so_far(child):
    def chatty():
        print("noise")
        yield os.getpid()
        yield 9**9**9

    outcome = cut_short(chatty)
    assert not outcome.is_finished
    assert not is_running(outcome.best)


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf"), "3", None])
def test_refuses_a_senseless_limit(seconds):
    with pytest.raises((ValueError, TypeError), match="max_time"):
        best_within(seconds, range, 1)


def test_a_lock_that_another_thread_holds_is_free_in_the_child(held_lock, monkeypatch):
    monkeypatch.setattr(colorsys, "lock", held_lock, raising=False)

    def work():
        yield hasattr(colorsys, "lock") and colorsys.lock.locked()

    assert best_within(60, work) == BestSoFar(False, True)


POOLS = """
import os, threading
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from symgp.engine.time_limit import best_within

def uses_openmp():
    with threadpool_limits(2):
        yield len(KMeans(2, n_init=1).fit(np.arange(2000.0)[:, None]).cluster_centers_)

threadpool_limits(2, "blas")
unpicklable = threading.Lock()
print(best_within(60, lambda: [unpicklable.locked()]).best)
print(*uses_openmp(), threading.active_count(), best_within(30, uses_openmp).best)
os.fork = None  # The threads are now known to outlast a fork, so none is tried.
print(best_within(30, range, 4).best)
"""


def test_openblas_threads_allow_a_fork_and_openmp_threads_do_not_hang_the_child():
    environment = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    output = subprocess.check_output([sys.executable, "-c", POOLS], env=environment, text=True)
    assert output.split() == ["False", "2", "1", "2", "3"]


def test_the_clean_process_is_kept_and_follows_this_ones_surroundings(
    held_lock, tmp_path, monkeypatch
):
    def surroundings():
        yield os.getppid(), os.getcwd(), os.environ.get("SYMGP_TEST")

    first = best_within(60, surroundings).best
    assert not cut_short(lambda: itertools.count()).is_finished
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYMGP_TEST", "set")
    assert best_within(60, surroundings).best == (first[0], str(tmp_path), "set")
    os.kill(first[0], signal.SIGKILL)
    assert best_within(60, surroundings).best[0] != first[0]


def test_the_child_sees_what_the_program_changed_in_its_own_module(child, tmp_path, monkeypatch):
    (tmp_path / "own_model.py").write_text("RATE = 1\ndef work():\n    yield RATE\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("own_model")
    module.RATE = 2
    try:
        assert best_within(60, module.work).best == 2
    finally:
        del sys.modules["own_model"]


def test_mpmaths_own_names_follow_the_precision_in_the_child(child):
    from mpmath import exp, log, mp, mpf, pi, quad, zeta

    x = sympy.Symbol("x")
    sine = sympy.lambdify(x, sympy.sin(x) / 3, "mpmath")

    def work():
        with mpmath.workdps(40):
            values = [exp(1), log(2), +pi, quad(sine, [0, 1]), zeta(3), mp.sqrt(2), mpf(1) / 3]
            yield list(map(str, values))

    assert [best_within(60, work).best] == list(work())


def test_work_that_cannot_be_sent_is_refused(held_lock):
    with pytest.raises(ValueError, match=r"cannot be sent .*lock"):
        best_within(60, lambda: [held_lock.locked()])


def test_a_file_in_the_working_folder_does_not_hide_pythons_own(no_fork, tmp_path, monkeypatch):
    (tmp_path / "numbers.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", str(tmp_path), *sys.path])
    clean_process.close_idle_processes()
    assert best_within(60, range, 3).best == 2
