import pytest
import sympy
from sympy import Abs, Float, Min, Rational, Symbol, asin, cos, log, sin, sqrt, tanh

from symgp.algebra.parsing import ParseLimits, parse

x, y, z = sympy.symbols("x y z")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x - y - z", x - y - z),
        ("x / y / z * 2", 2 * x / (y * z)),
        ("-x^2", -(x**2)),
        ("x**y**z", x ** (y**z)),
        ("2^-x*y", y * 2**-x),
        ("x - -y", x + y),
        ("1/3", Rational(1, 3)),
        ("2*(x + 1)*y", sympy.Mul(2, x + 1, y)),
        ("pi*E", sympy.pi * sympy.E),
        ("ln(x) + arcsin(y) + Abs(z)", log(x) + asin(y) + Abs(z)),
        ("Min(x, y, z)", Min(x, y, z)),
        ("div(add(x, y), sqrt(z))", (x + y) / sqrt(z)),
        ("cbrt(-64)", -4),
        ("I*S*lambda", Symbol("I") * Symbol("S") * Symbol("lambda")),
        ("`a``b` + `flow rate` + 温度", Symbol("a`b") + Symbol("flow rate") + Symbol("温度")),
        ("cos(x + 2*y*tanh(1 + tanh(x)))", cos(x + 2 * y * tanh(1 + tanh(x)))),
    ],
)
def test_reads(text, expected):
    assert parse(text) == expected


def test_columns_win_over_constants_but_not_over_calls():
    E, pi, gamma = sympy.symbols("E pi gamma")
    assert parse("E + pi*gamma(gamma)", ["E", "pi", "gamma"]) == E + pi * sympy.gamma(gamma)


def test_decimals_keep_every_digit():
    assert parse("0.30000000000000004") == Float(0.1 + 0.2)
    assert parse("0.10000000000000001") == Float(0.1)
    long = "1.234567890123456789012345678901"
    assert str(parse(long)) == long
    assert parse("1e-400") > 0
    assert parse("1.25e-3*x", exact_decimals=True) == x / 800


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found the end"),
        ("2x", "character 2"),
        ("(x", r"'\)'"),
        ("x.real", "found '.'"),
        ("w + x", "unknown name 'w'"),
        ('__import__("os")', "unknown function"),
        ("sin(x, x)", "takes 1 argument"),
        ("x/0", "no real value"),
        ("sqrt(-1)*x", "no real value"),
        ("9**9**9**9 + x", "1000 digits"),
        ("9.0**9.0**9.0**9.0", "1000 digits"),
        ("(2*x)**(10**100)", "1000 digits"),
        ("exp(10**100*log(2))", "1000 digits"),
        ("exp(exp(exp(exp(10))))", "1000 digits"),
        ("gamma(10**9)", "1000 digits"),
        ("acos(cos(10**300))", "cannot work out"),
        ("12**(99999999/100000000)", "1000 digits"),
        ("12**(1/97)*12**(1/91)*12**(1/83)*12**(1/79)", "1000 digits"),
        ("1e99999999999999999999", "1000 digits"),
        ("sin(" * 300 + "x" + ")" * 300, "50 levels"),
        ("x^" * 300 + "x", "50 levels"),
        ("x+" * 6000 + "x", "limit is 10000"),
        ("max(" + ",".join(f"x^{n}" for n in range(20)) + ")", "at most 16"),
    ],
    ids=lambda value: value[:20],
)
def test_refuses(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text, ["x"])


def test_limits_can_be_raised():
    assert parse("sin(" * 60 + "x" + ")" * 60, limits=ParseLimits(depth=60)).count(sin) == 60
    assert parse("x+" * 6000 + "x", limits=ParseLimits(length=20_000)) == 6001 * x


def test_nested_hyperbolic_functions_finish():
    assert parse("sqrt(1 + tanh(" * 12 + "x" + "))" * 12).count(tanh) == 12


def test_high_powers_in_an_exponent_finish():
    assert parse("(2^(x^9000))^y").base.exp == x**9000
