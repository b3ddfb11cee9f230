"""Replaying the recorded turns of a fit on simulated workers, with work in the place of time."""

import heapq
from collections import deque
from statistics import fmean
from typing import NamedTuple

# The seconds that a worker takes to import symgp and load the kernel.
START = 2.0


class Replay(NamedTuple):
    """A replay has the `work` that one process does, and the `seconds` that the workers take.

    The rest are shares of the workers' time from their start: `busy` with any job, `useful` with
    one whose turn came, and the latter during the second half of the turns.
    """

    work: float
    seconds: float
    busy: float
    useful: float
    useful_late: float


class SimulatedPool:
    """A simulated pool starts the `waiting` jobs in order, each on the first free worker."""

    def __init__(self, count: int, works: dict[int, float]) -> None:
        self._count, self._works = count, works
        # A dropped job was never run, so it is taken to be as long as the others are on average.
        self._usual = fmean(works.values())
        self._free: list[float] = []
        self.waiting: deque[tuple[int, float]] = deque()
        self.spans: dict[int, tuple[float, float]] = {}

    def grow(self, jobs: int, now: float) -> None:
        if (size := len(self._free)) < min(jobs, self._count):
            for _ in range(min(max(jobs, 2 * size), self._count) - size):
                heapq.heappush(self._free, now + START)

    def start_next(self) -> None:
        job, sent = self.waiting.popleft()
        start = max(heapq.heappop(self._free), sent)
        self.spans[job] = start, start + self._works.get(job, self._usual)
        heapq.heappush(self._free, self.spans[job][1])

    def start_until(self, now: float) -> None:
        while self.waiting and self._free[0] <= now:
            self.start_next()

    def share(self, jobs: list[int], begin: float, end: float) -> float:
        """The share of the workers' time between two moments that went on these jobs."""
        spans = (self.spans[job] for job in jobs if job in self.spans)
        total = sum(max(min(stop, end) - max(start, begin), 0) for start, stop in spans)
        return total / (self._count * (end - begin))


def replay(turns: list[dict], count: int) -> Replay:
    """The turns that `workloads.record_turns` gives, on so many workers."""
    total = turns[-1]["before"] + turns[-1]["work"]
    if count == 1:
        return Replay(total, total, 1.0, 1.0, 1.0)
    works = {turn["planned"][0]: turn["work"] for turn in turns}
    pool, sending = SimulatedPool(count, works), fmean(turn["sending"] for turn in turns)
    now, done, moments = 0.0, 0.0, []
    sent = {turns[0]["planned"][0]}  # The search runs the first job itself.
    for turn in turns:
        now += turn["before"] - done  # The search's own steps.
        done, planned = turn["before"] + turn["work"], turn["planned"]
        moments.append(now)
        pool.start_until(now)
        pool.waiting = deque(entry for entry in pool.waiting if entry[0] in planned)
        pool.grow(len(planned), now)
        for job in (job for job in planned if job not in sent):
            now += sending
            pool.waiting.append((job, now))
        sent.update(planned)
        while pool.waiting and pool.waiting[0][0] == planned[0]:
            pool.start_next()
        now = max(now, pool.spans[planned[0]][1]) if turn is not turns[0] else now + turn["work"]
    pool.start_until(now)
    busy, useful = (pool.share(list(jobs), moments[0], now) for jobs in (pool.spans, works))
    return Replay(total, now, busy, useful, pool.share(list(works), moments[len(turns) // 2], now))
