"""What is shown beside the chosen formula: its rivals, and the front of size against loss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import sympy

from symgp.engine.budget import Budget
from symgp.engine.front import undominated
from symgp.engine.result import Formula
from symgp.inference.appraisal import Candidate
from symgp.search import tuning
from symgp.search.choice.families import Families
from symgp.search.choice.showing import Presenter
from symgp.search.finalists import form_of


class Shown(NamedTuple):
    """This pairs a candidate with the formula that users see for it."""

    candidate: Candidate
    formula: Formula


class Shortlist:
    """A shortlist picks from ranked candidates, and shows them as well as the time left allows."""

    def __init__(self, presenter: Presenter, families: Families, budget: Budget) -> None:
        self._presenter, self._families, self._budget = presenter, families, budget

    def rivals(self, chosen: Shown, ranked: Sequence[Candidate]) -> list[Shown]:
        """The chosen formula, and then the distinct ones that are nearly as probable."""
        longest = chosen.candidate.description_length - math.log(tuning.LEAST_ODDS)
        distinct = [chosen.candidate]
        # Those ranked above the choice have been refused.
        place = ranked.index(chosen.candidate) if chosen.candidate in ranked else len(ranked)
        for candidate in ranked[place + 1 :]:
            if not candidate.description_length <= longest or self._budget.is_late(grace=1.0):
                break
            if len(distinct) < tuning.MOST_RIVALS and self._is_new(candidate, distinct):
                distinct.append(candidate)
        rivals = [chosen]
        for candidate in distinct[1:]:
            others = [rival.formula.expression for rival in rivals]
            if (formula := self.unlike(candidate, others)) is not None:
                rivals.append(Shown(candidate, formula))
        return rivals

    def _is_new(self, candidate: Candidate, distinct: Sequence[Candidate]) -> bool:
        if any(self._families.repeats(candidate, other) for other in distinct):
            return False
        return not self._presenter.has_stray_pole(candidate)

    def unlike(self, candidate: Candidate, others: Sequence[sympy.Expr]) -> Formula | None:
        """The most readable formula for a candidate that does not look like one of the others.

        Making it exact may round away the very exponent or term in which it differs.
        """
        presenter, taken = self._presenter, set(map(form_of, others))
        ways = (
            (presenter.made_exact, tuning.RIVAL_EXACTNESS_GRACE),
            (presenter.shortened, tuning.SHORTENING_GRACE),
            (presenter.as_it_is, 1.0),
        )
        for show, grace in ways:
            formula = None if self._budget.is_late(grace) else show(candidate)
            if formula is not None and form_of(formula.expression) not in taken:
                return formula
        return None

    def front(self, rivals: Sequence[Shown], ranked: Sequence[Candidate]) -> list[Formula]:
        """The rivals, and each formula whose gain over all smaller ones pays for its size.

        One that gains less is only a patch on noise.
        """
        chosen, best = rivals[0]
        earned = undominated(ranked, lambda c: (c.size, c.description_length))
        shown = {rival.candidate: rival.formula for rival in rivals}
        for candidate in earned:
            is_worse = candidate.description_length > chosen.description_length
            is_same_law = chosen.fits_digits and candidate.fits_digits
            if is_worse and not is_same_law and candidate not in shown:
                formula = self._plainly(candidate)
                # Making it exact may have made the choice smaller than it was found.
                if formula is not None and formula.size < best.size:
                    shown[candidate] = formula
        return _front_with(best, list(shown.values()))

    def _plainly(self, candidate: Candidate) -> Formula | None:
        if not self._budget.is_late(tuning.SHORTENING_GRACE):
            return self._presenter.shortened(candidate)
        return None if self._budget.is_late(grace=1.0) else self._presenter.as_it_is(candidate)

    def whole_front(self, chosen: Shown, ranked: Sequence[Candidate]) -> list[Formula]:
        """The front of a method that ranks formulas by their loss alone, with all as they are."""
        first = undominated(ranked, lambda candidate: (candidate.size, candidate.error))
        formulas: list[Formula] = []
        for candidate in (*first, *(other for other in ranked if other not in first)):
            if candidate is not chosen.candidate and not self._budget.is_late(grace=1.0):
                formulas += filter(None, [self._presenter.as_it_is(candidate)])
        return _front_with(chosen.formula, formulas)


def front_around(
    best: Formula, front: Sequence[Formula], replaced: sympy.Expr
) -> tuple[Formula, ...]:
    """A front with a user's choice in the place of the formula `replaced`, or else added by size.

    No member goes, so that the user can choose again.
    """
    for expr in (replaced, best.expression):
        if any(member.expression == expr for member in front):
            return tuple(best if member.expression == expr else member for member in front)
    return tuple(sorted((*front, best), key=lambda member: (member.size, member.loss)))


def _front_with(best: Formula, others: Sequence[Formula]) -> list[Formula]:
    # One that beats the choice in size and in loss lost on its poles or on its noise model.
    kept = (other for other in others if other.size > best.size or other.loss > best.loss)
    return undominated([best, *kept], lambda formula: (formula.size, formula.loss))
