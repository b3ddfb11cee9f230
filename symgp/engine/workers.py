"""Running episodes, in worker processes through joblib or in this one, with the same results."""

from __future__ import annotations

import math
import pickle
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor

import cloudpickle
import joblib
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from symgp.engine.budget import Budget
from symgp.engine.runtime import collect_young, collector_paused
from symgp.inference.appraisal import Candidate
from symgp.methods.settings import Settings
from symgp.search.episode import Episode

Outcome = tuple[list[Candidate], Budget]

# Workers take a few seconds to start, which an easy problem or a short search should not wait for.
_WORK_BEFORE_WORKERS = 1.0
_SECONDS_TO_START = 4.0
_REPEATABLE_ROUND = 4


class Islands:
    def __init__(self, settings: Settings, budget: Budget) -> None:
        self._workers = joblib.effective_n_jobs(settings.n_jobs)
        if self._workers > 1:
            try:
                cloudpickle.dumps(settings)
            except (TypeError, pickle.PicklingError) as error:
                message = f"the loss or a primitive cannot be sent to workers ({error})"
                raise ValueError(f"{message}; use n_jobs=1") from error
        self._budget = budget
        self._has_started = False

    @property
    def _in_workers(self) -> bool:
        has_time = self._has_started or self._budget.deadline - time.time() > _SECONDS_TO_START
        return self._workers > 1 and has_time and self._budget.work > _WORK_BEFORE_WORKERS

    def round_size(self) -> int:
        """How many episodes to plan at once. Only under a time limit may that follow `n_jobs`."""
        budget = self._budget
        if budget.deadline == math.inf or budget.max_evaluations < math.inf:
            return _REPEATABLE_ROUND if budget.work > _WORK_BEFORE_WORKERS else 1
        return 3 * self._workers if self._in_workers else 1

    def run(self, episodes: Sequence[Episode]) -> Generator[Outcome, None, None]:
        """The outcomes in order. Episodes that a dead worker took with it are run here."""
        done = 0
        if self._in_workers:
            self._has_started = True
            parallel = joblib.Parallel(self._workers, return_as="generator", batch_size=1)
            outcomes = parallel(map(joblib.delayed(_run_alone), episodes))
            try:
                for outcome in outcomes:
                    done += 1
                    yield outcome
            except Exception as error:
                # Dask is not a dependency, so its error is known by name.
                if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                    raise
                message = "a worker process died; its work is redone, and nothing found is lost"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            finally:
                with warnings.catch_warnings():  # joblib warns of outcomes that are not needed.
                    warnings.simplefilter("ignore", UserWarning)
                    outcomes.close()
        for episode in episodes[done:]:
            outcome = episode.run()
            collect_young()
            yield outcome


def dismiss_workers(n_jobs: int | None) -> None:
    """joblib keeps idle workers for the next call, but after Ctrl-C none should be left."""
    if joblib.effective_n_jobs(n_jobs) > 1:
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _run_alone(episode: Episode) -> Outcome:
    with threadpool_limits(1), collector_paused():
        return episode.run()
