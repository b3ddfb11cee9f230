"""Simplification: of the forms of a formula that some rules reach, the cheapest.

Each function here runs the one `Simplifier`, with its own set of rules and its own cost.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.rewriting import function_rules as functions
from symgp.algebra.rewriting import polynomial_rules as polynomials
from symgp.algebra.rewriting.exact_builder import ExactBuilder
from symgp.algebra.rewriting.readability import Readability, tree_length
from symgp.algebra.rewriting.rules import OTHER_HEADS, Forms, Rule, RuleSet, rewritten_everywhere
from symgp.algebra.rewriting.simplifier import Cost, Simplifier
from symgp.algebra.rewriting.sympy_rules import sympy_forms
from symgp.algebra.skeleton import Skeletons

_Identity = Callable[[ExactBuilder, Interned], Forms]
_ByHead = Mapping[Any, tuple[_Identity, ...]]

_STEPS: _ByHead = {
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
    OTHER_HEADS: (functions.unwrap_calls,),
}
_DETOURS: _ByHead = {
    Add: (polynomials.multiply_out, polynomials.join_fractions, functions.substitute_identities),
    Mul: (
        polynomials.multiply_out,
        polynomials.divide_out,
        polynomials.regroup_roots,
        functions.join_factors,
    ),
}
# For a formula with fitted floats. Its squares of waves become double angles, so the rule that
# leads back to squares is left out.
_STEPS_FOR_FITS: _ByHead = {**_STEPS, Add: (polynomials.drop_cancelled_offset, *_STEPS[Add])}
_DETOURS_FOR_FITS: _ByHead = {
    **_DETOURS,
    Add: (polynomials.multiply_out, polynomials.join_fractions),
}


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
        simplest = most_readable(builder, builder.canonical(expr), may_grow)
        result = builder.intern(builder.export(simplest))
        if (
            result.size <= given.size
            and language.allows(result)
            and result is not builder.undefined
        ):
            return result.expr
    return expr


def most_readable(builder: ExactBuilder, node: Interned, may_grow: bool = True) -> Interned:
    """The equal form that is easiest to read. With `may_grow`, its tree may be the larger."""
    rules = _rule_set(builder, _STEPS, _DETOURS)
    return _by_identities(builder, node, rules, Readability(), may_grow)


def least_complex(node: Interned, language: Language) -> Interned:
    """The equal form that a search counts as least complex, for a formula of its builder.

    Its coefficients are recombined in floats, so they may need another fit. To save time, a formula
    without a function is left alone: `most_readable` rearranges it once its constants are exact.
    """
    if not node.uses & language.function_bits:
        return node
    builder = ExactBuilder(language)
    rules = _rule_set(builder, _STEPS_FOR_FITS, _DETOURS_FOR_FITS, functions.double_angles)
    rounding = partial(polynomials.round_unit_coefficient, builder)
    start = rewritten_everywhere(builder, builder.intern(node.expr), rounding)
    simplest = _by_identities(builder, start, rules, Skeletons().complexity, may_grow=True)
    return node if simplest is start else language.builder.canonical(simplest.expr)


def tidied(expr: sympy.Expr, holds: Callable[[sympy.Expr], bool]) -> sympy.Expr:
    """The shortest form that SymPy offers and that passes `holds`, which has the last word.

    The forms need not be equal everywhere, so this suits formulas that are checked on samples.

    >>> a = sympy.Symbol("a")
    >>> tidied(sympy.pi / 2 - sympy.atan(a), lambda form: form.subs(a, 1) == sympy.pi / 4)
    atan(1/a)
    """
    builder = Builder()
    rules = RuleSet(whole=(partial(sympy_forms, builder),))
    simplifier = Simplifier(
        builder,
        rules,
        cost=lambda form: tree_length(form.expr),
        accepts=lambda _, new: holds(new.expr),
    )
    return simplifier.simplest(builder.intern(expr)).expr


def _rule_set(
    builder: ExactBuilder, steps: _ByHead, detours: _ByHead, *whole: _Identity
) -> RuleSet:
    """The identities as rules that work with this builder, and that leave constants alone."""

    def bound(identities: Iterable[_Identity]) -> tuple[Rule, ...]:
        return tuple(partial(identity, builder) for identity in identities)

    return RuleSet(
        steps={head: bound(identities) for head, identities in steps.items()},
        detours={head: bound(identities) for head, identities in detours.items()},
        whole=bound(whole),
        applies_to=lambda node: bool(node.args) and not builder.is_constant(node),
    )


def _by_identities(
    builder: ExactBuilder, node: Interned, rules: RuleSet, cost: Cost, may_grow: bool
) -> Interned:
    """The cheapest form that keeps to the language's primitives, and keeps exact numbers exact."""

    def cost_in_language(form: Interned) -> float:
        is_offered = form is not builder.undefined and builder.language.offers(form.uses)
        return cost(form) if is_offered else math.inf

    def accepts(old: Interned, new: Interned) -> bool:
        # Arithmetic on very long fractions ends in floats.
        stays_exact = _has_floats(old) or not _has_floats(new)
        return stays_exact and (may_grow or new.size <= old.size)

    return Simplifier(builder, rules, cost_in_language, accepts).simplest(node)


def _has_floats(node: Interned) -> bool:
    return isinstance(node.value, float) or any(map(_has_floats, node.args))
