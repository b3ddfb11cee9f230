"""The searches for a number's explanation run in stages, until one answer is decisive."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import sympy

from symgp.constants.recognition import best_match
from symgp.engine.budget import Budget
from symgp.exact.numbers.bidirectional_search import atoms_with, from_both_ends
from symgp.exact.numbers.constant_basis import basis_of, logarithms_of, products_basis, sums_basis
from symgp.exact.numbers.digits import Digits, Explanation
from symgp.exact.numbers.integer_relations import (
    ALGEBRAIC_TRANSFORMS,
    ITSELF,
    LOGARITHM,
    TRANSFORMS,
    IntegerRelations,
)
from symgp.process.settings import mpmath_bits

# With this many bits to spare, no later answer could be a different number that is more likely.
_DECISIVE = 30
# Further digits serve only to check an answer.
_SEARCHED_BITS = 2600
# No early search may take more than this share of the work that is left.
_QUICK_SHARE = 0.25
# A user's constants, or None for the default ones.
Constants = Sequence[sympy.Expr] | None


class _NumberStage(NamedTuple):
    """A stage is one search, which runs as its explanations are drawn.

    After one that `settles_roots`, no more time goes on finding a formula for a bare root.
    """

    explanations: Iterator[Explanation]
    settles_roots: bool = False


def explanations(digits: Digits, constants: Constants, budget: Budget) -> Iterator[Explanation]:
    """Yield ever better explanations, each of which agrees with every digit."""
    if digits.most_bits <= 0:
        return
    best = None
    searched = digits.shortened(_SEARCHED_BITS)
    with mpmath_bits(searched.precision):
        for stage in _stages(searched, constants, budget):
            for found in stage.explanations:
                if best is not None and _rank(found) >= _rank(best):
                    continue
                if digits.centre < 0:
                    found = _negated(found)
                if not digits.agree_with(found.expression):
                    continue
                if found.polynomial is None and best is not None and _is_bare_root(best):
                    found = found._replace(polynomial=best.polynomial)
                best = found
                yield best
                if _is_decisive(best, digits) and not _is_bare_root(best):
                    return
            if stage.settles_roots and best is not None and _is_decisive(best, digits):
                return


def _is_decisive(explanation: Explanation, digits: Digits) -> bool:
    return digits.bits - explanation.bits >= min(explanation.bits, _DECISIVE)


def _is_bare_root(explanation: Explanation) -> bool:
    """Whether the number is named only as the root of a polynomial."""
    return explanation.expression.has(sympy.CRootOf)


def _rank(explanation: Explanation) -> tuple[bool, float]:
    """A key that puts any formula before a bare root, and otherwise the shorter first."""
    return _is_bare_root(explanation), explanation.bits


def _negated(explanation: Explanation) -> Explanation:
    expression, bits, polynomial = explanation
    if polynomial is not None:
        polynomial = polynomial.compose(sympy.Poly(-polynomial.gen))
        polynomial *= sympy.sign(polynomial.LC())
    return Explanation(-expression, bits, polynomial)


def _stages(digits: Digits, constants: Constants, budget: Budget) -> Iterator[_NumberStage]:
    """Yield the searches for the absolute value. Each has a share of the work that is left."""
    if constants is None:
        basis, logarithms = sums_basis(), products_basis()
        yield _NumberStage(_recognised(digits))
    else:
        basis = basis_of(constants)
        logarithms = logarithms_of([*map(abs, constants), 2, 3, 5, 7])
    relations = IntegerRelations(digits)
    size = relations.dimension
    yield _NumberStage(relations.fractions(basis))

    # A user's basis is tried whole first, however few the digits.
    whole = [range(len(constants) + 1)] if constants else []
    prefixes, singles = basis.prefixes(size), [(0, i) for i in range(1, len(basis))]
    subsets = chain(whole, prefixes, singles, basis.related_subsets(size))
    yield _NumberStage(relations.sums(ITSELF, basis, subsets, budget.portion(_QUICK_SHARE)))
    products, share = logarithms.prefixes(2 * size), budget.portion(_QUICK_SHARE)
    yield _NumberStage(relations.sums(LOGARITHM, logarithms, products, share))
    yield _NumberStage(relations.roots(ITSELF, 64, budget.portion(_QUICK_SHARE)))

    halves = [*basis.prefixes(size // 2), *basis.related_subsets(size // 2)]
    ratios = [(subset, subset) for subset in (*singles[:39], *halves[:40])]
    yield _NumberStage(relations.quotients(ITSELF, basis, ratios, budget.portion(_QUICK_SHARE)))
    share = budget.portion(_QUICK_SHARE)
    for transform in TRANSFORMS:
        yield _NumberStage(relations.sums(transform, basis, [*prefixes, *singles[:40]], share))
    share = budget.portion(_QUICK_SHARE)
    for transform in ALGEBRAIC_TRANSFORMS:
        yield _NumberStage(relations.roots(transform, 6, share))

    late_stage = partial(_NumberStage, settles_roots=True)
    yield late_stage(from_both_ends(digits, atoms_with(constants), budget.portion(0.5)))
    over_one = [(subset, (i,)) for i in range(1, min(len(basis), 24)) for subset in prefixes[-2:]]
    yield late_stage(relations.quotients(ITSELF, basis, over_one, budget.portion(0.15)))
    products_cover = logarithms.cover(size)
    yield late_stage(relations.sums(LOGARITHM, logarithms, products_cover, budget.portion(0.1)))
    yield late_stage(relations.sums(ITSELF, basis, basis.cover(size), budget))


def _recognised(digits: Digits) -> Iterator[Explanation]:
    """Yield a match from the short list for doubles, which needs the fewest digits."""
    if not 1e-300 < abs(digits.centre) < 1e300:
        return
    relative = 2.0 ** -min(digits.bits + 1, 52)
    size = float(abs(digits.centre))
    if (match := best_match(size, size * relative / 2)) is not None:
        # Its chance counts only forms that are as simple; the rest cost a bit more.
        bits = math.log2(match.chance / relative) + 1
        if bits <= digits.most_bits:
            yield Explanation(match.expr, bits)
