"""The kit's strategies, with reference values and samples for property tests."""

import mpmath
import numpy as np
import sympy

from symgp.algebra.language import Language, Limits
from symgp.algebra.primitives import DEFAULT_NAMES, Defined, Primitive, resolve_primitives
from symgp.semantics.dataset import Dataset
from symgp.testing.strategies import NAMES, SYMBOLS, expressions
from symgp.testing.strategies import build as build
from symgp.testing.strategies import recipes as recipes

formulas = expressions
POINTS = np.array([(0.71, 0.43, 0.29), (1.7, 2.3, 0.9), (-0.61, 0.83, -1.31), (-2.2, -0.35, 0.57)])

_U = sympy.Symbol("u")
LOGISTIC = sympy.Lambda(_U, 1 / (1 + sympy.exp(-_U)))
UNUSUAL = ("+", "-", "*", "/", "sqrt", "exp", "abs", "min", "max", "erf", "gamma", "cbrt", LOGISTIC)
_IN_MPMATH = {
    "Add": lambda *terms: mpmath.fsum(terms),
    "Mul": lambda *factors: mpmath.fprod(factors),
    **{"Pow": mpmath.power, "Abs": abs, "Min": min, "Max": max},
}


def rebuilt(expr):
    return expr.func(*map(rebuilt, expr.args)) if expr.args else expr


def true_value(tree, point, digits=50):
    """A recipe's or an expression's value by mpmath alone, or None if some part is not real."""
    with mpmath.workdps(digits):
        try:
            return _true_value(tree, dict(zip(SYMBOLS, point, strict=True)))
        except (ArithmeticError, ValueError):
            return None


def _true_value(tree, point):
    if isinstance(tree, tuple):
        arguments = [_true_value(part, point) for part in tree[1:]]
        value = _true_value(
            tree[0].form.expr, dict(zip(tree[0].form.variables, arguments, strict=True))
        )
    elif isinstance(tree, Defined):
        return _true_value((Primitive("f", tree.definition), *tree.args), point)
    elif (expr := sympy.S(tree)).is_Symbol:
        value = mpmath.mpf(point[expr])
    elif expr.args:
        name = type(expr).__name__
        function = _IN_MPMATH.get(name) or getattr(mpmath, name)
        value = function(*(_true_value(arg, point) for arg in expr.args))
    else:
        value = expr._to_mpmath(mpmath.mp.prec) * mpmath.mpf(1)
    if not isinstance(value, mpmath.mpf) or mpmath.isnan(value) or mpmath.isinf(value):
        raise ValueError("not a real number")
    if value and not 1e-200 < abs(value) < 1e200:
        raise OverflowError
    return value


def stable_value(tree, point):
    """The true value as a float, or None where it is undefined or rounding could move it."""
    value, coarse = true_value(tree, point), true_value(tree, point, digits=12)
    if value is None or coarse is None or abs(value - coarse) > 1e-9 * abs(value):
        return None
    return float(value)


def sample(formula, rows=80, low=1.0, high=3.0, seed=0, noise=0.0):
    """A `Dataset` in x, y and z."""
    rng = np.random.default_rng(seed)
    columns = rng.uniform(low, high, (3, rows))
    target = sympy.lambdify(SYMBOLS, formula, ["scipy", "numpy"])(*columns)
    return Dataset.of(NAMES, columns, target + noise * rng.normal(size=rows))


def language_of(names=DEFAULT_NAMES, **limits):
    return Language(SYMBOLS, resolve_primitives(names), Limits(**limits))
