"""A law is written in every way that can be found: formula, recurrence, generating functions.

Once a law is accepted it gives as many terms as are wanted, so the other ways are guessed from
those and then checked on all the given terms.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import sympy

from symgp.engine.budget import Budget
from symgp.exact.sequences import transforms
from symgp.exact.sequences.algebraic import algebraic_guesses
from symgp.exact.sequences.formula_search import formula_guesses
from symgp.exact.sequences.generating_functions import function_guesses
from symgp.exact.sequences.laws import A, Guess, N, SequenceLaw, Terms
from symgp.exact.sequences.recurrences import constant_coefficients, linear_guesses
from symgp.exact.sequences.stages import SKIPS, SMALL_BANK, with_formula
from symgp.exact.sequences.verification import GuessVerifier, first_index, gives

WINDOW = 48
"""The number of a law's terms from which its other forms are guessed."""
# Power series of more terms take seconds to check, which an optional form is not worth.
_MOST_FOR_ALGEBRAIC, _MOST_FOR_FUNCTIONS = 2_000, 300


def extended(guess: Guess, verifier: GuessVerifier) -> GuessVerifier:
    """A verifier of enough of the law's terms to find its other forms."""
    count = min(max(WINDOW, 3 * guess.used + 16), 300)
    with suppress(ArithmeticError):
        return GuessVerifier(Terms(guess.law.values(count), verifier.terms.start))
    return GuessVerifier(verifier.terms.first(count))


def is_open(expression: sympy.Expr) -> bool:
    """Whether a formula still holds a sum or a product over an index."""
    return expression.has(sympy.Sum, sympy.Product)


def shortest_function(guess: Guess) -> float:
    """A key that orders guesses by the length of their generating functions."""
    law = guess.law
    return sympy.count_ops(law.generating_function() or law.exponential_generating_function())


class LawRewriter:
    """A rewriter finds the other forms of an accepted law, by guessing again from more terms."""

    def __init__(self, guess: Guess, verifier: GuessVerifier, budget: Budget) -> None:
        self._law, self._given, self._budget = guess.law, verifier, budget
        self._longer = extended(guess, verifier)
        self._window = self._longer.terms.first(WINDOW)

    def forms(self) -> Iterator[dict[str, Any]]:
        """Yield fields of the conjecture. The law's own forms come first, in case time runs out."""
        law = self._law
        yield from self._formula(law)
        yield from self._recurrence(law)
        yield from self._functions(law)
        if self._constant is not None:
            yield from self._functions(self._constant)
            if (recurrence := law.recurrence()) is None or recurrence.initial > 1:
                yield from self._recurrence(self._constant)
        elif law.recurrence() is None:
            yield from self._recurrence(
                self._equal(linear_guesses(self._window, SKIPS, self._budget))
            )
        if (own := law.expression()) is None or is_open(own):
            for other in self._laws_with_formulas():
                if formula := list(self._formula(other)):
                    if own is None or not is_open(formula[0]["expression"]):
                        yield from formula
                    break
        if self._constant is None and not list(self._functions(law)):
            yield from self._functions(next(filter(None, self._laws_with_functions()), None))

    def _equal(self, guesses: Iterable[Guess], key: Any = None) -> SequenceLaw | None:
        """The law of the best guess, if it gives both the extended terms and all the given ones."""
        guess = self._longer.best(guesses, key)
        return guess.law if guess and gives(guess.law, self._given.terms) else None

    @cached_property
    def _constant(self) -> SequenceLaw | None:
        """The same law as a recurrence with constant coefficients."""
        terms = self._longer.terms
        guesses = (constant_coefficients(terms, skip, self._budget) for skip in (0, 10))
        return self._equal(filter(None, guesses))

    def _laws_with_formulas(self) -> Iterator[SequenceLaw | None]:
        """Yield the outcome of each attempt at an equal law that may have a formula."""
        terms, budget = self._window, self._budget
        yield self._constant
        if self._constant is None:
            yield self._equal(formula_guesses(terms, SMALL_BANK, budget.portion(0.3)))
        lenient, strict = (partial(with_formula, budget, allows) for allows in (True, False))
        yield self._equal(transforms.interlacings(self._longer.terms, lenient))
        if self._constant is None:
            yield self._equal(transforms.sums(terms, strict))
            yield self._equal(transforms.factorial_multiples(terms, strict))

    def _laws_with_functions(self) -> Iterator[SequenceLaw | None]:
        """Yield the outcome of each attempt at an equal law that has a generating function."""
        if len(self._given.terms) <= _MOST_FOR_ALGEBRAIC:
            yield self._equal(algebraic_guesses(self._window, (2, 3, 4), self._budget))
        if len(self._given.terms) <= _MOST_FOR_FUNCTIONS:
            for is_exponential in (False, True):
                guesses = function_guesses(self._window, is_exponential, self._budget)
                yield self._equal(guesses, shortest_function)

    def _formula(self, law: SequenceLaw | None) -> Iterator[dict[str, Any]]:
        """Yield the fields for the law's formula, if it has one that gives the terms."""
        expression = None if law is None else law.expression()
        last = self._window.after(len(self._window) - 1)
        if expression is not None and first_index(expression, last) is not None:
            first = first_index(expression, self._window)
            if first is not None:
                yield {"expression": expression, "holds_from": first}

    def _recurrence(self, law: SequenceLaw | None) -> Iterator[dict[str, Any]]:
        """Yield the fields for the law's recurrence, if it has one."""
        if law is not None and (recurrence := law.recurrence()):
            order = max(N - term.args[0] for term in recurrence.equation.atoms(A))
            yield {
                "recurrence": recurrence.equation,
                "initial_terms": law.values(recurrence.initial),
                "holds_from": self._window.start + recurrence.initial - int(order),
            }

    def _functions(self, law: SequenceLaw | None) -> Iterator[dict[str, Any]]:
        """Yield the field for the law's generating function, or else for the equation of that."""
        for name in ("generating_function", "exponential_generating_function", "equation"):
            if law is not None and (form := getattr(law, name)()) is not None:
                yield {name: form}
                return
