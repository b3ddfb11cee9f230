"""Values whose intermediate results overflow, as those of exp(u)/(1 + exp(u)) do at u = 1000.

Each number is held as a sign and the logarithm of its size. That is quick enough for thousands of
trials, as higher precision is not. It can cost a few digits, so it is done only where doubles fail.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy  # Its subpackages load on first use.
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned, InternTable
from symgp.fitting.trial_values import TrialValues

_GROWING = (sympy.exp, sympy.cosh, sympy.sinh, sympy.gamma)


def may_overflow_harmlessly(expr: sympy.Expr) -> bool:
    """Whether a part that grows exponentially is offset by another, or by a logarithm or a root.

    >>> x = sympy.Symbol("x")
    >>> [may_overflow_harmlessly(f(1 + sympy.exp(x))) for f in (sympy.log, lambda u: 1 / u)]
    [True, False]
    """

    def grows(part: sympy.Basic) -> bool:
        powers = (power for power in part.atoms(Pow) if not power.exp.is_number)
        return part.has(*_GROWING, sympy.erfc) or any(True for _ in powers)

    return any(
        sum(map(grows, part.args)) > part.is_Mul
        for part in expr.atoms(Mul, Pow, sympy.log)
        if not part.is_Pow or (part.exp.is_Rational and not part.exp.is_Integer)
    )


def widely_evaluated(node: Interned, leaves: Mapping[sympy.Symbol, np.ndarray]) -> np.ndarray:
    """The node's values, given equally long arrays for its symbols. Use it within `np.errstate`.

    >>> x = sympy.Symbol("x")
    >>> softplus = InternTable().intern(sympy.log(1 + sympy.exp(x)))
    >>> with np.errstate(all="ignore"):
    ...     widely_evaluated(softplus, {x: np.array([2000.0])}).round(9)
    array([2000.])
    """
    return np.asarray(_plain(_signed_log(node, TrialValues(leaves))))


def _signed_log(node: Interned, values: TrialValues) -> tuple[Any, Any]:
    head = node.head
    if not node.args:
        return _split(values.of(node))
    args = [_signed_log(arg, values) for arg in node.args]
    if head is Mul:
        # The largest logarithms cancel first, so that they do not swallow the others' digits.
        sizes = np.array(np.broadcast_arrays(*(size for _, size in args)))
        ordered = np.take_along_axis(sizes, np.argsort(-np.abs(sizes), axis=0), axis=0)
        return math.prod(sign for sign, _ in args), sum(ordered)
    if head is Add:
        largest = np.nan_to_num(np.max(np.broadcast_arrays(*(size for _, size in args)), axis=0))
        sign, size = _split(sum(sign * np.exp(size - largest) for sign, size in args))
        return sign, size + largest
    (sign, size), last = args[0], _plain(args[-1])
    if head is Pow:
        return np.where((sign == 0) & (last < 0), np.nan, sign**last), size * last
    if head is sympy.exp:
        return 1.0, last
    if head is sympy.log:
        return _split(np.where(sign > 0, size, np.nan))
    if head is sympy.cosh:
        return 1.0, np.logaddexp(last, -last) - math.log(2)
    if head is sympy.sinh:
        return sign, np.abs(last) + np.log(-np.expm1(-2 * np.abs(last)) / 2)
    if head is sympy.erfc:
        return 1.0, math.log(2) + scipy.special.log_ndtr(-math.sqrt(2) * last)
    if head is sympy.gamma:
        return scipy.special.gammasgn(last), scipy.special.gammaln(last)
    stand_ins = sympy.symbols(f"u:{len(args)}")
    call = InternTable().intern(head(*stand_ins, evaluate=False))
    return _split(TrialValues(dict(zip(stand_ins, map(_plain, args), strict=True))).of(call))


def _split(values: Any) -> tuple[Any, Any]:
    return np.sign(values), np.log(np.abs(values))


def _plain(number: tuple[Any, Any]) -> Any:
    return number[0] * np.exp(number[1])
