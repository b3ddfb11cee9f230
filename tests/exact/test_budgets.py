"""A None says whether time ran out, and the searches work beside other threads."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy

import symgp

PRIMES = [2, 3, 5, 7, 11, 13, 17, 19, 23]
POINTS = {name: [random.Random(f"{name}{k}").random() for k in range(12)] for name in "xy"}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("guess_sequence", [PRIMES]),
        ("guess_series", [PRIMES]),
        ("identify", ["0.71828391028374651928374651"]),
        ("closed_form", [lambda a: time.sleep(60)]),
        ("antiderivative", ["exp(x^x)"]),
        ("solve_ivp", ["y' = exp(x*y^3)", "y(0) = 1"]),
        ("implicit", [POINTS]),
    ],
)
def test_a_search_that_is_cut_short_warns_from_the_callers_line(name, arguments):
    with pytest.warns(symgp.TimeLimitWarning, match="0.001 s") as caught:
        assert getattr(symgp, name)(*arguments, max_time=0.001) is None
    ours = [warning for warning in caught if warning.category is symgp.TimeLimitWarning]
    assert [warning.filename for warning in ours] == [__file__]


def test_steps_left_out_for_lack_of_time_count_though_the_child_finished(monkeypatch):
    monkeypatch.setattr("symgp.exact.budgets.usable_seconds", lambda *_: 600)
    with pytest.warns(symgp.TimeLimitWarning):
        assert symgp.guess_sequence(PRIMES, max_time=0.01) is None


@pytest.mark.filterwarnings("error::symgp.TimeLimitWarning")
def test_a_search_with_nothing_left_to_try_does_not_warn():
    assert symgp.guess_sequence([1, 2, 4, 8], max_time=60) is None
    assert symgp.guess_series([0, 1, 0], max_time=60) is None
    assert symgp.identify("3.1416", max_time=60) is None


def test_every_search_can_be_sent_to_a_clean_process():
    lock, n = threading.Lock(), list(range(1, 20))

    def unpicklable_loss(y, prediction):
        with lock:
            return (y - prediction) ** 2

    def fitted():
        model = symgp.SymbolicRegressor(loss=unpicklable_loss, max_evaluations=300, random_state=0)
        return model.fit({"n": n}, [10**30 * k**2 + 1 for k in n]).result_.best

    searches = {
        "1/(a + 1)": lambda: symgp.closed_form(lambda a: 1 / mpmath.mpf(a + 1), max_time=60),
        "exp(x)": lambda: symgp.solve_ivp("y' = y", "y(0) = 1", max_time=60),
        "sin(x)": lambda: symgp.antiderivative(sympy.cos(sympy.Symbol("x")), max_time=60),
        "x^2 - y": lambda: symgp.implicit({"x": n, "y": [k * k for k in n]}, max_time=60),
        "n^2": lambda: symgp.guess_sequence([k * k for k in range(12)], max_time=60),
        "pi": lambda: symgp.identify("3.1415927", max_time=60),
        "10^30*n^2 + 1": fitted,
    }
    with ThreadPoolExecutor(1) as pool:
        for formula, search in searches.items():
            assert pool.submit(search).result().expression == symgp.parse(formula)
