import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import symgp
from symgp.algebra.canonical import Builder
from symgp.cli.output import as_json
from symgp.report import notebook
from symgp.report.equations import Typesetter
from symgp.report.printed import as_text
from symgp.report.repeats import with_definitions
from symgp.semantics.values import evaluate
from symgp.testing.strategies import NAMES, SYMBOLS, expressions
from tests.report.runs import run_of

TWICE = "(x + exp(1/x))*(sqrt(x)*(x + exp(1/x)) + log(x))"
ROWS = np.random.default_rng(0).uniform(0.2, 1.2, (3, 50))


@pytest.mark.parametrize(
    ("formula", "lines"),
    {
        TWICE: "u = x + exp(1/x); main = u*(u*sqrt(x) + log(x))",
        "x + exp(1/x) + y + sin(x + exp(1/x) + z)": "u = x + exp(1/x); main = u + y + sin(u + z)",
        "(x + exp(1/x))/(3 - 2*x - 2*exp(1/x))": "u = x + exp(1/x); main = u/(3 - 2*u)",
        "1.5*x - 1.5*exp(1/x) + sin(x - exp(1/x))": "u = x - exp(1/x); main = 1.5*u + sin(u)",
        "z*sin(x)*log(y) + cos(2*sin(x)*log(y))": "u = log(y)*sin(x); main = u*z + cos(2*u)",
        "exp(x*y/z)/(x*y/z + sin(x*y/z))": "u = x*y/z; main = exp(u)/(u + sin(u))",
        "x/(1 + x*y*z) + sin(y/(1 + x*y*z))": "u = x*y*z + 1; main = sin(y/u) + x/u",
        "(x**2 + y**2)*sin(z*log(x**2 + y**2 + 1) + 2)/(1 + sin(z*log(x**2 + y**2 + 1) + 2))": (
            "u1 = x**2 + y**2; u2 = sin(z*log(u1 + 1) + 2); main = u1*u2/(u2 + 1)"
        ),
    }.items(),
)
def test_a_repeated_part_is_named(formula, lines):
    assert str(with_definitions(symgp.parse(formula))).replace("\n", "; ") == lines


@pytest.mark.parametrize(
    "formula",
    [
        "x**2*sin(x**2) + exp(x**2) + log(x**2)",
        "x**2*y/z**3 + sin(x**2*y/z**3)",
        "(x - y)*exp(x - y)",
        "(x**2 + 1)*log(x**2 + 1)",
        "sin(0.3*x + 0.7*exp(y)) + cos(0.6*x + 1.4*exp(y))",
        "sin(0.027*x - 52.65) + cos(0.027*x - 52.65) + tanh(0.027*x - 52.65)",
    ],
)
def test_a_name_that_would_not_help_is_not_given(formula):
    expr = symgp.parse(formula)
    assert with_definitions(expr) == symgp.Program((), (expr,))


@given(
    st.lists(expressions(), min_size=2, max_size=2),
    st.lists(expressions(max_leaves=5), min_size=3, max_size=3),
    st.sampled_from([1, -1, 2, 0.37]),
)
def test_writing_the_definitions_out_gives_the_formula_back(parts, outlines, factor):
    builder = Builder()
    nodes = [builder.intern(part) for part in parts]
    nodes.insert(0, builder.scale(factor, builder.add(nodes)))
    bound = dict(zip(map(builder.intern, SYMBOLS), nodes, strict=True))
    first, second, third = (builder.substitute(builder.intern(e), bound) for e in outlines)
    expr = builder.add([first, builder.mul([second, builder.apply(sympy.sin, third)])]).expr
    program = with_definitions(expr)
    (back,) = program.flat()
    # SymPy may multiply a sum out in one and not in the other, which changes the rounding.
    values = [evaluate(each, NAMES, ROWS) for each in (back, expr)]
    assert back == expr or np.isclose(*values, equal_nan=True).mean() > 0.8
    sides = [program.output, *(body.expr for _, body in program.definitions)]
    for name, _ in program.definitions:
        assert sum(side.count(sympy.Symbol(name)) for side in sides) > 1


def test_a_name_is_unlike_those_of_columns_constants_and_the_target():
    expr = symgp.parse(TWICE)
    run = run_of(expr, ("x", "u_0", "v (m/s)"), target="w")
    assert "\nw = z*(sqrt(x)*z + log(x))\n  where z = x + exp(1/x)\n" in as_text(run)
    assert r"g &= x + e^{\frac{1}{x}}" in Typesetter(run, {"x": "x", "u_0": "z"}).equation()
    assert with_definitions(expr, "uvwzgh").definitions[0][0] == "uu"


def test_it_is_shown_to_people_and_programs_get_the_whole():
    x = np.linspace(1, 3, 30)
    y = (x + np.exp(1.2345678 / x)) * (np.sqrt(x) * (x + np.exp(1.2345678 / x)) + np.log(x))
    model = symgp.fit_formula(TWICE.replace("1/x", "k/x"), {"x": x}, y)
    assert "\ny = u*(u*sqrt(x) + log(x))\n  where u = x + exp(1.23456" in str(model)
    assert r"u &= x + e^{\frac{k}{x}}" in model.latex_equation(named_constants=True)
    assert r"\quad u = x + e^{\frac{k}{x}}" in notebook.as_html(model.run_)
    assert model.sympy().free_symbols == {sympy.Symbol("x")}
    assert model.latex() in model.latex_equation(definitions=False, width=60)
    assert symgp.text(model.sympy()) in as_json([model.run_])


def test_constants_follow_the_order_of_the_lines():
    run = run_of(symgp.parse("exp(1.2345678*x)*(x + 3.5) + 7.5*sin(exp(1.2345678*x))"))
    lines = as_text(run).splitlines()
    constants = next(line for line in lines if line.startswith("Constants")).split()
    assert constants[1::3] == ["3.5", "7.5", "1.2345678"]
    assert "u &= e^{c_{1} x}" in Typesetter(run).equation(named=True)


def test_a_part_that_is_named_for_its_width_has_another_letter():
    x = sympy.Symbol("x")
    long_sum = sum((k + 0.2345) * x**k for k in range(1, 12))
    source = Typesetter(run_of(symgp.parse(TWICE) / long_sum)).equation()
    assert "u &= x + e" in source and "v_{1} &=" in source and "u_{" not in source
