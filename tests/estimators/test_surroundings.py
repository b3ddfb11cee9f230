"""A fit in the places where users run it, and its result on the way out."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from symgp import SymbolicRegressor
from symgp.engine import workers

SEALED_FIT = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("network", arguments)
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        print("wrote", arguments[0])

sys.addaudithook(watch)
import symgp

x = [0.1 * k for k in range(1, 30)]
print(symgp.SymbolicRegressor(random_state=0).fit({"x": x}, [3 / v for v in x]).sympy())
"""


def test_a_fit_needs_no_network_and_writes_only_the_compilers_cache(tmp_path):
    tmp_path.chmod(0o555)
    command = [sys.executable, "-B", "-c", SEALED_FIT]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert [line for line in lines if "cache" not in line.lower()] == ["3/x"]
    assert not list(tmp_path.iterdir())


def fourth_power(target, prediction):
    return (target - prediction) ** 4


def test_a_users_loss_survives_workers_and_pickling(monkeypatch):
    monkeypatch.setattr(workers, "_WORK_BEFORE_WORKERS", 0)
    X = np.random.default_rng(0).uniform(1, 4, (40, 2))
    y = np.sin(X[:, 0] ** 2 * X[:, 1]) + X[:, 0]
    model = SymbolicRegressor(loss=fourth_power, n_jobs=2, max_evaluations=3500, random_state=0)
    copy = pickle.loads(pickle.dumps(model.fit(X, y)))
    np.testing.assert_array_equal(copy.predict(X), model.predict(X))
    assert copy.result_.best.loss == pytest.approx(fourth_power(y, copy.predict(X)).mean())


def test_a_found_cube_root_stays_real_when_exported():
    model = SymbolicRegressor(
        primitives=["+", "*", "/", "cbrt"], max_evaluations=1000, random_state=0
    )
    model.fit({"x": [-27, -8, -1, 1, 8]}, [-3, -2, -1, 1, 2])
    exported = {}
    exec(model.export("numpy"), exported)
    assert [exported["formula"](-64), model.to_numpy()(-64)] == pytest.approx([-4, -4])
