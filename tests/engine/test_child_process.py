import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from symgp.engine.child_process import CallEnding, ForkedProcess, InterpreterProcess
from symgp.engine.time_limit import BestSoFar

# Without site-packages or PYTHONPATH, this Python has only the standard library.
BARE_PYTHON = (sys.executable, "-I", "-S")
PEER = """
import importlib.util, os, subprocess, sys, time

class OwnError(Exception):
    pass

def has(module):
    return importlib.util.find_spec(module) is not None

def fail():
    raise OwnError("no luck")

def start_helper(fifo):
    with open(fifo, "w") as held:
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdout=held)

def announce_and_wait(fifo):
    open(fifo, "w").close()
    time.sleep(600)
"""


@pytest.fixture
def peer(tmp_path):
    (tmp_path / "peer.py").write_text(PEER)
    return tmp_path / "peer.py"


@pytest.fixture
def bare():
    with closing(InterpreterProcess(BARE_PYTHON)) as process:
        yield process


def test_an_interpreter_needs_neither_symgp_nor_its_dependencies(bare, peer):
    found = [bare.call(f"{peer}:has", 60, name).value for name in ("symgp", "cloudpickle", "json")]
    assert found == [False, False, True]


def test_an_error_leaves_the_process_running(bare, peer):
    pid = bare.call("os:getpid", 60).value
    failed = bare.call(f"{peer}:fail", 60)
    assert (failed.ending, failed.value) == (CallEnding.RAISED, None)
    assert failed.error == str(failed.exception()) == "OwnError: no luck"
    assert "No module named 'symgp'" in bare.call(print, 60, BestSoFar(1, True)).error
    assert bare.call("os:getpid", 60).value == pid


def test_a_lost_process_is_replaced(bare):
    assert bare.call("os:_exit", 60, 1).ending is CallEnding.DIED
    assert not bare.running
    assert bare.call("time:sleep", 0.05, 600).ending is CallEnding.OVERRAN
    assert not bare.running
    assert bare.call("math:gcd", 60, 12, 18).value == 6


def test_an_interpreter_that_exits_at_once_has_died():
    process = InterpreterProcess((sys.executable, "-c", "pass"))
    assert process.call("builtins:len", 60, "long" * 100_000).ending is CallEnding.DIED


@pytest.mark.parametrize("kind", [ForkedProcess, InterpreterProcess])
def test_what_a_call_started_ends_with_the_process(kind, peer, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    # The reader comes to the end of the pipe only once the helper that holds it is gone.
    with subprocess.Popen(["cat", fifo]) as reader:
        with closing(kind()) as process:
            assert process.call(f"{peer}:start_helper", 60, str(fifo)).error is None
        assert reader.wait(60) == 0


def test_another_thread_can_end_a_call(bare, peer, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")

    def close_once_called():
        fifo.read_text()
        bare.close()

    threading.Thread(target=close_once_called).start()
    assert bare.call(f"{peer}:announce_and_wait", 60, str(fifo)).ending is CallEnding.DIED
