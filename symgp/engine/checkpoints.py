"""Keeping the state of a search between steps, and handing it out at intervals."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from symgp.engine.budget import Budget
from symgp.engine.state import Place, State

# A search calls this wherever it could be resumed; with None if it would have to start again.
Mark = Callable[[Place | None], None]

# However costly a checkpoint is, the search gets this many times as long before the next.
_SEARCH_PER_CHECKPOINT = 4


class Checkpoints:
    """Checkpoints hold the last `state` that a search marked, and say when to save one."""

    def __init__(self, budget: Budget, rng: np.random.Generator, every: float) -> None:
        self._budget, self._rng, self._every = budget, rng, every
        self._due = time.time() + every
        self.state: State | None = None

    def rewind(self, state: State) -> None:
        """Put the budget's counts and the random generator back to a state."""
        self._budget.rewind(state.spent)
        self._rng.bit_generator.state = state.generator
        self.state = state

    def mark(self, place: Place | None, save: Callable[[], None] | None) -> None:
        """Note the search's place, and call `save` if that is due and there is time."""
        if place is not None:
            self.state = State(self._budget.spent(), dict(self._rng.bit_generator.state), place)
        began = time.time()
        if save is not None and began >= self._due and not self._budget.is_late():
            save()
            pause = _SEARCH_PER_CHECKPOINT * (time.time() - began)
            self._due = time.time() + max(self._every, pause)
