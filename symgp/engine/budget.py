"""The limits of a run, and what it has spent."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field

from symgp.algebra.meter import TIMED, Event, Meter
from symgp.engine.costs import PRICES
from symgp.engine.stop_reason import StopReason
from symgp.process.turns import give_way

# The work, in priced seconds, of a search that was given no limit. A person will wait that long.
DEFAULT_WORK = 30.0
# A search ends this many seconds before `max_time`, to leave time for its conclusion.
_CONCLUSION_SECONDS = 0.25
# No more than this share of `max_time` is set aside at once, so that a short search still runs.
_MOST_RESERVED = 0.1
# How long after the deadline what was found may still be put in order.
_GRACE_SECONDS = 0.6


@dataclass
class Budget(Meter):
    """A budget holds limits on evaluations, work and time, and counts what is spent.

    `work` is the price of all events so far, in seconds of the machine that set the prices.
    `deadline` is a reading of `time.time()`, which worker processes share. `repeats` counts the
    evaluations of candidates that had been met before, and `nodes` the sizes of all candidates.

    >>> budget = Budget(max_evaluations=10)
    >>> half = budget.portion(0.5)
    >>> half.count_evaluations(5, size=3)
    >>> half.exhausted(), budget.exhausted(), budget.evaluations
    ('the evaluation limit was reached', None, 5)
    """

    max_evaluations: float = math.inf
    max_work: float = math.inf
    deadline: float = math.inf
    evaluations: int = 0
    work: float = 0.0
    repeats: int = 0
    nodes: float = 0

    def __post_init__(self) -> None:
        TIMED[id(self)] = self

    @classmethod
    def of(
        cls, max_time: float | None, max_evaluations: int | None, started: float | None = None
    ) -> Budget:
        """The budget for a user's limits. The time counts from `started`, or else from now."""
        budget = cls(math.inf if max_evaluations is None else max_evaluations)
        if max_time is not None:
            budget.deadline = (started or time.time()) + max_time
            budget.reserve(_CONCLUSION_SECONDS, max_time)
        elif max_evaluations is None:
            budget.max_work = DEFAULT_WORK
        return budget

    def count(self, event: Event, items: float = 0, values: float = 0) -> None:
        self.work += price(event, items, values)

    def count_evaluations(self, number: int, size: float, repeat: bool = False) -> None:
        self.evaluations += number
        self.nodes += number * size
        self.repeats += number * repeat

    def spend(self, event: Event, items: float = 0, values: float = 0) -> bool:
        """Pay in advance for a step if the work that is left covers it, and say whether it did."""
        if price(event, items, values) > self.work_left:
            self.note_shortfall()
            return False
        self.count(event, items, values)
        return True

    def note_shortfall(self) -> None:
        """Say that a step was left out or cut short, which a larger budget would have allowed."""

    def exhausted(self) -> StopReason | None:
        """Why the run must stop, or None. Long work asks often, so other threads get turns here."""
        give_way()
        if self.evaluations >= self.max_evaluations:
            return StopReason.EVALUATION_LIMIT
        if self.work >= self.max_work:
            return StopReason.WORK_DONE
        if time.time() >= self.deadline:
            return StopReason.TIME_LIMIT
        return None

    @property
    def evaluations_left(self) -> float:
        return self.max_evaluations - self.evaluations

    @property
    def work_left(self) -> float:
        return self.max_work - self.work

    def seconds_left(self, grace: float = 0.0) -> float:
        """The time until the deadline plus this share of the grace period; negative after it."""
        return self.deadline + grace * _GRACE_SECONDS - time.time()

    def is_late(self, grace: float = 0.0) -> bool:
        """Whether the deadline has passed, and this share of the grace period too."""
        return self.seconds_left(grace) < 0

    def reserve(self, seconds: float, max_time: float | None) -> None:
        """Bring the deadline forward, to leave time for what follows the search."""
        self.deadline -= min(seconds, _MOST_RESERVED * (max_time or 0))

    def postpone(self, seconds: float) -> None:
        """Put the deadline back, for time that does not count, such as compiling."""
        self.deadline += seconds

    def grant_grace(self) -> None:
        """Put the deadline back if need be, so that a whole grace period is left before it."""
        self.deadline = max(self.deadline, time.time() + _GRACE_SECONDS)

    def expire(self) -> None:
        """Make it late for everything, so that only what is necessary is still done."""
        self.deadline = -math.inf

    def renew_work(self) -> None:
        """Grant the whole amount of work once more."""
        self.max_work += self.work

    def portion(self, share: float = 1.0, max_work: float = math.inf) -> Portion:
        """A budget for one part of the run: a share of all that is left, and at most `max_work`."""
        evaluations = share * self.evaluations_left
        return Portion(
            math.ceil(evaluations) if evaluations < math.inf else math.inf,
            min(share * self.work_left, max_work),
            time.time() + share * self.seconds_left(),
            whole=self,
        )

    def spent(self) -> Budget:
        """A copy of the counts, without the limits."""
        counts = Budget()
        counts.absorb(self)
        return counts

    def rewind(self, spent: Budget) -> None:
        """Set the counts to those of an earlier moment."""
        self.evaluations, self.work = spent.evaluations, spent.work
        self.repeats, self.nodes = spent.repeats, spent.nodes

    def absorb(self, spent: Budget) -> None:
        """Add what was spent on a separate budget, as in a worker process."""
        self.evaluations += spent.evaluations
        self.work += spent.work
        self.repeats += spent.repeats
        self.nodes += spent.nodes


@dataclass
class Portion(Budget):
    """A portion is a budget of its own whose spending also counts against the `whole`."""

    whole: Budget = field(kw_only=True)

    def count(self, event: Event, items: float = 0, values: float = 0) -> None:
        super().count(event, items, values)
        self.whole.count(event, items, values)

    def count_evaluations(self, number: int, size: float, repeat: bool = False) -> None:
        super().count_evaluations(number, size, repeat)
        self.whole.count_evaluations(number, size, repeat)

    def absorb(self, spent: Budget) -> None:
        super().absorb(spent)
        self.whole.absorb(spent)

    def note_shortfall(self) -> None:
        self.whole.note_shortfall()

    def exhausted(self) -> StopReason | None:
        return super().exhausted() or self.whole.exhausted()

    def seconds_left(self, grace: float = 0.0) -> float:
        return min(super().seconds_left(grace), self.whole.seconds_left(grace))

    @property
    def work_left(self) -> float:
        return min(super().work_left, self.whole.work_left)


def price(event: Event, items: float = 0, values: float = 0) -> float:
    """The work that an event costs."""
    each, per_item, per_value = PRICES[event]
    return each + per_item * items + per_value * values
