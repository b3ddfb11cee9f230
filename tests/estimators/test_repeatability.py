import os
import pickle
import random
import subprocess
import sys
from unittest import mock

import mpmath
import numpy as np
import pytest

from symgp import SymbolicClassifier, SymbolicRegressor, SymbolicTransformer, evolve
from symgp.engine import history, workers

X = np.random.default_rng(0).uniform(1, 4, (60, 3))
# Beyond these budgets, so that every stage runs.
Y = np.sin(X[:, 0] ** 2 * X[:, 1]) * np.log(X[:, 2] + np.cos(3.1 * X[:, 1]) + 0.5) + X[:, 0]


def outcome(method="auto", n_jobs=1, seed=3):
    model = SymbolicRegressor(method, max_evaluations=4000 if method == "auto" else 1500)
    model.set_params(n_jobs=n_jobs, random_state=seed)
    with mock.patch.object(workers, "_WORK_BEFORE_WORKERS", 0):
        model.fit(X, Y)
    # Once patches on noise are gone, two searches may well end with the same front.
    counts = model.n_evaluations_, model.result_.statistics.mean_size
    return repr((counts, [(m.expression, m.loss) for m in (*model.front_, *model.rivals_)]))


@pytest.fixture(scope="module")
def alone():
    return outcome()


@pytest.mark.parametrize(("n_jobs", "hash_seed"), [(2, "1"), (3, "2")])
def test_a_seed_repeats_whatever_the_workers_and_hashes(alone, n_jobs, hash_seed, pytestconfig):
    script = (
        "from tests.estimators.test_repeatability import outcome\n"
        f"print(outcome(n_jobs={n_jobs}), outcome('iac'), sep='\\n')\n"
        "import sys; print('joblib.externals.loky.backend.popen_loky_posix' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=pytestconfig.rootpath, env=environment, text=True
    )
    assert printed.splitlines() == [alone, outcome("iac"), "True"]


def test_another_seed_differs_and_global_state_is_untouched(alone):
    def state():
        return pickle.dumps((np.random.get_state(), random.getstate(), mpmath.mp.prec, np.geterr()))

    before = state()
    assert outcome(seed=4) != alone
    assert state() == before


def learnt(kind, seed):
    model = kind(method="gep", max_evaluations=30, random_state=seed).fit(X, 1 * (Y > 2.5))
    return model.run_.seed if kind is SymbolicRegressor else model.program_


def evolved(_, seed):
    return evolve(lambda expr: 1.0, ["+"], ["x"], max_evaluations=2, seed=seed).seed


@pytest.mark.parametrize(
    ("search", "kind"),
    [
        *((learnt, k) for k in (SymbolicRegressor, SymbolicClassifier, SymbolicTransformer)),
        (evolved, None),
    ],
)
def test_without_a_seed_numpys_global_generator_gives_one(search, kind):
    np.random.seed(0)
    first, second = search(kind, None), search(kind, None)
    np.random.seed(0)
    search(kind, 1)  # This must draw nothing.
    assert search(kind, None) == first != second


@pytest.mark.parametrize(
    ("method", "n_jobs", "after"), [("auto", 1, 0), ("auto", 2, 300), ("gp", 1, 300)]
)
def test_ctrl_c_gives_the_best_so_far_and_the_next_fit_works(method, n_jobs, after, monkeypatch):
    monkeypatch.setattr(history, "_REPORT_SECONDS", 0)
    monkeypatch.setattr(workers, "_WORK_BEFORE_WORKERS", 0)

    def interrupt(progress):
        if progress.evaluations >= after:
            raise KeyboardInterrupt

    model = SymbolicRegressor(method, max_evaluations=20_000, n_jobs=n_jobs, random_state=0)
    model.fit(X, Y, on_progress=interrupt)
    assert "interrupted" in model.result_.stop_reason
    assert model.result_.best.loss == pytest.approx(np.mean((model.predict(X) - Y) ** 2))
    assert str(model.fit(X, X[:, 0] * X[:, 1]).sympy()) == "x0*x1"
