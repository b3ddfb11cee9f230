"""`guess_sequence` finds a formula, a recurrence and a generating function from some terms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from symgp.engine.budget import Budget
from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.sequences.laws import A, Guess, N
from symgp.exact.sequences.rewriting import LawRewriter
from symgp.exact.sequences.stages import all_stages
from symgp.exact.sequences.term_conjecture import TermConjecture, guess_within
from symgp.exact.sequences.term_lists import read_terms
from symgp.exact.sequences.verification import GuessVerifier
from symgp.process.turns import thread_safe


@thread_safe
def guess_sequence(
    terms: Any, start: int | None = None, max_time: float = DEFAULT_TIME
) -> TermConjecture | None:
    """A law that gives every term exactly, or None if each one found could be a coincidence.

    `terms` is a list of integers, fractions or strings, a text of them, or the text or Path of an
    OEIS b-file. `start` is the first term's index: by default a b-file's own, and otherwise 0.
    A few leading terms may be exceptions. Some terms fix the law's constants, and the others must
    hold so much information that predicting them by chance has a probability below 1e-4.

    >>> catalan = guess_sequence([1, 1, 2, 5, 14, 42, 132, 429])
    >>> catalan.expression, catalan.generating_function
    (binomial(2*n, n)/(n + 1), (1 - sqrt(1 - 4*x))/(2*x))
    >>> catalan.recurrence, catalan.terms(10)[8:]
    (Eq((n + 1)*a(n), (4*n - 2)*a(n - 1)), [1430, 4862])

    A cubic passes through any four terms, so these show nothing:

    >>> print(guess_sequence([1, 2, 4, 8]))
    None
    """
    return guess_within(max_time, read_terms(terms, start), _find, _write, A(N))


def _find(verifier: GuessVerifier, budget: Budget) -> Guess | None:
    return verifier.first(all_stages(verifier.terms, budget))


def _write(guess: Guess, verifier: GuessVerifier, budget: Budget) -> Iterator[dict[str, Any]]:
    return LawRewriter(guess, verifier, budget).forms()
