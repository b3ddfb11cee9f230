import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, delayed

from symgp.engine.time_limit import BestSoFar, best_within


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


def test_ctrl_c_leaves_no_process(tmp_path):
    def interrupting():
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(0.2)
        os.kill(os.getppid(), signal.SIGINT)
        yield time.sleep(60)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        best_within(60, interrupting)
    signal.signal(signal.SIGINT, previous)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_errors_and_crashes_are_raised():
    with pytest.raises(ZeroDivisionError):
        best_within(60, lambda: [1 / 0])
    with pytest.raises(ChildProcessError, match="crashed"):
        best_within(60, os._exit, 1)


def test_works_without_fork(monkeypatch):
    def chatty():
        print("noise")
        yield os.getpid()
        yield 9**9**9

    monkeypatch.delattr(os, "fork")
    outcome = cut_short(chatty)
    assert not outcome.is_finished
    assert not is_running(outcome.best)


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf"), "3", None])
def test_refuses_a_senseless_limit(seconds):
    with pytest.raises((ValueError, TypeError), match="max_time"):
        best_within(seconds, range, 1)
