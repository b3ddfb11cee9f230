"""The shortest way to write a formula, among rewritings that need only hold on its samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import sympy
from sympy.simplify.fu import TR2i, TR10i
from sympy.simplify.trigsimp import exptrigsimp

_ROUNDS = 3
_LARGEST = 120
_HALF_PI = sympy.pi / 2


def length(expr: sympy.Expr) -> float:
    """Nodes, with long numbers and functions counting for more, and signs for less."""
    if expr.is_Rational:
        return 1 + 0.4 * (math.log10(max(abs(expr.p), 1) * expr.q) + (expr.p < 0))
    if expr.is_Mul and expr.args[0] == -1:
        return 0.4 + (len(expr.args) > 2) + sum(map(length, expr.args[1:]))
    if expr.is_Pow and expr.exp == -1:
        return 0.8 + length(expr.base)
    return (1.5 if expr.is_Function else 1) + sum(map(length, expr.args))


def tidied(expr: sympy.Expr, holds: Callable[[sympy.Expr], bool]) -> sympy.Expr:
    """Shorter and shorter forms are proposed, and `holds` has the last word on each.

    >>> a = sympy.Symbol("a")
    >>> tidied(sympy.pi / 2 - sympy.atan(a), lambda form: form.subs(a, 1) == sympy.pi / 4)
    atan(1/a)
    """
    for _ in range(_ROUNDS):
        shorter = dict.fromkeys(form for form in _forms(expr) if length(form) < length(expr))
        if (best := next(filter(holds, sorted(shorter, key=length)), None)) is None:
            break
        expr = best
    return expr


def _forms(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    powers = expr.replace(_is_power, _plain_power)
    yield powers
    if length(expr) > _LARGEST:
        return
    # These would write 10*2**n as 5*2**(n + 1).
    if not any(
        power.base.is_Rational and power.exp.free_symbols for power in powers.atoms(sympy.Pow)
    ):
        yield from (sympy.powdenest(powers, force=True), sympy.powsimp(powers))
    yield expr.replace(lambda part: part.is_Mul and part.args[0].is_negative, _without_minus)
    if expr.has(sympy.Float):  # Moving a Float about would round it again.
        return
    yield from (sympy.expand(expr), sympy.factor_terms(expr), sympy.together(expr))
    yield sympy.factor(expr)
    if expr.has(sympy.log):
        yield expr.replace(sympy.log, _unscaled_logarithm)
        combined = sympy.logcombine(expr, force=True)
        if all(power.exp.is_Integer for power in combined.atoms(sympy.Pow) - expr.atoms(sympy.Pow)):
            yield combined
        yield sympy.expand(expr, force=True)
        yield sympy.expand_log(
            expr.replace(sympy.log, lambda u: sympy.log(sympy.factor(u))), force=True
        )
    if expr.has(sympy.exp, sympy.sinh, sympy.cosh, sympy.tanh):
        yield from (exptrigsimp(expr), sympy.factor(expr.rewrite(sympy.exp)))
    if expr.has(sympy.sin, sympy.cos, sympy.tan):
        yield from (TR2i(expr), TR10i(expr), sympy.trigsimp(expr))
    for call in sympy.ordered(expr.atoms(sympy.atan, sympy.asin, sympy.acos, sympy.asinh)):
        for other in _other_arcs(call):
            changed = expr.xreplace({call: other})
            yield from (changed, sympy.expand_mul(changed))


def _unscaled_logarithm(argument: sympy.Expr) -> sympy.Expr:
    """It differs by a constant, which an antiderivative can spare."""
    scale, rest = sympy.factor_terms(argument).as_independent(*argument.free_symbols, as_Add=False)
    return sympy.log(sympy.sign(scale) * rest if argument.free_symbols else argument)


def _without_minus(product: sympy.Expr) -> sympy.Expr:
    """-1/(x - 1) as 1/(1 - x)."""
    for factor in product.args:
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_odd:
            return -product / factor * (-base) ** exponent
    return product


def _is_power(part: sympy.Expr) -> bool:
    return isinstance(part, sympy.exp) or (part.is_Pow and not part.exp.is_number)


def _plain_power(power: sympy.Expr) -> sympy.Expr:
    """exp(n log(7)) and 49**(n/2) as 7**n."""
    base, exponent = power.as_base_exp()
    if base.is_Integer and base > 1 and (root := sympy.perfect_power(base)):
        return min(power, sympy.Integer(root[0]) ** (root[1] * exponent), key=length)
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


def _other_arcs(call: sympy.Expr) -> Iterator[sympy.Expr]:
    (u,) = call.args
    if isinstance(call, sympy.atan):
        yield from (sign * _HALF_PI - sympy.atan(1 / u) for sign in (1, -1))
    elif not isinstance(call, sympy.asinh):
        is_sine = isinstance(call, sympy.asin)
        yield _HALF_PI - (sympy.acos if is_sine else sympy.asin)(u)
        tangent = sympy.powdenest(sympy.sqrt(sympy.factor(u**2 / (1 - u**2))), force=True)
        yield sympy.atan(tangent if is_sine else 1 / tangent)
