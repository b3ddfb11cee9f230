"""`guess_series` finds a function from its Taylor coefficients."""

from __future__ import annotations

from typing import Any

import sympy
from flint import fmpq

from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.sequences.laws import Terms, X
from symgp.exact.sequences.summation import series_forms, series_guess
from symgp.exact.sequences.term_conjecture import TermConjecture, guess_within
from symgp.exact.sequences.term_lists import read_terms
from symgp.process.turns import thread_safe

MAX_COEFFICIENTS = 5_000


@thread_safe
def guess_series(coefficients: Any, max_time: float = DEFAULT_TIME) -> TermConjecture | None:
    """A function f(x) whose Taylor series at 0 starts with these rational coefficients, or None.

    They are given as for `guess_sequence`, from that of x^0, and are judged by the same test. If
    they have a law but the function has no name, the result has a sum or only their recurrence.

    >>> guess_series("1, 1, 3/2, 5/2, 35/8, 63/8, 231/16").expression
    1/sqrt(1 - 2*x)
    >>> guess_series("1, 1, 1/2, 0, -1/8, -1/15, -1/240, 1/90").expression
    exp(sin(x))

    Both sin(x) and atan(x) start like this:

    >>> print(guess_series([0, 1, 0]))
    None
    """
    terms = read_terms(coefficients)
    if terms.start < 0:
        raise ValueError(f"a Taylor series has no coefficient with the index {terms.start}")
    if terms.indices.stop > MAX_COEFFICIENTS:
        raise ValueError(f"the series is past the limit of {MAX_COEFFICIENTS:,} coefficients")
    terms = Terms([fmpq(0)] * terms.start + terms.values)
    return guess_within(max_time, terms, series_guess, series_forms, sympy.Function("f")(X))
