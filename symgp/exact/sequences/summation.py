"""The function behind a power series is sought directly, or through its coefficients' law."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import sympy

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.sequences.generating_functions import GeneratingFunction, function_guesses
from symgp.exact.sequences.hypergeometric import hypergeometric_sum
from symgp.exact.sequences.laws import Guess, N, Terms, X
from symgp.exact.sequences.polynomials import expanded
from symgp.exact.sequences.rewriting import WINDOW, LawRewriter, extended, shortest_function
from symgp.exact.sequences.stages import SMALL_BANK, large_bank, quick_stages
from symgp.exact.sequences.verification import GuessVerifier, gives


def series_guess(verifier: GuessVerifier, budget: Budget) -> Guess | None:
    """Try a quick search for the function, then laws of the coefficients, then the long search."""
    return (
        verifier.best(_quick_search(verifier.terms, budget), shortest_function)
        or verifier.first(quick_stages(verifier.terms, budget.portion(0.25)))
        or verifier.best(_long_search(verifier.terms, budget), shortest_function)
    )


def series_forms(guess: Guess, verifier: GuessVerifier, budget: Budget) -> Iterator[dict[str, Any]]:
    """Yield ever better fields of the conjecture: a recurrence, a sum, then a named function."""
    if isinstance(guess.law, GeneratingFunction):
        yield {"expression": guess.law.function}
        return
    forms: dict[str, Any] = {}
    for form in LawRewriter(guess, verifier, budget.portion(0.3)).forms():
        # A recurrence has a `holds_from` too, which may lie before the formula's.
        if "recurrence" not in form:
            forms |= form
        yield {key: form[key] for key in ("recurrence", "initial_terms", "equation") if key in form}
    if "generating_function" in forms:
        yield {"expression": forms["generating_function"]}
        return
    if "expression" in forms:
        head = expanded(verifier.terms.values[: forms["holds_from"]], X)
        tail = sympy.Sum(forms["expression"] * X**N, (N, forms["holds_from"], sympy.oo))
        yield {"expression": head + tail}
    longer = extended(guess, verifier)
    named = hypergeometric_sum(longer.terms.first(WINDOW).values, budget)
    if named is not None:
        yield {"expression": named}
    if named is None or named.has(sympy.hyper):
        for search in (_quick_search, _long_search):
            found = longer.best(search(longer.terms, budget), shortest_function)
            if found and gives(found.law, verifier.terms):
                yield {"expression": found.law.generating_function()}
                return


def _quick_search(terms: Terms, budget: Budget) -> Iterable[Guess]:
    return chain(
        function_guesses(terms, False, budget),
        function_guesses(terms, False, budget.portion(0.15), SMALL_BANK),
    )


def _long_search(terms: Terms, budget: Budget) -> Iterable[Guess]:
    """Search the largest bank that half of the work can build."""
    size = large_bank(budget.portion(0.5), Event.FUNCTION_BANK)
    return function_guesses(terms, False, budget, size) if size > SMALL_BANK else ()
