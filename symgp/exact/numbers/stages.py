"""The order in which explanations of a number are sought, and when to stop."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import mpmath
import sympy

from symgp.constants.recognition import best_match
from symgp.exact.effort import Effort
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

# With this many bits to spare, no later answer could be a different number that is more likely.
_DECISIVE = 30
# Further digits serve only to check an answer.
_SEARCHED_BITS = 2600
# A user's constants, or None for the default ones.
Constants = Sequence[sympy.Expr] | None


def explanations(digits: Digits, constants: Constants, effort: Effort) -> Iterator[Explanation]:
    """Better and better explanations, each of which agrees with every digit."""
    best = None
    sign = 1 if digits.centre > 0 else -1
    if digits.most_bits <= 0:
        return
    searched = digits.shortened(_SEARCHED_BITS)
    with mpmath.workprec(searched.precision):
        for stage, ends_algebra in _stages(searched, constants, effort):
            for expression, bits, polynomial in stage:
                if best is not None and bits >= best.bits + _penalty(best) - _penalty(expression):
                    continue
                if digits.agree_with(sign * expression):
                    if polynomial is not None and sign < 0:
                        polynomial = polynomial.compose(sympy.Poly(-polynomial.gen))
                        polynomial *= sympy.sign(polynomial.LC())
                    elif polynomial is None and best is not None and _penalty(best):
                        polynomial = best.polynomial
                    best = Explanation(sign * expression, bits, polynomial)
                    yield best
                    if _is_decisive(best, digits) and not _penalty(best):
                        return
            if ends_algebra and best is not None and _is_decisive(best, digits):
                return


def _is_decisive(explanation: Explanation, digits: Digits) -> bool:
    return digits.bits - explanation.bits >= min(explanation.bits, _DECISIVE)


def _penalty(found: Explanation | sympy.Expr) -> float:
    """Any formula is more welcome than the mere root of a polynomial."""
    expression = found.expression if isinstance(found, Explanation) else found
    return 1e6 if expression.has(sympy.CRootOf) else 0


def _stages(
    digits: Digits, constants: Constants, effort: Effort
) -> Iterator[tuple[Iterator[Explanation], bool]]:
    """Each search, and whether it is the last that could name a polynomial's root."""
    relations = IntegerRelations(digits)
    size = relations.dimension
    if constants is None:
        basis, logarithms = sums_basis(), products_basis()
        yield _recognised(digits), False
    else:
        basis = basis_of(constants)
        logarithms = logarithms_of([*map(abs, constants), 2, 3, 5, 7])
    yield relations.fractions(basis), False
    singles = [(0, i) for i in range(1, len(basis))]
    # A user's basis is tried whole first, however few the digits.
    leading = [*([range(len(constants) + 1)] if constants else []), *basis.prefixes(size)]
    related = basis.related_subsets(size)
    by_one = [((0, i), (0, i)) for i in range(1, min(len(basis), 40))]
    by_few = [
        (subset, subset)
        for subset in (*basis.prefixes(size // 2), *basis.related_subsets(size // 2))
    ]
    scaled = [
        (subset, (i,))
        for i in range(1, min(len(basis), 24))
        for subset in basis.prefixes(size)[-2:]
    ]
    searches = [
        lambda share: relations.sums(ITSELF, basis, chain(leading, singles, related), share),
        lambda share: relations.sums(LOGARITHM, logarithms, logarithms.prefixes(2 * size), share),
        lambda share: relations.roots(ITSELF, 64, share),
        lambda share: relations.quotients(ITSELF, basis, by_one + by_few[:40], share),
        lambda share: chain.from_iterable(
            relations.sums(transform, basis, [*basis.prefixes(size), *singles[:40]], share)
            for transform in TRANSFORMS
        ),
        lambda share: chain.from_iterable(
            relations.roots(v, 6, share) for v in ALGEBRAIC_TRANSFORMS
        ),
    ]
    for search in searches:
        yield search(effort.portion(0.25)), False
    yield from_both_ends(digits, atoms_with(constants), effort.portion(0.5)), True
    yield relations.quotients(ITSELF, basis, scaled, effort.portion(0.15)), True
    yield relations.sums(LOGARITHM, logarithms, logarithms.cover(size), effort.portion(0.1)), True
    yield relations.sums(ITSELF, basis, basis.cover(size), effort), True


def _recognised(digits: Digits) -> Iterator[Explanation]:
    """The short list that a fitted constant is compared with, which needs the fewest digits."""
    if not 1e-300 < abs(digits.centre) < 1e300:
        return
    relative = 2.0 ** -min(digits.bits + 1, 52)
    size = float(abs(digits.centre))
    if (match := best_match(size, size * relative / 2)) is not None:
        # Its chance counts only forms that are as simple; the rest cost a bit more.
        bits = math.log2(match.chance / relative) + 1
        if bits <= digits.most_bits:
            yield Explanation(match.expr, bits)
