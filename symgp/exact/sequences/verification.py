"""A guess must pass two tests: it gives the terms exactly, and chance does not explain that."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import sympy

from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.information import TermInformation
from symgp.exact.sequences.laws import Guess, N, SequenceLaw, Terms

MOST_EXCEPTIONS = 10
"""The most leading terms that a law may disregard."""
# A guess is checked on so many terms in turn, since most wrong ones fail early.
_SCREENED = (64, 300)


class GuessVerifier:
    """A verifier accepts a guess that chance does not explain and that gives the first 300 terms.

    A long sequence can take seconds to check, so the rest are left for the chosen guess.
    """

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.information = TermInformation(terms.values)

    def best(
        self, guesses: Iterable[Guess], key: Callable[[Guess], float] | None = None
    ) -> Guess | None:
        """The accepted guess with the most bits to spare, or else with the least key."""
        plausible = [guess for guess in guesses if self.information.surplus(guess) >= 0]
        plausible.sort(key=key or (lambda guess: -self.information.surplus(guess)))
        return next((guess for guess in plausible if self.holds(guess.law)), None)

    def first(self, stages: Iterable[Iterable[Guess]]) -> Guess | None:
        """The best guess of the first stage that has an accepted one. Later stages are not run."""
        return next(filter(None, map(self.best, stages)), None)

    def holds(self, law: SequenceLaw) -> bool:
        """Whether the law gives the leading terms."""
        counts = sorted({min(count, len(self.terms)) for count in _SCREENED})
        return all(gives(law, self.terms.first(count)) for count in counts)


def gives(law: SequenceLaw, terms: Terms) -> bool:
    """Whether the law gives all these terms exactly."""
    try:
        return law.values(len(terms)) == terms.values
    except ArithmeticError:
        return False


def first_index(expression: sympy.Expr, terms: Terms) -> int | None:
    """The index from which a formula gives the terms, after any pole or exception; or None."""
    leading = terms.first(MOST_EXCEPTIONS + 4)
    first = None
    for n, term in zip(leading.indices[::-1], leading.values[::-1], strict=True):
        value = expression.subs(N, n).doit()
        if not value.is_Rational:
            value = value.evalf(60, chop=True)
        if not (value.is_Number and value.is_finite):
            break
        if abs(value - to_sympy(term)) > (0 if value.is_Rational else abs(value) / 10**50):
            break
        first = n
    return first
