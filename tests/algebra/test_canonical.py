import pickle
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from sympy import Rational, cos, exp, log, sin

from symgp.algebra.canonical import Builder
from symgp.algebra.primitives import BUILT_IN, DEFAULT_NAMES
from symgp.algebra.sites import pick_site, replace, walk
from symgp.algebra.skeleton import Skeletons
from tests.strategies import (
    POINTS,
    SYMBOLS,
    UNUSUAL,
    build,
    formulas,
    language_of,
    rebuilt,
    recipes,
    stable_value,
    true_value,
)

x, y, z = SYMBOLS
both_sets = pytest.mark.parametrize("names", [DEFAULT_NAMES, UNUSUAL], ids=["default", "unusual"])


def made(recipe):
    """The canonical form of a recipe whose primitives are given by name."""

    def resolved(part):
        return (BUILT_IN[part[0]], *map(resolved, part[1:])) if isinstance(part, tuple) else part

    return build(Builder(), resolved(recipe)).expr


@both_sets
def test_it_is_a_fixed_point_of_sympy_and_of_pickling(names):
    @given(recipes(names))
    @settings(max_examples=150)
    def check(recipe):
        node = build(Builder(), recipe)
        assert rebuilt(node.expr) == node.expr
        assert pickle.loads(pickle.dumps(node.expr)) == node.expr
        assert node.size == len(list(sympy.preorder_traversal(node.expr)))

    check()


@both_sets
def test_it_has_the_value_that_was_asked_for(names):
    @given(recipes(names))
    @settings(max_examples=150)
    def check(recipe):
        expr = build(Builder(), recipe).expr
        for point in POINTS:
            wanted = stable_value(recipe, point)
            if wanted is not None and expr is not sympy.nan:
                assert float(true_value(expr, point)) == pytest.approx(wanted, rel=1e-9, abs=1e-12)

    check()


@pytest.mark.parametrize(
    "recipe",
    [
        ("log", -1), ("log", 0), ("sqrt", -3), ("asin", 2), ("gamma", -3), ("exp", 1000),
        ("div", x, ("sub", y, y)), ("pow", -2, x), ("pow", -8, Fraction(1, 3)),
        ("mul", 0, ("log", -1)), ("pow", ("log", -1), 0), ("max", x, ("sqrt", -1)),
        ("abs", ("log", -1)), ("cbrt", ("log", -1)), ("add", x, ("div", 1, 0)),
    ],
    ids=str,
)  # fmt: skip
def test_what_is_not_real_is_nan(recipe):
    assert made(recipe) is sympy.nan


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (("log", ("exp", x)), x),
        (("sqrt", ("square", x)), sympy.sqrt(x**2)),
        (("cos", ("sub", y, x)), cos(x - y)),
        (("mul", 2, ("add", x, 1)), 2 * x + 2),
        (("div", ("exp", x), ("exp", x)), 1),
        (("pow", Fraction(2, 3), -2), Rational(9, 4)),
        (("max", x, ("max", z, y)), sympy.Max(x, y, z)),
    ],
    ids=str,
)
def test_known_forms(recipe, expected):
    assert made(recipe) == expected


def test_huge_powers_are_never_built():
    assert made(("pow", 9, ("pow", 9, ("pow", 9, 9)))) is sympy.nan
    tower = ("mul", 7, x)
    for _ in range(12):
        tower = ("pow", tower, 16)
    assert made(tower) is sympy.nan
    assert made(("pow", 3, 200)).is_Float


@given(formulas())
def test_equal_expressions_share_one_record_also_after_a_release(expr):
    builder = Builder()
    builder.intern(sin(x * y + 17))
    node, before = builder.intern(expr), len(builder)
    builder.keep_only([expr])
    assert len(builder) < before
    assert builder.intern(rebuilt(expr)) is node


@given(formulas())
def test_sites_can_all_be_picked_and_put_back(expr):
    builder = Builder()
    root = builder.intern(expr)
    for inner, count in ((True, root.inner), (False, root.size - root.inner)):
        picked = [pick_site(root, (rank + 0.5) / count, inner) for rank in range(count)]
        assert picked == [site for site in walk(root) if bool(site[1].args) == inner]
    assert all(replace(builder, root, path, part) is root for path, part in walk(root))


@pytest.mark.parametrize(
    "expr",
    [
        1 / x,
        sympy.sqrt(x),
        x**y,
        x**0.3,
        cos(x),
        sympy.nan,
        sympy.Symbol("w"),
        sin(sin(sin(sin(x)))),
        x * y * z + x * y + 1,
    ],
)
def test_a_language_refuses_other_primitives_and_large_formulas(expr):
    language = language_of(["+", "*", "sin"], max_size=8, max_depth=3)
    assert language.allows(language.builder.intern(sin(x) + 2 * y))
    assert not language.allows(language.builder.intern(expr))


def test_a_skeleton_forgets_coefficients_but_not_structure():
    builder, skeletons = Builder(), Skeletons()

    def key(expr):
        return skeletons.of(builder.intern(expr))[1]

    assert key(2.5 * sin(3 * x + 1) + y) == key(sin(x) - 0.2 * y + 4)
    distinct = [x, y, x + y, x * y, x / y, y / x, 1 / x, x**-2, x**y, y**x, sin(x), exp(x), log(x)]
    assert len(set(map(key, distinct))) == len(distinct)


@pytest.mark.parametrize("rate", [-2.5, 2.5, -2])
def test_the_sign_of_a_float_in_an_exponent_counts_as_it_does_for_sympy(rate):
    builder, inner = Builder(), -1 + 2 * exp(rate * x)
    built = builder.apply(sin, builder.canonical(inner)).expr
    assert built == sin(inner) == rebuilt(built)
