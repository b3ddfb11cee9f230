"""Writing a formula's numbers in terms of the constants that the user named."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import combinations, islice, product

import sympy

from symgp.constants.recognition import as_written, best_match
from symgp.inference.noise_models import Additive
from symgp.inference.uncertainty import fitted_constants
from symgp.semantics.dataset import Dataset

_POWERS = tuple(map(Fraction, ["1", "-1", "2", "-2", "1/2", "-1/2", "3", "-3", "4", "-4"]))
_MOST_FACTORS, _MOST_PRODUCTS = 3, 1500
# The user expects these constants, so a weaker match is believed than for pi.
_MAX_CHANCE = 0.01
_LONG = 1000
_FINEST = 2e-15


def with_named_constants(expr: sympy.Expr, named: Mapping[str, float], data: Dataset) -> sympy.Expr:
    """Each long number that is a simple multiple of a product of their powers, as that product."""
    floated = _floated(expr)
    constants, _ = fitted_constants(floated, data, Additive())
    forms = {}
    for constant in constants:
        size = abs(constant.value)
        # The value was rounded to a fraction of its error.
        form = _form(size, max(1.1 * constant.standard_error, _FINEST * size), named)
        if form is not None:
            forms[sympy.Float(size)], forms[sympy.Float(-size)] = form, -form
    return _floated(expr, forms) if forms else expr


def _floated(expr: sympy.Expr, forms: Mapping[sympy.Expr, sympy.Expr] | None = None) -> sympy.Expr:
    """With each long numeric part as one float; or, given `forms`, as its form if it has one."""
    if expr.is_number:
        is_long = any(n.is_Float or abs(n.p) * n.q > _LONG for n in expr.atoms(sympy.Number))
        value = sympy.Float(float(expr))
        return expr if not is_long else value if forms is None else forms.get(value, expr)
    args = expr.args
    if expr.is_Add or expr.is_Mul:
        numbers = [arg for arg in args if arg.is_number]
        args = (*(arg for arg in args if not arg.is_number), expr.func(*numbers))
    return expr.func(*(_floated(arg, forms) for arg in args)) if args else expr


def _form(value: float, error: float, named: Mapping[str, float]) -> sympy.Expr | None:
    alone = best_match(value, error)
    # A number that is simple as it stands must become simpler still.
    best, least = None, _MAX_CHANCE if alone is None else alone.chance
    for tried, powers in enumerate(islice(_products(named), _MOST_PRODUCTS), start=1):
        logarithm = sum(power * math.log(abs(named[name])) for name, power in powers)
        if abs(math.log(value) - logarithm) > math.log(1e4):
            continue
        size = math.prod(abs(named[name]) ** float(power) for name, power in powers)
        match = best_match(value / size, error / size, least / tried) if size else None
        if match and match.value and not as_written(match.expr.as_coeff_Mul()[0]).is_Float:
            signed = (sympy.sign(named[name]) * sympy.Symbol(name) for name, _ in powers)
            factors = (
                base ** sympy.Rational(p) for base, (_, p) in zip(signed, powers, strict=True)
            )
            best, least = match.expr * sympy.Mul(*factors), 0.99 * match.chance * tried
    return best


def _products(named: Mapping[str, float]) -> Iterator[list[tuple[str, Fraction]]]:
    """The simplest first."""
    usable = [
        name for name, value in named.items() if 1e-70 < abs(value) < 1e70 and abs(value) != 1
    ]
    for count in range(1, _MOST_FACTORS + 1):
        for places in sorted(product(range(len(_POWERS)), repeat=count), key=sum):
            for names in combinations(usable, count):
                yield [(name, _POWERS[place]) for name, place in zip(names, places, strict=True)]
