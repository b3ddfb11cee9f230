"""Compiled code does what Python does with the same source, and its cache can always be remade."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import cos, exp, log, sin

from symgp.fitting import fitter
from symgp.fitting.kernel import entry, functions, loading
from symgp.fitting.kernel.compiler import machine_code
from symgp.fitting.kernel.compiler.directives import ArrayKind, call_back, in_order
from symgp.fitting.kernel.compiler.machine_code import MachineCode
from symgp.fitting.plan import LoosePlan
from tests.strategies import SYMBOLS, language_of, sample

x, y, z = SYMBOLS
VECTOR, GRID = ArrayKind(float, 1), ArrayKind(int, 2)
FLOATS = st.floats(-1e9, 1e9) | st.sampled_from([math.nan, math.inf, -math.inf, 0.0, 1.0])
INTEGERS = st.integers(-20, 20)


@cache
def compiled(function, *kinds):
    return MachineCode(function, kinds)


@in_order
def arithmetic(a: float, b: float, n: int) -> tuple[float, float, float, float, int, int]:
    total = a
    total -= n * b
    bits = (n << 3 | 5) & (n >> 1)
    return total, -a / b + n / 4, min(a, b), max(abs(a), n), bits, abs(n) + int(n / 3) + (a < b)


def logic(a: float, b: float, n: int) -> tuple[bool, bool, bool, bool, float]:
    return a != b, not a >= b, -1 < a <= n, a == b or (n > 0 and a > b), a if n else 1


@pytest.mark.parametrize("function", [arithmetic, logic])
@given(a=FLOATS, b=FLOATS, n=INTEGERS)
def test_expressions_agree_with_python(function, a, b, n):
    with np.errstate(all="ignore"):
        wanted = function(np.float64(a), np.float64(b), n)
    np.testing.assert_array_equal(compiled(function, float, float, int)(a, b, n), wanted)


class Halves(NamedTuple):
    head: np.ndarray
    tail: np.ndarray


def mark(row: np.ndarray, place: int) -> bool:
    row[place] += 100
    return True


def loops(grid: np.ndarray, limit: int) -> int:
    halves, total = Halves(grid[:1], grid[1:]), 0
    for i in range(len(halves.tail) - 1, -1, -1):
        for value in halves.tail[i][1:3]:
            if value == limit:
                break
            elif value < 0:
                continue
            total = 2 * total + value
        if total > limit and mark(halves.head[0], i):
            grid[i + 1, 0] = total
    for weight in (2, 3):
        total *= weight
    while total < 0 or mark(grid[0], 3):
        return total
    return -1


@given(st.lists(INTEGERS, min_size=16, max_size=16), INTEGERS)
def test_loops_and_arrays_agree_with_python(cells, limit):
    ours, pythons = (np.array(cells, np.int64).reshape(4, 4) for _ in range(2))
    assert compiled(loops, GRID, int)(ours, limit) == loops(pythons, limit)
    np.testing.assert_array_equal(ours, pythons)


def narrows(v: np.ndarray) -> float:
    total = 0
    total += v[0]
    return total


def from_the_end(v: np.ndarray) -> float:
    return v[-1]


def allocates(v: np.ndarray) -> float:
    return np.zeros(3)[0]


def skips(v: np.ndarray) -> float:
    return v[::2][1]


def takes_a_remainder(v: np.ndarray) -> float:
    return v[0] % 2


@pytest.mark.parametrize("function", [narrows, from_the_end, allocates, skips, takes_a_remainder])
def test_what_it_does_not_know_is_refused(function):
    with pytest.raises(TypeError, match=r"cannot compile|does not fit"):
        MachineCode(function, [VECTOR])


def first(v: np.ndarray) -> float:
    return v[0]


@pytest.mark.parametrize("array", [np.ones(4, int), np.ones(4)[::2], np.ones((2, 2))])
def test_an_array_that_would_be_misread_is_refused(array):
    with pytest.raises(TypeError, match="contiguous 1-D array of float64"):
        compiled(first, VECTOR)(array)


def asks_python(v: np.ndarray, grid: np.ndarray) -> float:
    for i in range(len(v)):
        call_back(i, 0.5, v[1:], grid[1])
    return v[1]


def test_a_callback_shares_arrays_and_its_error_ends_the_calls():
    calls, grid = [], np.array([[1, 2], [3, 4]], np.int64)

    def callback(i, half, tail, row):
        calls.append(i)
        tail[0] += half * row[i]
        if len(calls) == 4:
            raise KeyboardInterrupt

    code = MachineCode(asks_python, [VECTOR, GRID], callback)
    assert code(np.zeros(2), grid) == 3.5
    with pytest.raises(KeyboardInterrupt):
        code(np.zeros(9), grid)
    assert calls == [0, 1, 0, 1]
    assert code(np.zeros(2), grid) == 3.5


class Forwards(np.ndarray):
    """An array that refuses an index which Python would count from the end."""

    def __getitem__(self, index):
        assert isinstance(index, slice) or np.min(index) >= 0
        return super().__getitem__(index)


@pytest.mark.parametrize(
    ("start", "truth"),
    [
        (x**1.4 * sin(1.3 * y + 1.4), x**1.5 * cos(1.25 * y)),
        (log(2 * x + y) + z / (x + 3), 2 * log(x + 3 * y) + 1),
        (exp(-0.5 * x) + (y - 9) ** 2, 3 * exp(-0.7 * x)),
    ],
)
def test_the_kernel_agrees_with_its_source_run_by_python(start, truth, monkeypatch):
    def fitted():
        language = language_of()
        plan = LoosePlan(language.builder.intern(start), language)
        data = sample(truth, noise=0.01).rows(slice(12))
        return fitter.Fitter(data).fit(plan, goal=1.0, allowance=0.15), *plan.numbers

    def interpreted(*arguments):
        with np.errstate(all="ignore"):
            return entry.run(*(a.view(Forwards) if np.ndim(a) else a for a in arguments))

    wanted = fitted()
    monkeypatch.setattr(functions, "_apply_compiled", functions.apply_in_numpy)
    monkeypatch.setattr(loading, "machine_code", lambda: interpreted)
    assert fitted() == pytest.approx(wanted, rel=1e-4, abs=1e-9)


def compiles(folder, sources=b""):
    """Whether loading from this folder takes compiling. Either way, the code must work."""
    code = MachineCode(first, [VECTOR], folder=folder, sources=sources)
    assert code(np.array([2.5])) == 2.5
    return code.seconds_compiling > 0


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda code: code[:-9], lambda code: code[:99] + b"?" + code[100:]]
)
def test_a_damaged_file_is_replaced(damage, tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    [path] = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_code_from_other_sources_libraries_or_processors_is_not_used(tmp_path, monkeypatch):
    assert compiles(tmp_path) and compiles(tmp_path, b"edited")
    monkeypatch.setattr(machine_code.llvmlite, "__version__", "0.1")
    assert compiles(tmp_path)
    triple, *_ = machine_code._processor()
    monkeypatch.setattr(machine_code, "_processor", lambda: (triple, "", ""))
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_a_folder_that_cannot_be_made_is_no_obstacle(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_full_disk_is_no_obstacle_and_nothing_is_left_on_it(tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        compiled_anew = compiles(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert compiled_anew and not list(tmp_path.iterdir())


def test_several_at_once_leave_one_sound_file(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        assert any(list(threads.map(compiles, [tmp_path / "new"] * 4)))
    assert len(list((tmp_path / "new").iterdir())) == 1 and not compiles(tmp_path / "new")


def test_only_the_call_that_compiles_reports_the_time(monkeypatch, tmp_path):
    monkeypatch.setattr(entry, "run", first)
    monkeypatch.setattr(entry, "ARGUMENTS", [VECTOR])
    monkeypatch.setattr(loading, "_folder", lambda: tmp_path)
    monkeypatch.setattr(loading, "_loaded", [])
    assert fitter.load_kernels() > 0 and fitter.load_kernels() == 0
    monkeypatch.setattr(loading, "_loaded", [])
    assert fitter.load_kernels() == 0
