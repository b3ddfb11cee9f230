import pickle
import re
import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Lambda, Rational

from symgp.algebra.canonical import Builder
from symgp.algebra.domain import domain_of, singular_parts
from symgp.algebra.intervals import enclose
from symgp.algebra.parsing import parse
from symgp.algebra.primitives import outermost_call, resolve_primitives
from symgp.algebra.printing import latex, text
from symgp.algebra.reading import with_numbers
from symgp.algebra.special.table import SPECIAL
from symgp.saving.expressions import ExpressionWriter, read_expressions
from symgp.semantics.values import evaluate

x, y = sympy.symbols("x y")
each_function = pytest.mark.parametrize(
    "row", SPECIAL.values(), ids=[f"{name}-{arity}" for name, arity in SPECIAL]
)
# Orders, branch points and poles lie among these.
LANDMARKS = [0, 0, 1, 1, -1, 2, 2, 3, -2, -3, 5, 0.5, -0.5, 1.5, 8]
# These are real in places where SciPy has no value. The manual says where.
NARROWER = "zeta polylog polygamma lowergamma uppergamma expint betainc elliptic_pi factorial2 hyp"
NARROWER += " LambertW legendre assoc chebyshev hermite laguerre gegenbauer jacobi beta loggamma"
# SymPy gives no value for these at most points.
UNEVALUATED = ("erfcinv", "jn", "yn", "hermite_prob", "factorial2")


def points_for(row, count):
    rng, shape = np.random.default_rng(0), (len(row.variables), count)
    scattered = rng.normal(size=shape) * rng.choice([0.3, 1, 6], shape)
    points = np.where(rng.random(shape) < 0.5, rng.choice(LANDMARKS, shape), scattered)
    return np.abs(points) % 1.25 if row.name.startswith("betainc") else points


def at(formula, *values):
    return evaluate(parse(formula), ["x"], np.array([values], dtype=float))


@each_function
def test_values_are_mpmaths(row):
    points = points_for(row, 20 if row.name.startswith("elliptic") else 80)
    with mpmath.workdps(22):
        expected = [float(row.on_mpmath(*point)) for point in points.T.tolist()]
    assert np.isfinite(expected).sum() >= 3
    np.testing.assert_allclose(row.on_arrays(*points), expected, rtol=1e-8, atol=1e-13)


@each_function
def test_conventions_and_domains_are_sympys(row):
    compared, points = 0, points_for(row, 80)
    values = row.on_arrays(*points)
    chosen = [*np.flatnonzero(np.isfinite(values))[:5], *np.flatnonzero(np.isnan(values))[:5]]
    for place in chosen:
        is_narrower = row.name.startswith(tuple(NARROWER.split()))
        if np.isnan(values[place]) and is_narrower:
            continue
        try:
            call = row.call(*(Rational(v) for v in points[:, place]))
            # Below zero, SymPy's value of a spherical Bessel function is not that of its expansion.
            theirs = complex(
                (sympy.expand_func(call) if row.name in ("jn", "yn") else call).evalf(17)
            )
        except (TypeError, ValueError, ZeroDivisionError):
            continue
        noise = 1e-14 * abs(theirs) if np.isfinite(values[place]) else 0
        is_real = np.isfinite(theirs) and abs(theirs.imag) <= noise
        expected = theirs.real if is_real else np.nan
        assert values[place] == pytest.approx(expected, 1e-8, 1e-13, True), points[:, place]
        compared += 1
    assert compared >= 3 or row.name in UNEVALUATED


@each_function
def test_slopes_are_those_of_the_values(row):
    primitive, points = outermost_call(row.call(*row.variables))[0], points_for(row, 80)
    for position, partial in enumerate(primitive.partials):
        shift = 1e-4 * np.eye(len(points))[:, [position]]
        left, middle, right = (row.on_arrays(*(points + k * shift)) for k in (-1, 0, 1))
        slopes = np.broadcast_to(partial(*points), middle.shape)
        with np.errstate(all="ignore"):
            is_smooth = np.abs(right - 2 * middle + left) <= 1e-3 * np.abs(right - left) + 1e-9
            is_smooth &= np.abs(right - left) < 0.01 * (1 + np.abs(middle))
        expected = (right - left)[is_smooth] / 2e-4
        np.testing.assert_allclose(slopes[is_smooth], expected, rtol=1e-3, atol=1e-5)
        assert not np.isnan(slopes[np.isfinite(middle)]).any()


@each_function
def test_each_is_read_printed_and_documented(row):
    expr = parse(f"{row.name}({row.parameters})")
    assert expr == row.call(*row.variables) == parse(text(expr))
    assert latex(expr) and pickle.loads(pickle.dumps(expr)) == expr
    writer = ExpressionWriter()
    place = writer.add(expr)
    assert read_expressions(writer.rows)[place] == expr
    manual = (Path(__file__).parents[2] / "docs" / "functions.md").read_text("utf-8")
    assert re.search(rf"`{row.name}[`(]", manual)


@pytest.mark.parametrize(
    ("formula", "point", "value"),
    [
        ("Heaviside(x)", 0, 0.5),
        ("Heaviside(x, 1)", 0, 1),
        ("x % 4", -1, 3),
        ("x % -4", 1, -3),
        ("1 + 2*x % 4*3", 3, 7),
        ("sinc(x)", 1, np.sin(1)),
        ("jn(0, x) + yn(0, x)", -2, (np.cos(2) + np.sin(2)) / 2),
        ("erfc(erfcinv(1/4) + x)", 0, 0.25),
        ("hermite_prob(10, x)", 0, -945),
        ("betainc_regularized(2, 1, 0, x)", 0.5, 0.25),
        ("LambertW(x, -1) + LambertW(x)", -np.log(2) / 2, -np.log(8)),
        ("LambertW(x, -1)", 1, np.nan),
        ("factorial2(x)", 7, 105),
        ("digamma(x) + besselj0(x - 1)", 1, 1 - np.euler_gamma),
        ("LambertW(x)", -1, np.nan),
        ("besselj(1/3, x)", -1, np.nan),
        ("besselj(1/3, 1 - x)", 0.5, float(mpmath.besselj(1 / 3, 0.5))),
        ("legendre(60, x)", 0.9, float(mpmath.legendre(60, 0.9))),
        ("lowergamma(9, x)", 0.01, float(mpmath.gammainc(9, 0, 0.01))),
    ],
)
def test_known_values(formula, point, value):
    assert at(formula, point)[0] == pytest.approx(value, rel=1e-11, abs=0, nan_ok=True)


def test_a_negative_number_leaves_a_bessel_function_real():
    expr = with_numbers(sympy.besselj(Rational(1, 3), y * x), {y: -2.0})
    expected = float(mpmath.besselj(1 / 3, 2))
    assert evaluate(expr, ["x"], np.array([[-1.0]]))[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("hankel1(0, x)", "not a real function that SciPy computes too"),
        ("besslj(0, x)", "did you mean besselj"),
        ("hyper(x)", "write it as hyp0f1"),
        ("Piecewise(x)", "write it with Heaviside"),
        ("zeta(x, x, x)", "takes 1 or 2 argument"),
        ("polylog(3, x)", r"polylog\(s, x\) needs"),
        ("LambertW(x, 1)", r"LambertW\(x, k\) needs"),
        ("legendre(10^9, x)", "needs n <= 1000"),
        ("jacobi(500, 1, 2, x)", "degree of at most 12"),
        ("airyai(10^900) + x", "none beyond 1000"),
        ("floor(exp(2000)) + x", "cannot work out a number"),
        ("x % 0", r"Mod\(x, y\) needs"),
        ("x" + " % y" * 60, "nested deeper"),
    ],
)
def test_what_cannot_be_computed_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        parse(formula)


def test_primitives_by_name_class_or_definition():
    wanted = ["erfc", "ERFC", sympy.erfc, Lambda(y, sympy.erfc(y)), sympy.sqrt, "%", "mod4"]
    found = resolve_primitives([*wanted, "besselj0", "Heaviside"])
    forms = [sympy.erfc(x), sympy.sqrt(x), x % y, x % 4, sympy.besselj(0, x), sympy.Heaviside(x)]
    assert [primitive.form.expr for primitive in found] == forms
    assert pickle.loads(pickle.dumps(found)) == found
    for item in (sympy.hankel1, "mathieuc", Lambda(x, sympy.mathieuc(1, 2, x))):
        with pytest.raises(ValueError, match="not a real function that S"):
            resolve_primitives([item])


def test_domains_poles_and_intervals():
    assert domain_of(parse("bessely(0, x - 1) + hyp1f1(1/2, 2, y/1000)")).has(x > 1)
    assert singular_parts(parse("bessely(0, x)"), {x: (-1, 1)}) == [x]
    assert singular_parts(parse("bessely(0, x)"), {x: (1, 2)}) == []
    assert float(mpmath.bessely(0, 1.5)) in enclose(parse("bessely(0, x)"), {x: (1, 2)})
    assert float(mpmath.ellipk(0)) in enclose(parse("elliptic_k(x)"), {x: (0, 0)})
    assert -1.5 in enclose(parse("polygamma(2, x)"), {x: (1, 2)})


def test_the_builder_leaves_out_what_sympy_would_take_long_over():
    builder = Builder()
    slow, quick = (builder.canonical(parse(f"tanh(x + 1/(y + x^{k})^{k}) - y")) for k in (4, 1))
    assert builder.apply(sympy.Abs, slow) is builder.undefined
    assert builder.apply(sympy.Max, slow, builder.one) is builder.undefined
    assert builder.apply(sympy.Abs, quick).expr == abs(quick.expr)
    assert builder.apply(sympy.Mod, quick, builder.zero) is builder.undefined
    power = builder.canonical(parse("(x + y + 1)^60"))
    assert builder.apply(sympy.Mod, power, builder.intern(y)) is builder.undefined


def test_scipy_is_not_imported_until_it_is_needed():
    code = "import sys, symgp.algebra.parsing as p; p.parse('erfc(x) % 2'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"scipy.special" not in modules
