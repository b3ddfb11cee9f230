"""The guessers of a sequence's law are called in stages, the cheapest first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.budgets import affordable_items
from symgp.exact.sequences import transforms
from symgp.exact.sequences.algebraic import algebraic_guesses
from symgp.exact.sequences.formula_search import formula_guesses, irregular_factors
from symgp.exact.sequences.generating_functions import function_guesses
from symgp.exact.sequences.laws import Guess, Terms
from symgp.exact.sequences.nonlinear import nonlinear_guesses
from symgp.exact.sequences.recurrences import linear_guesses
from symgp.exact.sequences.verification import MOST_EXCEPTIONS, first_index, gives

SKIPS = range(5)
"""The numbers of exceptional leading terms that are tried."""
SMALL_BANK = 8_000
"""The number of products in a bank that is searched in a fraction of a second."""
# Most laws show in the first terms, and more are used only where those show none.
_SHORT, _LONG = 40, 140
# A bank's size is bounded by memory, and by the share of the work that may go on building it.
_LARGEST_BANK, _BUILDING_SHARE = 1_000_000, 0.2


def with_formula(budget: Budget, allows_exceptions: bool, terms: Terms) -> Guess | None:
    """The linear recurrence with a formula that uses the fewest terms, for a transform to use."""
    guesses = linear_guesses(terms, (0, 1) if allows_exceptions else (0,), budget)
    for guess in sorted(guesses, key=lambda guess: guess.used):
        if gives(guess.law, terms) and (formula := guess.law.expression()) is not None:
            is_usable = allows_exceptions or first_index(formula, terms) == terms.start
            return guess if is_usable else None
    return None


def transformed_guesses(terms: Terms, budget: Budget) -> Iterator[Guess]:
    """Yield the laws that a transform reduces to a linear recurrence with a formula."""
    lenient, strict = (partial(with_formula, budget, allows) for allows in (True, False))
    yield from transforms.reciprocals(terms, lenient)
    yield from transforms.interlacings(terms, lenient)
    yield from transforms.factorial_multiples(terms, strict)
    for transform in (transforms.sums, transforms.products, transforms.divisor_transforms):
        yield from transform(terms, strict)


def searched_transforms(terms: Terms, budget: Budget) -> Iterator[Guess]:
    """Yield the sums, products and reciprocals of formulas that the search finds."""

    def search(inner: Terms) -> Guess | None:
        guesses = formula_guesses(inner, SMALL_BANK, budget.portion(0.5))
        for guess in sorted(guesses, key=lambda guess: guess.bits):
            if first_index(guess.law.expression(), inner) == inner.start:
                return guess
        return None

    for transform in (transforms.sums, transforms.products, transforms.reciprocals):
        yield from transform(terms, search)


def large_bank(budget: Budget, event: Event) -> int:
    """The size of the largest bank that the budget can pay to build by this event.

    It is a power of two, so that the bank serves the next call too.
    """
    size = affordable_items(budget, event, _LARGEST_BANK)
    return 2 ** int(size + 1).bit_length() // 2


def quick_stages(terms: Terms, budget: Budget) -> Iterator[Iterable[Guess]]:
    """Yield the guesses of linear algebra and of the smallest formulas, a stage at a time."""
    short, long = terms.first(_SHORT), terms.first(_LONG)
    yield linear_guesses(short, SKIPS, budget)
    yield formula_guesses(short, SMALL_BANK, budget.portion(0.3))
    yield chain(
        algebraic_guesses(short, (2, 3, 4), budget),
        transformed_guesses(short, budget.portion(0.5)),
        nonlinear_guesses(short, budget),
    )
    if len(long) > len(short):
        yield linear_guesses(long, (0, MOST_EXCEPTIONS), budget.portion(0.3))
        yield chain(
            algebraic_guesses(long, range(2, 7), budget),
            transforms.interlacings(long, partial(with_formula, budget.portion(0.1), True)),
        )


def all_stages(terms: Terms, budget: Budget) -> Iterator[Iterable[Guess]]:
    """Yield the quick stages, then generating functions, and last a large search for formulas."""
    short = terms.first(_SHORT)
    yield from quick_stages(terms, budget)
    for size in (None, SMALL_BANK):
        for is_exponential in (False, True):
            yield function_guesses(short, is_exponential, budget.portion(0.15), size)
    strict = partial(with_formula, budget.portion(0.15), False)
    yield transforms.multiples(terms.first(_SHORT // 2), strict, irregular_factors(40))
    yield searched_transforms(short, budget.portion(0.35))
    if (size := large_bank(budget.portion(_BUILDING_SHARE), Event.FORMULA_BANK)) > SMALL_BANK:
        yield formula_guesses(short, size, budget)
