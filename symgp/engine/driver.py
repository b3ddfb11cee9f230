"""The one driver of a run: it sets up the process, searches, and concludes whatever happens."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

import numpy as np

from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.process.settings import collector_paused, one_blas_thread

Answer = TypeVar("Answer")


def drive(
    search: Callable[[], StopReason],
    conclude: Callable[[StopReason], Answer],
    budget: Budget,
    *,
    keep_threads: bool = False,
) -> Answer:
    """Call `search`, and return what `conclude` makes of it given the reason that it stopped.

    Ctrl-C ends the search, and the conclusion is drawn from what has been found.
    Ctrl-C during the conclusion expires the budget, and it is drawn again with the least work.

    Floating-point warnings are off meanwhile, since most candidates are undefined somewhere. BLAS
    is held to one thread unless `keep_threads` is set, as for a user's own fitness function.

    >>> def search():
    ...     raise KeyboardInterrupt
    >>> drive(search, lambda reason: f"stopped because {reason}", Budget())
    'stopped because it was interrupted'
    """
    threads = nullcontext() if keep_threads else one_blas_thread()
    with threads, collector_paused(), np.errstate(all="ignore"):
        try:
            reason = search()
        except KeyboardInterrupt:
            reason = StopReason.INTERRUPTED
        try:
            return conclude(reason)
        except KeyboardInterrupt:
            budget.expire()
            return conclude(reason)
