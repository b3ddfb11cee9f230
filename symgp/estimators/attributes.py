"""What a fitted regressor has found, as attributes that are read from its runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from symgp.inputs.times import TimeScale
from symgp.methods.record import Output, Run, run_for
from symgp.report.printed import derivation_of, front_of, rivals_of


class FittedAttributes:
    """This mixin has the attributes that `SymbolicRegressor` lists. Each target has one run."""

    runs_: tuple[Run, ...]

    @property
    def run_(self) -> Any:
        return self._of_each(lambda run: run)

    @property
    def result_(self) -> Any:
        return self._of_each(lambda run: run.result)

    @property
    def front_(self) -> Any:
        return self._of_each(front_of)

    @property
    def rivals_(self) -> Any:
        return self._of_each(rivals_of)

    @property
    def derivation_(self) -> Any:
        return self._of_each(derivation_of)

    @property
    def next_measurement_(self) -> Any:
        return self._of_each(lambda run: run.result.next_measurement)

    @property
    def evidence_(self) -> Any:
        return self._of_each(lambda run: run.result.evidence)

    @property
    def domain_(self) -> Any:
        return self._of_each(lambda run: run.result.domain)

    @property
    def constants_(self) -> Any:
        return self._of_each(lambda run: run.result.constants)

    @property
    def parameters_(self) -> Any:
        return self._of_each(lambda run: {c.name: c for c in run.result.constants if c.name})

    @property
    def combinations_(self) -> Any:
        return self._of_each(lambda run: {c.name: c for c in run.result.combinations})

    @property
    def covariance_(self) -> Any:
        return self._of_each(lambda run: run.result.covariance)

    @property
    def noise_(self) -> Any:
        return self._of_each(lambda run: run.result.noise)

    @property
    def outliers_(self) -> Any:
        return self._of_each(lambda run: list(run.result.outliers))

    @property
    def claims_(self) -> Any:
        return self._of_each(lambda run: run.result.claims)

    @property
    def time_scales_(self) -> tuple[TimeScale, ...]:
        check_is_fitted(self)
        return tuple(dict.fromkeys(scale for run in self.runs_ for scale in run.times))

    @property
    def n_evaluations_(self) -> int:
        check_is_fitted(self)
        counts = [run.result.statistics.evaluations for run in self.runs_]
        # Under GEP the outputs come from one search.
        return counts[0] if self.runs_[0].settings.method == "gep" else sum(counts)

    def _of_each(self, read: Callable[[Run], Any], output: Output = None) -> Any:
        """What `read` gives for one target's run, or a tuple of that for several targets."""
        check_is_fitted(self)
        if output is None and len(self.runs_) > 1:
            return tuple(map(read, self.runs_))
        return read(self._run(output))

    def _run(self, output: Output = None) -> Run:
        check_is_fitted(self)
        return run_for(self.runs_, output)
