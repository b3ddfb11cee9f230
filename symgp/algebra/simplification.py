"""Bounded simplification: of the forms that some rewrites reach, the easiest to read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.rewriting import function_rules as functions
from symgp.algebra.rewriting import polynomial_rules as polynomials
from symgp.algebra.rewriting.exact_builder import ExactBuilder
from symgp.algebra.rewriting.readability import Readability

Rule = Callable[[ExactBuilder, Interned], polynomials.Forms]

# A step is kept if it helps at once. A detour is judged after the steps that follow it.
_STEPS: dict[Any, tuple[Rule, ...]] = {
    Add: (
        polynomials.pull_common_factors,
        polynomials.complete_powers,
        polynomials.factor_by_grouping,
        functions.join_terms,
    ),
    Mul: (
        polynomials.rescale_sums,
        polynomials.regroup_roots,
        polynomials.cancel_ratios,
        functions.join_factors,
    ),
    Pow: (polynomials.rescale_sums, polynomials.regroup_roots),
    None: (functions.unwrap_calls,),
}
_DETOURS: dict[Any, tuple[Rule, ...]] = {
    Add: (polynomials.multiply_out, polynomials.join_fractions, functions.substitute_identities),
    Mul: (
        polynomials.multiply_out,
        polynomials.divide_out,
        polynomials.regroup_roots,
        functions.join_factors,
    ),
    None: (),
}
# The sizes of all forms that one simplification may look at, added up.
_WORK = 12_000


def simplify(
    expr: sympy.Expr, language: Language, positive: Iterable[sympy.Symbol | str] = ()
) -> sympy.Expr:
    """An equal formula, no larger, as a person would write it in the language's primitives.

    It agrees with `expr` wherever that is defined and the `positive` variables are positive.
    The work is bounded by a count, so the result does not depend on the machine's speed.

    >>> from symgp.algebra.language import Limits
    >>> from symgp.algebra.primitives import resolve_primitives
    >>> m, v, c = symbols = sympy.symbols("m v c")
    >>> language = Language(symbols, resolve_primitives(), Limits())
    >>> simplify(m * c / sympy.sqrt(c**2 - v**2), language, positive=[c])
    m/sqrt(1 - v**2/c**2)

    Without knowing the sign of `c` that would be wrong:

    >>> simplify(m * c / sympy.sqrt(c**2 - v**2), language)
    c*m/sqrt(c**2 - v**2)
    """
    marked = (symbol for symbol in expr.free_symbols if symbol != sympy.Symbol(symbol.name))
    expr = expr.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in marked})
    builder = ExactBuilder(language, positive)
    given = builder.intern(expr)
    for may_grow in (True, False):
        simplest = Simplifier(builder, may_grow).simplest(builder.canonical(expr))
        result = builder.intern(builder.export(simplest))
        if (
            result.size <= given.size
            and language.allows(result)
            and result is not builder.undefined
        ):
            return result.expr
    return expr


class Simplifier:
    """Greedy rewriting from the leaves up. With `may_grow`, a more readable tree may be larger."""

    def __init__(self, builder: ExactBuilder, may_grow: bool = True) -> None:
        self._builder = builder
        self._may_grow = may_grow
        self._readability = Readability()
        self._done: dict[tuple[Interned, bool], Interned] = {}
        self._inexact: dict[Interned, bool] = {}
        self._work = _WORK

    def simplest(self, node: Interned) -> Interned:
        # Steps come first everywhere, so that detours in one part cannot use up their work.
        stepped = self._improved(node, detours=False)
        return self._best(stepped, [self._improved(node, detours=True)])

    def _improved(self, node: Interned, detours: bool) -> Interned:
        if not node.args or self._builder.is_constant(node):
            return node
        known = self._done.get((node, detours))
        if known is not None:
            return known
        self._done[node, detours] = start = node
        while True:
            # The whole is tried before its parts, whose rewriting could hide a pattern.
            forms = self._forms(_STEPS, node)
            args = tuple(self._improved(arg, detours) for arg in node.args)
            if args != node.args:
                forms.append(self._builder.build(node.head, args))
            best = self._best(node, forms)
            if best is node and args != node.args:
                best = self._best(node, [self._improved(forms[-1], False)])
            if best is node and detours:
                forms = self._forms(_DETOURS, node)
                best = self._best(node, [self._improved(form, False) for form in forms])
            if best is node or not best.args:
                self._done[start, detours] = self._done[best, detours] = best
                return best
            node = best

    def _forms(self, rules: dict[Any, tuple[Rule, ...]], node: Interned) -> list[Interned]:
        forms: dict[Interned, None] = {}
        for rule in rules.get(node.head, rules[None]):
            if self._work <= 0:
                break
            self._work -= len(node.args)
            for form in rule(self._builder, node):
                self._work -= form.size
                if form is not node:
                    forms[form] = None
                if self._work <= 0:
                    break
        return list(forms)

    def _best(self, node: Interned, forms: Iterable[Interned]) -> Interned:
        best, least = node, self._cost(node) - 1e-9
        for form in forms:
            cost = self._cost(form)
            if cost >= least or (form.size > node.size and not self._may_grow):
                continue
            # Arithmetic on very long fractions ends in floats.
            if self._has_floats(node) or not self._has_floats(form):
                best, least = form, cost - 1e-9
        return best

    def _cost(self, node: Interned) -> float:
        return self._readability(node) if self._builder.language.offers(node.uses) else math.inf

    def _has_floats(self, node: Interned) -> bool:
        if node not in self._inexact:
            found = isinstance(node.value, float) or any(map(self._has_floats, node.args))
            self._inexact[node] = found
        return self._inexact[node]
