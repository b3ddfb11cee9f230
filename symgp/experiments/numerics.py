"""Values of formulas over x0, x1, ..., by means that share nothing with the search.

Data and verdicts come from here, so that a fault in symgp's own evaluator cannot hide itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

import mpmath
import numpy as np
import sympy
from numpy.typing import NDArray
from sympy.utilities.lambdify import implemented_function

Array = NDArray[np.float64]


def column_symbols(count: int) -> tuple[sympy.Symbol, ...]:
    """The symbols x0, x1, ... of a table with `count` columns."""
    return tuple(sympy.symbols(f"x:{count}"))


def count_nodes(formula: sympy.Expr) -> int:
    """The size of SymPy's tree, in which a number is one node."""
    return sum(1 for _ in sympy.preorder_traversal(formula))


def _opaque(name: str) -> type:
    """A function that evaluates as the one of this name, but of which SymPy knows nothing."""

    def value(z: Any) -> Any:
        return getattr(mpmath if isinstance(z, mpmath.mpf | mpmath.mpc) else np, name)(z)

    return implemented_function(f"opaque_{name}", value)


_OPAQUE = {head: _opaque(head.__name__) for head in (sympy.tanh, sympy.sinh, sympy.cosh)}


def inert(formula: sympy.Expr) -> sympy.Expr:
    """Hide hyperbolic functions from SymPy, whose reasoning on nested ones takes minutes."""
    if formula.is_Atom or formula.is_number:
        return formula
    return _OPAQUE.get(formula.func, formula.func)(*map(inert, formula.args))


def numpy_function(formula: sympy.Expr, arguments: Sequence[sympy.Symbol]) -> Callable[..., Any]:
    """Compile a formula. It gives NaN outside its domain, silently, and allows a complex step."""
    analytic_abs = dict.fromkeys(("Abs", "abs"), lambda z: z * np.sign(np.real(z)))
    function = sympy.lambdify(
        arguments, formula, [analytic_abs, "scipy", "numpy"], docstring_limit=0
    )
    return np.errstate(all="ignore")(function)


def to_double(number: sympy.Expr) -> np.float64:
    """The nearest double, or NaN for a number that is not real."""
    value = number.evalf(20)
    return np.float64(value if value.is_real else np.nan)


def evaluate(formula: sympy.Expr, X: Array) -> Array:
    """The formula's value on each row of X, or NaN outside its domain.

    >>> x0, x1 = column_symbols(2)
    >>> evaluate(sympy.sqrt(x0) / x1, np.array([[4.0, 8.0], [-1.0, 1.0]]))
    array([0.25,  nan])
    """
    # Numbers go in as arguments: printed, they would be cut to 15 digits or overflow NumPy's ints.
    numbers = list(dict.fromkeys(p for p in sympy.preorder_traversal(formula) if p.is_number))
    slots = sympy.symbols(f"c:{len(numbers)}")
    function = numpy_function(
        formula.xreplace(dict(zip(numbers, slots, strict=True))),
        [*column_symbols(X.shape[1]), *slots],
    )
    return function(*X.T, *map(to_double, numbers)) + np.zeros(len(X))
