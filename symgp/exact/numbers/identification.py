"""`identify` finds a closed form or a minimal polynomial for a number, from its digits."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import sympy

from symgp.algebra.parsing import parse
from symgp.algebra.printing import sympy_text
from symgp.constants.evidence import Evidence
from symgp.engine.budget import Budget
from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.budgets import best_in_time, work_budget
from symgp.exact.conjecture import Conjecture, Line
from symgp.exact.numbers.digits import Digits
from symgp.exact.numbers.integer_relations import X
from symgp.exact.numbers.stages import Constants, explanations
from symgp.process.settings import long_integers
from symgp.process.turns import thread_safe

MAX_BASIS = 40
_NAMED = {
    **dict.fromkeys(("EulerGamma", "euler"), sympy.EulerGamma),
    **dict.fromkeys(("Catalan", "catalan"), sympy.Catalan),
    **dict.fromkeys(("GoldenRatio", "phi"), sympy.GoldenRatio),
    "e": sympy.E,
}
_MAX_DEGREE = 24


@thread_safe
@dataclass(frozen=True, repr=False)
class NumberConjecture(Conjecture):
    """A number conjecture is a closed form for some digits.

    `minimal_polynomial`, in x, is given for an algebraic number, in radicals or without them.
    """

    minimal_polynomial: sympy.Expr | None = None

    def lines(self) -> list[Line]:
        if self.minimal_polynomial is None:
            return super().lines()
        return [*super().lines(), ("Root of", self.minimal_polynomial)]

    @long_integers()
    def as_dict(self) -> dict[str, Any]:
        polynomial = self.minimal_polynomial
        written = None if polynomial is None else sympy_text(polynomial, {"x": "x"})
        return {**super().as_dict(), "minimal_polynomial": written}


@thread_safe
def identify(
    digits: Any, basis: Iterable[Any] | None = None, max_time: float = DEFAULT_TIME
) -> NumberConjecture | None:
    """A formula that has these digits, or None if every one found could be a coincidence.

    The last digit may be rounded or cut off. `basis` replaces the default constants. A formula of
    L bits matches a random number of D bits with a chance of about 2^(L - D), counting all others
    as short, and is accepted only if that is below 1e-5. The evidence is D - L, in digits.

    >>> identify("0.58224052646501250590265632015968").expression
    -log(2)**2/2 + pi**2/12
    >>> identify("3.14626436994197234232913506571557").minimal_polynomial
    x**4 - 10*x**2 + 1

    Many formulas share five digits with pi, so these are not enough:

    >>> print(identify("3.1416"))
    None
    """
    number, constants = Digits.read(digits), None if basis is None else _constants(basis)
    budget = work_budget(max_time)
    return budget.answer(best_in_time(budget, number_conjectures, number, constants, budget))


def number_conjectures(
    digits: Digits, constants: Constants, budget: Budget
) -> Iterator[NumberConjecture]:
    """Yield ever better answers, with no time limit of their own."""
    found = None
    for expression, bits, polynomial in explanations(digits, constants, budget):
        evidence = Evidence.confirmed(int((digits.bits - bits) * math.log10(2)), "digit")
        minimal = None if polynomial is None or expression.is_Rational else polynomial.as_expr()
        yield (found := NumberConjecture(expression, evidence, None, minimal))
    if found and found.minimal_polynomial is None and _is_in_few_radicals(found.expression):
        yield replace(found, minimal_polynomial=sympy.minimal_polynomial(found.expression, X))


def _is_in_few_radicals(number: sympy.Expr) -> bool:
    """Whether a number is algebraic of so low a degree that its polynomial is quick to find."""
    powers = number.atoms(sympy.Pow)
    return (
        not number.is_Rational
        and not number.atoms(sympy.Function, sympy.NumberSymbol) - {sympy.GoldenRatio}
        and all(power.exp.is_Rational for power in powers)
        and math.prod(power.exp.q for power in powers) <= _MAX_DEGREE
    )


def _constants(basis: Iterable[Any]) -> list[sympy.Expr]:
    """The distinct irrational constants of a user's basis."""
    if isinstance(basis, str) or not isinstance(basis, Iterable):
        raise TypeError(f"basis must be a list, such as ['pi', 'log(2)'], not {basis!r:.40}")
    items = list(islice(basis, MAX_BASIS + 1))
    if len(items) > MAX_BASIS:
        raise ValueError(f"the basis is past the limit of {MAX_BASIS} constants")
    # Every basis holds 1, and so the rational numbers.
    return [
        constant for constant in dict.fromkeys(map(_constant, items)) if not constant.is_Rational
    ]


def _constant(item: Any) -> sympy.Expr:
    """One constant of a user's basis, which must be exact and real."""
    constant = item
    if isinstance(item, str):
        constant = parse(item, functions={"zeta": sympy.zeta})
        constant = constant.subs({sympy.Symbol(name): value for name, value in _NAMED.items()})
    elif isinstance(item, int):
        constant = sympy.Integer(item)
    if not isinstance(constant, sympy.Expr):
        raise TypeError(f"a constant of the basis must be text or a SymPy number, not {item!r:.40}")
    if constant.free_symbols:
        raise ValueError(
            f"the basis holds {item!r:.40}, which is not a constant; "
            f"the names are pi, E, {', '.join(_NAMED)}"
        )
    if constant.has(sympy.Float):
        raise ValueError(f"the basis holds {item!r:.40}, which is not exact; write 3/2 for 1.5")
    if not (constant.is_Rational or (constant.evalf().is_Float and constant.evalf())):
        raise ValueError(f"the basis holds {item!r:.40}, which is not a nonzero real number")
    return constant
