import ctypes
import pickle
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Float, Piecewise, Rational

from symgp.algebra.primitives import BUILT_IN, PROTECTED, expand_definitions
from symgp.algebra.special.table import SPECIAL
from symgp.report.export import NumpyFunction, source
from symgp.semantics.values import evaluate
from tests.report.runs import AWKWARD
from tests.strategies import LOGISTIC, NAMES, SYMBOLS, formulas

x, y, z = SYMBOLS
_EDGES = np.array([-64, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 200])
_RNG = np.random.default_rng(0)
ROWS = np.hstack(
    [
        [*(grid.ravel() for grid in np.meshgrid(_EDGES, _EDGES)), _RNG.choice(_EDGES, 100)],
        _RNG.uniform(-3, 3, (3, 40)),
    ]
)
_KOZA = formulas(("+", "-", "*", "sin", *PROTECTED), max_leaves=5)
FORMULAS = (formulas((*BUILT_IN, LOGISTIC)) | _KOZA).map(expand_definitions)
CASES = [
    *(primitive.form(*SYMBOLS[: primitive.arity]) for primitive in BUILT_IN.values()),
    PROTECTED["iflte"].form(sympy.sqrt(x), y, 1 / z, x),
    *(f(sympy.log(x), y) for f in (sympy.Min, sympy.Max, sympy.Pow)),
    *(sympy.atan(1 / x), y ** sympy.log(x), sympy.sign(sympy.sqrt(x)), sympy.exp(sympy.log(x) * y)),
    *(sympy.Max(x, y, 2), 2**x, (-2) ** x, x**-3 / sympy.sqrt(y), (x + y) ** Rational(-3, 2)),
    *(-(x**2), -x / (y - z), (-x) ** 3 - Rational(2, 7) * y, x**2.0, x ** (2**70)),
    *(sympy.factorial(x), sympy.binomial(x, y), sympy.floor(x), sympy.atan2(x, y), sympy.sec(x)),
    *(sympy.asinh(x), sympy.acosh(x), sympy.erfc(x), sympy.ceiling(x)),
    *(10**30 * x, Rational(3**400, 2**600) * x, x / 10**25, 10**400 * x, sympy.sqrt(2) * x),
    *(Float(0.1 + 0.2), sympy.pi, sympy.pi * x + sympy.E, Rational(1, 3), 6.62607015e-234 * x),
    Piecewise((1, Eq(y, 0)), (x / y, True)),
    Piecewise((sympy.log(x), (x > 0) & (y < 1)), (2, (x < -1) | Eq(z, 0)), (sympy.sqrt(y), True)),
    Piecewise((x, sympy.log(y) > 0), (z, True)) + 1,
]


def assert_agrees(expr, values):
    """With `predict`, on every row where the last digits of the inputs do not matter."""
    expected = evaluate(expr, NAMES, ROWS)
    agrees = np.isclose(values, expected, rtol=1e-9, atol=1e-300, equal_nan=True)
    if expr not in CASES:
        for nudge in np.array([[3, -5, 7], [-4, 6, 2]]) * 1e-15:
            nearby = evaluate(expr, NAMES, ROWS * (1 + nudge[:, None]))
            agrees |= ~np.isclose(nearby, expected, rtol=1e-10, atol=0, equal_nan=True)
    assert agrees.all(), (expr, ROWS.T[~agrees], values[~agrees], expected[~agrees])


def in_python(code):
    namespace = {}
    exec(code, namespace)
    return namespace["formula"]


def in_c(code, folder):
    (folder / "formulas.c").write_text(code)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "formulas.c", "-o", "formulas.so", "-lm"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "formulas.so"))

    def call(name, columns):
        function = library[name]
        function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * len(columns)
        return np.array([function(*row) for row in np.transpose(columns)])

    return call


@pytest.mark.parametrize("expr", CASES, ids=lambda expr: str(expr)[:30])
def test_numpy_agrees_on_every_function(expr):
    assert_agrees(expr, in_python(source(expr, NAMES))(*ROWS))


@given(FORMULAS)
def test_numpy_agrees_on_any_formula(expr):
    assert_agrees(expr, NumpyFunction.of(expr, NAMES)(*ROWS))


def test_c_agrees(tmp_path):
    batch = list(CASES)

    @settings(max_examples=100)
    @given(FORMULAS)
    def collect(expr):
        batch.append(expr)

    collect()
    call = in_c("".join(source(e, NAMES, "c", f"f{i}") for i, e in enumerate(batch)), tmp_path)
    for place, expr in enumerate(batch):
        assert_agrees(expr, call(f"f{place}", ROWS))


def test_any_names_stay_distinct_and_stay_in_comments(tmp_path):
    names = [*AWKWARD, "int", "sin", "log", "formula_log", "_log", "M_PI", "x\\", "??/", "β", "é"]
    expr = sum(k * sympy.log(sympy.Symbol(name)) for k, name in enumerate(names, 1))
    columns = np.random.default_rng(0).uniform(1, 2, (len(names), 3))
    target = "y\nraise SystemExit */"
    expected = pytest.approx(evaluate(expr, names, columns))
    assert in_python(source(expr, names, target=target))(*columns) == expected
    assert in_c(source(expr, names, "c", target=target), tmp_path)("formula", columns) == expected
    function = pickle.loads(pickle.dumps(NumpyFunction.of(expr, names)))
    assert function(**dict(zip(names[::-1], columns[::-1], strict=True))) == expected


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_digit_is_kept(value):
    assert NumpyFunction.of(Float(value) * x, ["x"])(1) == value


def test_a_cube_root_of_a_negative_and_declared_columns(tmp_path):
    expr, columns = BUILT_IN["cbrt"].form(x) * y, [[-64, -64, -64, 0.5], [1, 2, -1, 1]]
    declared = {"positive": ["y"], "integer": ["x"]}
    expected = pytest.approx([-4, -8, np.nan, np.nan], nan_ok=True)
    assert NumpyFunction.of(expr, "xy", **declared)(*columns) == expected
    assert in_c(source(expr, "xy", "c", **declared), tmp_path)("formula", columns) == expected


def test_deep_and_shared_parts_get_steps_of_their_own(tmp_path):
    expr, names = x, [*NAMES[:2], "formula_1"]
    for _ in range(7):
        expr = sympy.atan(expr / y, evaluate=False) + sympy.Max(expr, 0.5, evaluate=False)
    code = source(expr, names, "c")
    assert len(code) < len(str(expr)) / 2
    assert_agrees(expr, in_c(code, tmp_path)("formula", ROWS))
    assert_agrees(expr, in_python(source(expr, names))(*ROWS))


def test_named_constants_are_defined_and_not_taken(tmp_path):
    constants, expected = {"y": 1e200, "z": 0.1 + 0.2}, [np.inf, np.inf]
    assert NumpyFunction.of(y**2, ["x"], constants=constants)([1, 2]).tolist() == expected
    call = in_c(source(x * z, ["x"], "c", constants=constants), tmp_path)
    assert call("formula", [[1.0]]) == 0.1 + 0.2


def test_numpy_reaches_the_rest_of_scipy():
    expr = sympy.LambertW(x) + sympy.besselj(1, y)
    assert_agrees(expr, in_python(source(expr, NAMES))(*ROWS))
    with pytest.raises(ValueError, match=r"uses (LambertW|besselj)"):
        source(expr, NAMES, "c")


def test_special_functions_agree_or_are_refused(tmp_path):
    calls = [row.call(*(x, y, z, x / 2)[:arity]) for (_, arity), row in SPECIAL.items()]
    in_c_too = {}
    for place, expr in enumerate(calls):
        expected = evaluate(expr, NAMES, ROWS)
        np.testing.assert_array_equal(NumpyFunction.of(expr, NAMES)(*ROWS), expected, str(expr))
        try:
            in_c_too[f"f{place}"] = source(expr, NAMES, "c", f"f{place}"), expected
        except ValueError as error:
            assert "which that language lacks; the export to numpy has it" in str(error)
    assert len(in_c_too) > 25
    call = in_c("".join(code for code, _ in in_c_too.values()), tmp_path)
    for name, (code, expected) in in_c_too.items():
        np.testing.assert_allclose(call(name, ROWS), expected, 1e-9, 1e-300, err_msg=code)


class Traced:
    """A number whose gradient flows backwards as in JAX and PyTorch, where 0 * NaN is NaN."""

    def __init__(self, value, *sources):
        self.value, self.sources = np.float64(value), sources

    def slope_in(self, leaf, above=1.0):
        if self is leaf:
            return above
        return sum(part.slope_in(leaf, pull(above)) for part, pull in self.sources)

    def through(self, function, slope):
        return Traced(function(self.value), (self, lambda above: above * slope(self.value)))

    def __neg__(self):
        return self.through(np.negative, lambda _: -1)

    def __gt__(self, other):
        return self.value > getattr(other, "value", other)

    def __lt__(self, other):
        return self.value < getattr(other, "value", other)

    def __ne__(self, other):
        return self.value != getattr(other, "value", other)

    @staticmethod
    def of(value, dtype=None):
        return value if isinstance(value, Traced) else Traced(value)

    @staticmethod
    def where(test, first, second):
        taken, left = map(Traced.of, (first, second) if test else (second, first))
        return Traced(taken.value, (taken, lambda above: above), (left, lambda _: 0.0))


@pytest.mark.parametrize("to", ["jax", "torch"])
@pytest.mark.parametrize(
    ("expr", "slopes"),
    [
        (Piecewise((sympy.sqrt(x), x > 0), (-x, True)), {-1: -1, 4: 0.25}),
        (Piecewise((x, x < 0), (sympy.sqrt(x), x < 9), (sympy.sqrt(-x), True)), {-1: 1, 4: 0.25}),
        (sympy.sqrt(sympy.Max(0, x)), {-1: 0, 4: 0.25}),
    ],
)
@np.errstate(all="ignore")
def test_a_branch_that_is_not_taken_leaves_the_gradient_alone(to, expr, slopes, monkeypatch):
    root = partial(Traced.through, function=np.sqrt, slope=lambda value: 0.5 / np.sqrt(value))
    library = SimpleNamespace(where=Traced.where, sqrt=root, float64=None)
    library.asarray, library.as_tensor, library.numpy = Traced.of, Traced.of, library
    for name in ("jax", "jax.numpy", "torch"):
        monkeypatch.setitem(sys.modules, name, library)
    function = in_python(source(expr, ["x"], to))
    for point, slope in slopes.items():
        leaf = Traced(point)
        assert function(leaf).slope_in(leaf) == slope


@pytest.mark.parametrize("to", ["jax", "torch"])
def test_other_arrays_are_valid_python_without_numpy(to):
    for expr in CASES:
        code = source(expr, NAMES, to)
        assert {"np", "scipy"}.isdisjoint(compile(code, to, "exec").co_names)
        assert f"import {to}" in code


def test_bad_requests():
    with pytest.raises(ValueError, match="choose from numpy"):
        source(x, NAMES, "fortran")
    for to, name in [("c", "double"), ("numpy", "np"), ("numpy", "f(); import os")]:
        with pytest.raises(ValueError, match="name of a function"):
            source(x, NAMES, to, name)
    with pytest.raises(TypeError, match="'x', 'y', 'z'"):
        NumpyFunction.of(x, NAMES)(1, x=2, z=3)
