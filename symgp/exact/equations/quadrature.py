"""An integral or a sum that is given as text becomes a function of its parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import mpmath
import sympy

from symgp.exact.conjecture import Conjecture
from symgp.exact.equations.callables import DEFAULT_RANGE, closed_form
from symgp.exact.equations.problems import FUNCTIONS, read_formula
from symgp.inputs.validation import listed

_FUNCTIONS = FUNCTIONS | {
    name: getattr(sympy, name) for name in ("factorial", "binomial", "harmonic", "zeta", "besselj")
}
_INFINITE = {
    sign + word: -sympy.oo if sign == "-" else sympy.oo
    for sign in ("", "+", "-")
    for word in ("inf", "infinity", "oo")
}
_DEFAULT_WHOLE = range(1, 41)
_MOST_TERMS = 10**6


class IntegralOrSum:
    """This function is the integral or sum of `term` over `variable`. Other names are parameters.

    The letter e is Euler's number, unless it is among the parameters' `names`.

    >>> geometric = IntegralOrSum("r^k", "k", "0", "inf", is_sum=True)
    >>> geometric(mpmath.mpf(0.5)), geometric(mpmath.mpf(2))
    (mpf('2.0'), mpf('nan'))
    """

    def __init__(
        self, term: str, variable: str, low: str, high: str, is_sum: bool, names: Iterable[str] = ()
    ) -> None:
        read = partial(read_formula, own=[variable, *names], functions=_FUNCTIONS)
        body, index = read(term), sympy.Symbol(variable)
        limits = [_INFINITE.get(end.lower()) or read(end) for end in (low, high)]
        self._in_limits = set().union(*(end.free_symbols for end in limits))
        if index in self._in_limits:
            raise ValueError(f"the limits of {variable} must not depend on {variable}")
        self._parameters = sorted((body.free_symbols | self._in_limits) - {index}, key=str)
        if not self._parameters:
            raise ValueError("there is no parameter; for one number, use `symgp identify`")
        self._is_sum = is_sum
        self._subject = (sympy.Sum if is_sum else sympy.Integral)(body, (index, *limits))
        # None of the user's names reaches the generated code.
        safe = {s: sympy.Symbol(f"p{i}") for i, s in enumerate([*self._parameters, index])}
        *outer, _ = safe.values()
        self._term = sympy.lambdify(list(safe.values()), body.xreplace(safe), "mpmath")
        self._limits = sympy.lambdify(outer, [end.xreplace(safe) for end in limits], "mpmath")

    def closed_form(self, ranges: Mapping[str, Any], max_time: float) -> Conjecture | None:
        """A formula in the parameters, or None. Those not in `ranges` have default ranges."""
        names = [symbol.name for symbol in self._parameters]
        if unknown := [name for name in ranges if name not in names]:
            raise ValueError(f"{unknown[0]!r} is no parameter; those are {listed(names)}")
        defaults = {
            s.name: _DEFAULT_WHOLE if self._is_sum and s in self._in_limits else DEFAULT_RANGE
            for s in self._parameters
        }
        found = closed_form(self, {**defaults, **ranges}, max_time=max_time)
        return found and replace(found, subject=self._subject)

    def __call__(self, *parameters: Any) -> Any:
        """The value for these parameters, or NaN where it is undefined or plainly diverges."""
        numbers = list(map(mpmath.mpf, parameters))
        term = partial(self._term, *numbers)
        try:
            low, high = map(mpmath.mpf, self._limits(*numbers))
            return _sum(term, low, high) if self._is_sum else _integral(term, low, high)
        except (ZeroDivisionError, OverflowError, TypeError):
            return mpmath.nan


def _integral(term: Any, low: Any, high: Any) -> Any:
    """The integral by quadrature, or NaN if the estimate of its error is large."""
    # Zero is where an integrand most often has a kink or a removable singularity.
    ends = [low, 0, high] if low * high < 0 else [low, high]
    total, error = mpmath.quad(term, ends, error=True)
    return total if error <= min(1e-6 * abs(total), 1e-3) or not total else mpmath.nan


def _sum(term: Any, low: Any, high: Any) -> Any:
    """A finite sum term by term, or an infinite one by extrapolation."""
    if any(mpmath.isfinite(end) and not mpmath.isint(end) for end in (low, high)):
        raise ValueError("the limits of a sum must be whole numbers")
    if mpmath.isfinite(high - low):
        if high - low > _MOST_TERMS:
            raise ValueError(f"the sum is past the limit of {_MOST_TERMS:,} terms")
        return mpmath.fsum(term(mpmath.mpf(k)) for k in range(int(low), int(high) + 1))
    for side in (mpmath.sign(end) for end in (low, high) if mpmath.isinf(end)):
        # Extrapolation would give a divergent series a value too.
        near, far = (max(abs(term(side * (k + i))) for i in range(4)) for k in (100, 10_000))
        if far and far >= near:
            return mpmath.nan
    return mpmath.nsum(term, [low, high])
