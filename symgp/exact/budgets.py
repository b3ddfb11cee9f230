"""A user's `max_time` becomes a budget of counted work, or a deadline that several steps share.

The guessers of sequences and numbers count their work, so that an answer depends on the input and
not on the machine's speed. Methods that call SymPy's solvers or a user's function cannot count, and
go by the clock. Either way the work runs in a process that is stopped at the limit.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from symgp.algebra.meter import Event
from symgp.algebra.sympy_internals import verified_shortcuts
from symgp.engine.budget import Budget, price
from symgp.engine.time_limit import best_within, checked_time

T = TypeVar("T")

# A time limit must be positive, so a step that starts too late gets this many seconds.
_SHORTEST_LIMIT = 1e-3


def work_budget(max_time: float) -> Budget:
    """So much work that the time limit cuts it short only on a slow or busy machine.

    >>> work_budget(1).max_work, work_budget(10).max_work
    (0.5, 2.0)
    """
    seconds = checked_time(max_time)
    return Budget(max_work=min(seconds / 2, 1 + seconds / 10))


def affordable_items(budget: Budget, event: Event) -> float:
    """The number of items in the largest event of this kind that the budget's work covers."""
    return (budget.work_left - price(event)) / (price(event, items=1) - price(event))


def time_budget(max_time: float) -> Budget:
    """A budget whose only limit is a deadline, `max_time` seconds from now."""
    return Budget(deadline=time.time() + checked_time(max_time))


def usable_seconds(budget: Budget, share: float = 1.0) -> float:
    """A share of the time that is left, as a valid `max_time` for one step."""
    return max(share * budget.seconds_left(), _SHORTEST_LIMIT)


def best_in_time(
    budget: Budget, work: Callable[..., Iterable[T]], *arguments: Any, share: float = 1.0
) -> T | None:
    """The last value that `work(*arguments)` yields within a share of the time that is left."""
    verified_shortcuts()  # Or each child would check, and warn, afresh.
    return best_within(usable_seconds(budget, share), work, *arguments).best
