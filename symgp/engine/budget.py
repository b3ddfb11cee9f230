"""When a search must stop."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

# Work is counted in estimated seconds and never timed, so that a seed repeats. The estimates leave
# out overheads: this much takes about 30 s.
DEFAULT_WORK = 24.0
WORK_DONE = "the default amount of work was done"


@dataclass
class Budget:
    """Limits on evaluations, work and time, and what has been spent. The deadline is by the wall
    clock, which worker processes share."""

    max_evaluations: float = math.inf
    max_work: float = math.inf
    deadline: float = math.inf
    evaluations: int = 0
    work: float = 0.0
    repeats: int = 0
    nodes: int = 0

    @classmethod
    def of(
        cls, max_time: float | None, max_evaluations: int | None, started: float | None = None
    ) -> Budget:
        """The search ends a little before `max_time`, to leave time for the conclusion."""
        return cls(
            math.inf if max_evaluations is None else max_evaluations,
            DEFAULT_WORK if max_time is None and max_evaluations is None else math.inf,
            math.inf
            if max_time is None
            else (started or time.time()) + max_time - min(0.1 * max_time, 0.25),
        )

    def charge(self, size: int, work: float, repeat: bool = False) -> None:
        """Count one child as scored."""
        self.evaluations += 1
        self.nodes += size
        self.work += work
        self.repeats += repeat

    def exhausted(self) -> str | None:
        """Why the search must stop, or None."""
        if self.evaluations >= self.max_evaluations:
            return "the evaluation limit was reached"
        if self.work >= self.max_work:
            return WORK_DONE
        if time.time() >= self.deadline:
            return "the time limit was reached"
        return None

    def spent(self) -> Budget:
        """The counts, without the limits."""
        counts = Budget()
        counts.absorb(self)
        return counts

    def rewind(self, spent: Budget) -> None:
        self.evaluations = self.repeats = self.nodes = 0
        self.work = 0.0
        self.absorb(spent)

    def absorb(self, portion: Budget) -> None:
        self.evaluations += portion.evaluations
        self.work += portion.work
        self.repeats += portion.repeats
        self.nodes += portion.nodes
