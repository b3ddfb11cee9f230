import pickle

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings

from symgp.algebra.language import Language, Limits
from symgp.algebra.parsing import parse
from symgp.algebra.primitives import DEFAULT_NAMES, resolve_primitives
from symgp.algebra.simplification import simplify
from symgp.semantics.values import evaluate
from tests.strategies import SYMBOLS, build, rebuilt, recipes

x, y, z = SYMBOLS


def language(names=DEFAULT_NAMES, max_size=80):
    return Language(SYMBOLS, resolve_primitives(names), Limits(max_size))


@pytest.mark.parametrize(
    ("given_form", "written"),
    [
        ("x*z/sqrt(z**2 - y**2)", "x/sqrt(1 - y**2/z**2)"),
        ("x*exp(z)/y - x*exp(z)/z", "x*exp(z)*(1/y - 1/z)"),
        ("sqrt(x**2 - 2*x*y + y**2 + z**2 - 6*z + 9)", "sqrt((x - y)**2 + (z - 3)**2)"),
        ("exp(-x**2/(2*z**2))*exp(x*y/z**2)*exp(-y**2/(2*z**2))", "exp(-(x - y)**2/(2*z**2))"),
        ("exp(-1/2)*exp(x - x**2/2)", "exp(-(x - 1)**2/2)"),
        ("x**2 + 0.2469134*x + 0.01524155677489", "(x + 0.1234567)**2"),
        ("x**3 + 3*x**2 + 3*x + 1", "(x + 1)**3"),
        ("x*y - x - y + 1", "(x - 1)*(y - 1)"),
        ("2*x - 6 - x*y/z + 3*y/z", "(x - 3)*(2 - y/z)"),
        ("(x**2 - 1)/(x - 1)", "x + 1"),
        ("(x*y + y + z)/(x + 1)", "y + z/(x + 1)"),
        ("1 + x/(1 - x)", "1/(1 - x)"),
        ("z/(1 + y/x)", "z*x/(x + y)"),
        ("169*(x + 35/26)**2/25", "(13*x/5 + 7/2)**2"),
        ("sqrt(x)*sqrt(y)/sqrt(z)", "sqrt(x*y/z)"),
        ("1/2 - cos(2*x)/2", "sin(x)**2"),
        ("sin(x)**2 + cos(x)**2", "1"),
        ("cos(x)*cos(y) + sin(x)*sin(y)", "cos(x - y)"),
        ("sin(x)*cos(y) - cos(x)*sin(y)", "sin(x - y)"),
        ("cos(x + y) - cos(x - y)", "-2*sin(x)*sin(y)"),
        ("pi/2 - asin(x)", "acos(x)"),
        ("log(x) - log(y)", "log(x/y)"),
        ("log(3*x/2 + 1) + log(2)", "log(3*x + 2)"),
        ("exp(x*log(2))", "2**x"),
        ("(exp(2*x) - 1)/(exp(2*x) + 1)", "tanh(x)"),
        ("1 - 2/(exp(2*x) + 1)", "tanh(x)"),
        ("1/2 + tanh(x/2)/2", "1/(1 + exp(-x))"),
    ],
)
def test_finds_the_form_that_a_person_writes(given_form, written):
    assert simplify(parse(given_form), language(), positive="xyz") == parse(written)


@pytest.mark.parametrize(
    "text",
    [
        "4*x**4 + 3*x**3 + 2*x**2 + x",
        "sqrt(x**2 + y**2 - 2*x*y*cos(z))",
        "x*(cos(y) + z*cos(y)**2)",
        "3.39*x**2 + 2.12*x + 1.78",
        "exp(-x**2/2)/sqrt(2*pi)",
        "sqrt(x**2 + y**2)",
    ],
)
def test_leaves_a_written_form_alone(text):
    assert simplify(parse(text), language(), positive="xyz") == parse(text)


def test_assumes_only_the_signs_that_it_is_given():
    root = sympy.sqrt(x**2)
    assert simplify(root, language(), positive=[y]) == root
    assert simplify(root, language(), positive=[x]) == x
    assert simplify(sympy.Symbol("x", positive=True) + 1, language()) == x + 1


def test_uses_only_the_primitives_offered():
    total = (sympy.exp(x) + sympy.exp(-x)) / 2
    assert not simplify(total, language()).has(sympy.cosh)
    assert simplify(total, language([*DEFAULT_NAMES, "cosh"])) == sympy.cosh(x)
    quotient = parse("(exp(2*x) - 1)/(exp(2*x) + 1)")
    assert not simplify(quotient, language(["+", "*", "/", "exp"])).has(sympy.tanh)


@pytest.mark.parametrize(
    "text", ["(x + y + z + 1)**900/(x**700 - 1)", "(x**999 - y**999)/(x**998 - z**997)"]
)
def test_refuses_the_work_of_a_huge_expansion(text):
    assert simplify(parse(text), language()) == parse(text)


@settings(max_examples=150)
@given(recipes(("add", "sub", "mul", "div", "sqrt", "square", "exp", "log", "sin", "cos"), 10))
def test_the_result_is_equal_allowed_no_larger_and_a_fixed_point(recipe):
    offered = language()
    node = build(offered.builder, recipe)
    assume(offered.allows(node))
    result = simplify(node.expr, offered, positive=[x])
    assert offered.allows(offered.builder.intern(result))
    assert offered.builder.intern(result).size <= node.size
    assert rebuilt(result) == result == pickle.loads(pickle.dumps(result))
    columns = np.random.default_rng(0).uniform([[0.1], [-2], [-2]], 2, (3, 40))
    before, after = (evaluate(expr, "xyz", columns) for expr in (node.expr, result))
    defined = np.abs(before) < 1e6
    np.testing.assert_allclose(after[defined], before[defined], rtol=1e-6, atol=1e-8)
