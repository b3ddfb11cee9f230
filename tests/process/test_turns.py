"""Threads get the serial results, whatever the user has set, and nothing is left changed."""

import decimal
import gc
import inspect
import multiprocessing
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cached_property

import flint
import matplotlib
import mpmath
import numpy as np
import pytest
import sympy
from threadpoolctl import threadpool_info, threadpool_limits

import symgp
from symgp.engine.budget import Budget
from symgp.process import turns
from symgp.process.settings import mpmath_bits

# A test that waits so many seconds has deadlocked.
PATIENCE = 120
X = np.linspace(0.5, 3, 40)
NOISY = 2.5 * np.sin(1.3 * X) / X + np.random.default_rng(0).normal(0, 0.02, 40)


def process_state():
    return {
        "precisions": (mpmath.mp.prec, flint.ctx.prec, flint.ctx.cap, decimal.getcontext().prec),
        "python": (gc.isenabled(), sys.get_int_max_str_digits(), sys.getrecursionlimit()),
        "filters": list(warnings.filters),
        "numpy": (np.geterr(), np.get_printoptions()),
        "blas": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "fonts": matplotlib.rcParams["pdf.fonttype"],
        "environment": dict(os.environ),
    }


@contextmanager
def odd_settings():
    before = flint.ctx.cap
    with (
        mpmath.workdps(5),
        flint.ctx.workprec(20),
        decimal.localcontext(prec=2),
        np.errstate(all="raise"),
        np.printoptions(precision=1),
        threadpool_limits(2, "blas"),
    ):
        flint.ctx.cap = 3
        yield
        flint.ctx.cap = before


@pytest.fixture
def quick_switching(monkeypatch):
    monkeypatch.setattr(turns, "_TURN_SECONDS", 0)
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.fixture(scope="module")
def jobs():
    """Calls of many kinds, each with what it returns when it runs alone."""
    exact = symgp.SymbolicRegressor(random_state=0).fit({"x": X}, np.exp(X) * np.sin(X))

    def fit(seed):
        model = symgp.SymbolicRegressor(max_evaluations=300, random_state=seed).fit({"x": X}, NOISY)
        band = np.array(model.predict_interval({"x": X})).tolist()
        return model.front_, model.latex_table(), model.latex_constants(), model.export("c"), band

    def predictions(digits):
        return [exact.predict_exactly({"x": range(1, 30)}, digits=digits).tolist() for _ in X[:8]]

    def analysis():
        return repr(symgp.analyze("gamma(x)*exp(-y^2) + sin(1)", {"x": (1, 3), "y": (-1, 1)}))

    calls = [lambda: fit(0), lambda: predictions(200), analysis, lambda: predictions(16)]
    return {call: call() for call in [*calls, lambda: fit(1), lambda: predictions(60)]}


def in_another_thread(call):
    """What the call returns. The thread is a daemon, so that a deadlock only fails the test."""
    returned = []
    thread = threading.Thread(target=lambda: returned.append(call()), daemon=True)
    thread.start()
    thread.join(PATIENCE)
    return returned[0]


def test_threads_get_the_serial_results_and_leave_nothing_changed(jobs, quick_switching):
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = process_state()
        assert list(pool.map(lambda call: call(), jobs)) == list(jobs.values())
        assert process_state() == before


def test_results_do_not_depend_on_the_users_settings(jobs):
    sympy.core.cache.clear_cache()
    with odd_settings():
        before = process_state()
        results = [call() for call in jobs]
        assert process_state() == before
    assert results == list(jobs.values())


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_nothing_is_left_changed_by_an_error(error, jobs):
    def fitness(expr):
        seen.append(process_state()["precisions"])
        raise error

    seen = []
    with odd_settings():
        before = process_state()
        with pytest.raises(error):
            symgp.evolve(fitness, ["+"], ["x"], seed=0)
        assert process_state() == before
    assert seen == [before["precisions"]]
    assert in_another_thread(lambda: symgp.parse("1")) == 1


def test_a_callback_may_wait_for_a_thread_that_calls_symgp():
    def callback(_):
        return in_another_thread(lambda: len(symgp.text(sympy.pi)))

    assert symgp.evolve(callback, ["+"], ["x"], max_evaluations=3, seed=0).fitness == 2
    symgp.SymbolicRegressor(max_evaluations=50).fit({"x": X}, NOISY, on_progress=callback)


def test_a_search_gives_way_and_gets_its_settings_back():
    seen = []
    other = threading.Thread(target=turns.thread_safe(lambda: seen.append(mpmath.mp.prec)))
    with mpmath_bits(200):
        other.start()
        budget = Budget.of(PATIENCE, None)
        while not seen:
            assert not budget.exhausted()
        assert (seen, mpmath.mp.prec) == ([53], 200)


def test_no_turn_is_given_up_while_our_own_cached_property_holds_its_lock(monkeypatch):
    class Users:
        @cached_property
        def value(self):
            turns.give_way()

    @turns.thread_safe
    class Ours(Users):
        pass

    given = []
    monkeypatch.setattr(turns._lock, "is_overdue", lambda: True)
    monkeypatch.setattr(turns, "standing_aside", lambda: nullcontext(given.append(True)))
    assert (Ours().value, given) == (None, [])
    with turns.turn():
        assert (Users().value, given) == (None, [True])


def test_ctrl_c_while_waiting_for_the_turn_is_raised_once_it_is_back(monkeypatch):
    def interrupted(holds):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with mpmath_bits(200):
        with pytest.raises(KeyboardInterrupt), turns.standing_aside():
            monkeypatch.setattr(turns._lock, "acquire", interrupted)
        assert mpmath.mp.prec == 200
    assert in_another_thread(lambda: symgp.parse("1")) == 1


def parsed_with_precision():
    return symgp.parse("1"), mpmath.mp.prec


def test_a_child_that_is_forked_during_another_threads_turn_is_free_of_it():
    def forked():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply(parsed_with_precision)

    with mpmath_bits(200):
        assert in_another_thread(forked) == (1, 53)


def test_importing_takes_no_turn():
    """It would deadlock with a thread that has the turn, and imports the same module."""
    script = (
        "import importlib, pkgutil, symgp.process.turns\n"
        "symgp.process.turns._lock = None\n"
        "for module in pkgutil.walk_packages(symgp.__path__, 'symgp.'):\n"
        "    module.name.endswith('__main__') or importlib.import_module(module.name)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


# These only hold values, apart from `compare`, which may wait on the threads of any estimator.
WITHOUT_TURNS = ("Options", "Limits", "Primitive", "StopReason", "Warning", "compare")


@pytest.mark.parametrize("name", [n for n in symgp.__all__ if not n.endswith(WITHOUT_TURNS)])
def test_every_public_call_takes_a_turn(name):
    public = getattr(symgp, name)
    calls = [public]
    if inspect.isclass(public):
        members = (inspect.getattr_static(public, n) for n in dir(public) if n[0] != "_")
        calls = [public.__init__, *filter(inspect.isfunction, members)]
    assert [call for call in calls if not hasattr(call, "takes_turns")] == []
