"""Rewritings by SymPy's own functions, for formulas with any function and numbers of any length.

Many hold only for some signs of the variables, or up to a constant, so the caller must check each
form. They take milliseconds, where the identities of the other modules take microseconds.
"""

from __future__ import annotations

from collections.abc import Iterator

import sympy
from sympy.simplify.fu import TR2i, TR10i
from sympy.simplify.trigsimp import exptrigsimp

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.rewriting.readability import tree_length
from symgp.algebra.rewriting.rules import Forms

# The time of SymPy's functions has no bound, so longer formulas are kept from them.
_MAX_LENGTH = 120
_HALF_PI = sympy.pi / 2


def sympy_forms(table: InternTable, node: Interned) -> Forms:
    """The forms that SymPy offers for a whole formula."""
    expr = node.expr
    with_plain_powers = expr.replace(_is_exponential, _plain_power)
    yield table.intern(with_plain_powers)
    if tree_length(expr) > _MAX_LENGTH:
        return
    yield from map(table.intern, _joined_powers(with_plain_powers))
    yield table.intern(expr.replace(_is_negative_product, _without_minus))
    if expr.has(sympy.Float):  # Moving a Float about would round it again.
        return
    for rule in (_rational_forms, _logarithmic_forms, _hyperbolic_forms, _wave_forms, _arc_forms):
        yield from map(table.intern, rule(expr))


def _is_exponential(part: sympy.Expr) -> bool:
    return isinstance(part, sympy.exp) or (part.is_Pow and not part.exp.is_number)


def _plain_power(power: sympy.Expr) -> sympy.Expr:
    """`exp(n*log(7))` and `49**(n/2)` are `7**n`."""
    base, exponent = power.as_base_exp()
    if base.is_Integer and base > 1 and (root := sympy.perfect_power(base)):
        return min(power, sympy.Integer(root[0]) ** (root[1] * exponent), key=tree_length)
    if base != sympy.E:
        return power
    factors, rest = [], []
    for term in sympy.Add.make_args(exponent):
        logarithms = [f for f in sympy.Mul.make_args(term) if isinstance(f, sympy.log)]
        if len(logarithms) == 1:
            factors.append(logarithms[0].args[0] ** (term / logarithms[0]))
        else:
            rest.append(term)
    return sympy.Mul(*factors, sympy.exp(sympy.Add(*rest)))


def _joined_powers(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    # These would write 10*2**n as 5*2**(n + 1).
    if not any(p.base.is_Rational and p.exp.free_symbols for p in expr.atoms(sympy.Pow)):
        yield sympy.powdenest(expr, force=True)
        yield sympy.powsimp(expr)


def _is_negative_product(part: sympy.Expr) -> bool:
    return part.is_Mul and part.args[0].is_negative


def _without_minus(product: sympy.Expr) -> sympy.Expr:
    """`-1/(x - 1)` is `1/(1 - x)`."""
    for factor in product.args:
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_odd:
            return -product / factor * (-base) ** exponent
    return product


def _rational_forms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    for rewrite in (sympy.expand, sympy.factor_terms, sympy.together, sympy.factor):
        yield rewrite(expr)


def _logarithmic_forms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    if not expr.has(sympy.log):
        return
    yield expr.replace(sympy.log, _unscaled_logarithm)
    combined = sympy.logcombine(expr, force=True)
    if all(power.exp.is_Integer for power in combined.atoms(sympy.Pow) - expr.atoms(sympy.Pow)):
        yield combined
    yield sympy.expand(expr, force=True)
    factored = expr.replace(sympy.log, lambda argument: sympy.log(sympy.factor(argument)))
    yield sympy.expand_log(factored, force=True)


def _unscaled_logarithm(argument: sympy.Expr) -> sympy.Expr:
    """The logarithm without its argument's constant factor, which an antiderivative can spare."""
    scale, rest = sympy.factor_terms(argument).as_independent(*argument.free_symbols, as_Add=False)
    return sympy.log(sympy.sign(scale) * rest if argument.free_symbols else argument)


def _hyperbolic_forms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    if expr.has(sympy.exp, sympy.sinh, sympy.cosh, sympy.tanh):
        yield exptrigsimp(expr)
        yield sympy.factor(expr.rewrite(sympy.exp))


def _wave_forms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """Quotients as tangents, products as waves of a sum, and SymPy's general simplification."""
    if expr.has(sympy.sin, sympy.cos, sympy.tan):
        for rewrite in (TR2i, TR10i, sympy.trigsimp):
            yield rewrite(expr)


def _arc_forms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """The formula with one inverse circular function in terms of another."""
    for call in sympy.ordered(expr.atoms(sympy.atan, sympy.asin, sympy.acos)):
        for other in _other_arcs(call):
            changed = expr.xreplace({call: other})
            yield changed
            yield sympy.expand_mul(changed)


def _other_arcs(call: sympy.Expr) -> Iterator[sympy.Expr]:
    (u,) = call.args
    if isinstance(call, sympy.atan):
        yield from (sign * _HALF_PI - sympy.atan(1 / u) for sign in (1, -1))
        return
    is_sine = isinstance(call, sympy.asin)
    yield _HALF_PI - (sympy.acos if is_sine else sympy.asin)(u)
    tangent = sympy.powdenest(sympy.sqrt(sympy.factor(u**2 / (1 - u**2))), force=True)
    yield sympy.atan(tangent if is_sine else 1 / tangent)
