"""A guess at a sequence or a series is found, checked and written out as a `TermConjecture`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from fractions import Fraction
from typing import Any

import sympy
from flint import fmpq

from symgp.algebra.printing import sympy_text
from symgp.constants.evidence import Evidence
from symgp.engine.budget import Budget
from symgp.exact.budgets import best_in_time, work_budget
from symgp.exact.conjecture import Conjecture, Line
from symgp.exact.sequences.laws import A, Guess, N, SequenceLaw, Terms
from symgp.exact.sequences.term_lists import MAX_TERMS
from symgp.exact.sequences.verification import GuessVerifier, gives
from symgp.process.settings import long_integers
from symgp.process.turns import thread_safe

# Finding a law may take all the work, but it is worth little unless written. That gets this much.
_WRITING_WORK = 0.5
_FORMS = {
    "recurrence": None,
    "generating_function": "Generating function",
    "exponential_generating_function": "Exponential g.f.",
    "equation": "Equation of y = g.f.",
}


class _Pending(Enum):
    """A pending step stands in for the answer, so that a time limit during it can be explained."""

    CHECKING = auto()


@thread_safe
@dataclass(frozen=True, repr=False)
class TermConjecture(Conjecture):
    """A term conjecture is a law for a(n), in each form that was found. Any form may be None.

    The `recurrence` gives every term after `initial_terms`. `expression`, or without one the
    recurrence, disregards the terms before the index `holds_from`. The generating functions, in x,
    include every term, and `equation` is one that the ordinary one satisfies as y.
    """

    start: int = 0
    holds_from: int = 0
    recurrence: sympy.Eq | None = None
    initial_terms: tuple[int | Fraction, ...] = ()
    generating_function: sympy.Expr | None = None
    exponential_generating_function: sympy.Expr | None = None
    equation: sympy.Eq | None = None
    law: SequenceLaw = field(default_factory=SequenceLaw, compare=False)

    def terms(self, count: int) -> list[int | Fraction]:
        """The first terms, from the index `start`: the given ones, and then predictions."""
        if not 0 <= operator.index(count) <= 2 * MAX_TERMS:
            raise ValueError(f"count must be from 0 to {2 * MAX_TERMS:,}, not {count}")
        try:
            return list(map(_python_number, self.law.values(count))) if count else []
        except ArithmeticError:
            raise ValueError(
                f"one of the first {count:,} terms is undefined or too large"
            ) from None

    def lines(self) -> list[Line]:
        lines = super().lines()
        if lines and self.holds_from > self.start and self.subject == A(N):
            lines = [(label, (formula, sympy.Ge(N, self.holds_from))) for label, formula in lines]
        if self.recurrence is not None:
            initial = [
                sympy.Eq(A(n), sympy.Rational(term), evaluate=False)
                for n, term in enumerate(self.initial_terms, self.start)
            ]
            lines += [("Recurrence", self.recurrence), ("Initial terms", tuple(initial))]
        forms = [(label, getattr(self, name)) for name, label in _FORMS.items() if label]
        return lines + [(label, form) for label, form in forms if form is not None]

    @long_integers()
    def as_dict(self) -> dict[str, Any]:
        """The conjecture as data for JSON. The terms are strings, since its numbers lose digits."""
        forms = {name: getattr(self, name) for name in _FORMS}
        names = {name: name for name in "jknxy"}
        return {
            **super().as_dict(),
            **{key: None if f is None else sympy_text(f, names) for key, f in forms.items()},
            "initial_terms": list(map(str, self.initial_terms)),
            "start": self.start,
            "holds_from": self.holds_from,
        }


# A finder searches for the law. A writer yields ever better fields of its conjecture.
Finder = Callable[[GuessVerifier, Budget], Guess | None]
Writer = Callable[[Guess, GuessVerifier, Budget], Iterator[dict[str, Any]]]


def conjectures(
    terms: Terms, find: Finder, write: Writer, subject: sympy.Expr, budget: Budget
) -> Iterator[TermConjecture | _Pending | None]:
    """Yield ever fuller answers, each of which gives every term exactly. The last one stands."""
    verifier = GuessVerifier(terms)
    if not verifier.information.could_confirm_a_law() or (guess := find(verifier, budget)) is None:
        return
    yield _Pending.CHECKING
    if not gives(guess.law, terms):
        yield None
        return
    evidence = Evidence.confirmed(verifier.information.unused(guess), "term")
    found = TermConjecture(None, evidence, subject, terms.start, terms.start, law=guess.law)
    with long_integers():
        for fields in write(guess, verifier, Budget(max_work=max(budget.work_left, _WRITING_WORK))):
            if "initial_terms" in fields:
                fields = {
                    **fields,
                    "initial_terms": tuple(map(_python_number, fields["initial_terms"])),
                }
            if found.expression is not None and "expression" not in fields:
                fields.pop("holds_from", None)
            found = replace(found, **fields)
            if found.lines():
                yield found
    if not found.lines():
        yield None


def guess_within(
    max_time: float, terms: Terms, find: Finder, write: Writer, subject: sympy.Expr
) -> TermConjecture | None:
    """Find a law and write it out within a time limit, in a process that can be stopped."""
    budget = work_budget(max_time)
    found = best_in_time(budget, conjectures, terms, find, write, subject, budget)
    if found is _Pending.CHECKING:
        raise TimeoutError(
            f"a law fits the first terms, but checking it on all {len(terms):,} passed the time "
            f"limit of {max_time:g} s; raise the limit or give fewer terms"
        )
    return budget.answer(found)


def _python_number(value: fmpq) -> int | Fraction:
    return int(value.p) if value.q == 1 else Fraction(int(value.p), int(value.q))
