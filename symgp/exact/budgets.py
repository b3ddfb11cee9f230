"""A user's `max_time` becomes a budget of counted work, or a deadline that several steps share.

The guessers of sequences and numbers count their work, so that an answer depends on the input and
not on the machine's speed. Methods that call SymPy's solvers or a user's function cannot count, and
go by the clock. Either way the work runs in a process that is stopped at the limit, and a
search that finds nothing says whether more time would have let it try more.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from symgp.algebra.meter import Event
from symgp.algebra.sympy_internals import verified_shortcuts
from symgp.engine.budget import Budget, price
from symgp.engine.time_limit import TimeLimitWarning, best_within, checked_time
from symgp.process.notices import warn

T = TypeVar("T")

# A time limit must be positive, so a step that starts too late gets this many seconds.
_SHORTEST_LIMIT = 1e-3


@dataclass
class SearchBudget(Budget):
    """A search budget stands for a user's `max_time`, and knows whether that was too short."""

    max_time: float = math.inf
    fell_short: bool = False

    def note_shortfall(self) -> None:
        self.fell_short = True

    def answer(self, found: T | None) -> T | None:
        """What was found, with a warning if that is nothing and time ran out."""
        if found is None and self.fell_short:
            warn(
                f"nothing was found in the {self.max_time:g} s allowed; "
                "a larger max_time would search further",
                TimeLimitWarning,
            )
        return found


class _Shortfall(Enum):
    """A shortfall stands in for the value of work that found nothing, and could have gone on."""

    NOTED = auto()


def work_budget(max_time: float) -> SearchBudget:
    """So much work that the time limit cuts it short only on a slow or busy machine.

    >>> work_budget(1).max_work, work_budget(10).max_work
    (0.5, 2.0)
    """
    budget = time_budget(max_time)
    budget.max_work = min(budget.max_time / 2, 1 + budget.max_time / 10)
    return budget


def affordable_items(budget: Budget, event: Event, wanted: float) -> float:
    """The number of items, up to those `wanted`, that the budget covers in one such event."""
    items = (budget.work_left - price(event)) / (price(event, items=1) - price(event))
    if items < wanted:
        budget.note_shortfall()
    return min(items, wanted)


def time_budget(max_time: float) -> SearchBudget:
    """A budget whose only limit is a deadline, `max_time` seconds from now."""
    seconds = checked_time(max_time)
    return SearchBudget(deadline=time.time() + seconds, max_time=seconds)


def usable_seconds(budget: Budget, share: float = 1.0) -> float:
    """A share of the time that is left, as a valid `max_time` for one step."""
    return max(share * budget.seconds_left(), _SHORTEST_LIMIT)


def best_in_time(
    budget: SearchBudget,
    work: Callable[..., Iterable[T]],
    *arguments: Any,
    share: float = 1.0,
    prepare: Callable[[], Any] = verified_shortcuts,
) -> T | None:
    """The last value that `work(*arguments)` yields within a share of the time that is left.

    The work may hold the budget too. A shortfall that it notes is noted here.
    """
    watched = partial(_watched, budget, budget.seconds_left(), work, arguments)
    outcome = best_within(usable_seconds(budget, share), watched, prepare=prepare)
    budget.postpone(outcome.uncounted_seconds)
    if not outcome.is_finished or outcome.best is _Shortfall.NOTED:
        budget.note_shortfall()
    return None if outcome.best is _Shortfall.NOTED else outcome.best


def _watched(
    budget: SearchBudget,
    seconds_left: float,
    work: Callable[..., Iterable[T]],
    arguments: tuple[Any, ...],
) -> Iterator[T | _Shortfall]:
    """Yield the work's values in the child, whose start has not used up any of the time."""
    budget.deadline, value = time.time() + seconds_left, None
    for value in work(*arguments):
        yield value
    if value is None and budget.fell_short:
        yield _Shortfall.NOTED
