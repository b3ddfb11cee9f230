"""The kernel gives the same bits compiled or not, compiles when that pays, and mends its cache."""

import logging
import math
import sys
import time
from itertools import product

import numba
import numpy as np
import pytest
from sympy import cos, exp, gamma, log, sin, tanh

from symgp.algebra.primitives import BUILT_IN, PROTECTED
from symgp.engine.budget import Budget
from symgp.fitting.fitter import Fitter, load_kernels
from symgp.fitting.kernel import compilation, entry, loading
from symgp.fitting.nodes import FIRST_VARIABLE
from symgp.fitting.plan import LoosePlan
from symgp.semantics.dataset import Dataset
from tests.strategies import NAMES, SYMBOLS, language_of, sample

x, y, z = SYMBOLS
EDGES = [0.0, 1.0, -1.0, 0.3, -2.5, 1e-310, 709.5, -800.0, 1e15, 1e300, -1e300]


def plan_of(expr):
    language = language_of()
    return LoosePlan(language.builder.intern(expr), language)


def assert_same_both_ways(work, monkeypatch):
    load_kernels()
    compiled = work()
    with monkeypatch.context() as patch:
        patch.setattr(loading.KERNEL, "machine_code", None)
        np.testing.assert_array_equal(work(), compiled)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BUILT_IN | PROTECTED)
def test_each_primitive_gives_the_same_bits_both_ways(name, monkeypatch):
    primitive = (BUILT_IN | PROTECTED)[name]
    ordinary = np.random.default_rng(0).normal(0, 2, (3, 300))
    columns = np.hstack([ordinary, np.array(list(product(EDGES, repeat=3))).T])
    fitter = Fitter(Dataset.of(NAMES, columns, np.arange(columns.shape[1], dtype=float)))
    plan = plan_of(primitive.form(*(x, y, z, x + y)[: primitive.arity]))

    def outputs_and_derivatives():
        values = fitter.linearise(plan)
        return np.vstack([values.outputs, values.impacts[plan.links[0] <= FIRST_VARIABLE]])

    assert_same_both_ways(outputs_and_derivatives, monkeypatch)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("noise", "leeway"), [(0, 0), (0.01, 0), (0.01, 2)])
@pytest.mark.parametrize(
    ("start", "truth"),
    [
        (x**1.4 * sin(1.3 * y + 1.4), x**1.5 * cos(1.25 * y)),
        (log(2 * x + y) + z / (x + 3), 2 * log(x + 3 * y) + 1),
        (exp(-0.5 * x) + (y - 9) ** 2, 3 * exp(-0.7 * x)),
        (tanh(0.4 * x) * gamma(0.9 * y), tanh(x / 2) * gamma(y)),
        (exp(exp(1.5 * x)) + 1 / (y - 2), x),
        (log(x - 2), x),
        (2.0 * x, x),
    ],
)
def test_a_fit_gives_the_same_bits_both_ways(start, truth, noise, leeway, monkeypatch):
    data = sample(truth, noise=noise)
    fitter = Fitter(data, leeway=data.columns[:leeway] ** 3)

    def fitted():
        plan = plan_of(start)
        return [fitter.fit(plan, goal=1.0, allowance=0.15), *plan.numbers]

    assert_same_both_ways(fitted, monkeypatch)


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """The folders for which a new kernel has asked for machine code, which takes it 100 s."""
    asked, clock = [], time.time

    def compile_slowly(folder):
        asked.append(folder)
        monkeypatch.setattr(time, "time", lambda: clock() + 100)
        return entry.run

    monkeypatch.setattr(loading, "KERNEL", loading.Kernel())
    monkeypatch.setattr(loading.KERNEL, "_folder", tmp_path)
    monkeypatch.setattr(compilation, "compiled_kernel", compile_slowly)
    monkeypatch.setattr(loading, "_LOADING", 0.005)
    monkeypatch.setattr(loading, "_COMPILING", 0.03)
    return asked


@pytest.mark.parametrize("is_cached", [False, True])
def test_it_compiles_late_and_off_the_clock_but_loads_soon(is_cached, loads, tmp_path, caplog):
    if is_cached:
        (tmp_path / "kernel").mkdir()
        (tmp_path / "kernel" / "run.nbc").touch()
    caplog.set_level(logging.INFO, loading.notices.name)
    budget, fitter, plan = Budget.of(50, None), Fitter(sample(x)), plan_of(x * y)
    portion, calls = budget.portion(0.5), 0
    while not loads:
        fitter.linearise(plan)
        calls += 1
    threshold = loading._LOADING if is_cached else loading._COMPILING
    assert calls * len(plan.numbers) * loading._PER_NODE == pytest.approx(threshold, rel=0.1)
    assert budget.is_late() == portion.is_late() == is_cached
    assert ("compiling" in caplog.text) != is_cached


def test_after_ctrl_c_in_the_compiler_the_next_fit_does_not_wait(loads, monkeypatch):
    def interrupted(folder):
        raise KeyboardInterrupt

    monkeypatch.setattr(compilation, "compiled_kernel", interrupted)
    fitter, plan = Fitter(sample(x)), plan_of(x * y)
    with pytest.raises(KeyboardInterrupt):
        while True:
            fitter.linearise(plan)
    assert fitter.fit(plan_of(2.0 * x)) < math.inf


def doubled(number):
    return 2 * number


def compiles(folder):
    """Whether loading from this folder takes compiling. Either way, the code must work."""
    before = numba.config.CACHE_DIR
    code = compilation.compiled(compilation.twin(doubled), "(f8,)", folder)
    assert code(2.5) == 5 and before == numba.config.CACHE_DIR
    return not code.stats.cache_hits


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_file_is_replaced(suffix, share, tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    [path] = tmp_path.glob(f"*/*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_without_a_folder_that_can_be_written_nothing_is_cached(tmp_path):
    (tmp_path / "file").touch()
    assert all(map(compiles, [tmp_path / "file" / "cache", None] * 2))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
@pytest.mark.parametrize("size", [0, 2000])
def test_a_full_disk_is_no_obstacle(size, tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        on_full_disk = compiles(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [on_full_disk, compiles(tmp_path), compiles(tmp_path)] == [True, True, False]
