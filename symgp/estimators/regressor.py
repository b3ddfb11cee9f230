"""Symbolic regression as a scikit-learn estimator."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike
from symgp.algebra.printing import latex
from symgp.engine.result import Progress
from symgp.estimators.attributes import FittedAttributes
from symgp.estimators.base import SymbolicEstimator
from symgp.estimators.choosing import chosen_run
from symgp.estimators.job import Job
from symgp.estimators.presentation import Presentation
from symgp.estimators.rows import for_saving, holds_rows_of, targets_for
from symgp.estimators.targets import Target, as_predicted, targets_of
from symgp.inference.noise_models import RowLoss
from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.quantities import Measured, measured_columns
from symgp.inputs.validation import column_labels
from symgp.methods.choosing import Choice
from symgp.methods.record import Output, Run
from symgp.methods.settings import Settings
from symgp.process.notices import warn
from symgp.process.turns import thread_safe
from symgp.report.notebook import live_progress
from symgp.saving.files import PathLike
from symgp.saving.values import Unsaved
from symgp.search.prior.declaration import Prior


@thread_safe
class SymbolicRegressor(FittedAttributes, Presentation, RegressorMixin, SymbolicEstimator):
    """Finds a formula for y in terms of the columns of X. The formula is the whole model.

    Parameters
    ----------
    method : "auto" for our best search, or the name of a published one, such as "gp".
    primitives : names, SymPy `Lambda`s or `Primitive`s; None for the default set.
    max_time : seconds. With neither budget, a fixed amount of work is done, about 30 s.
    max_evaluations : the number of formulas to score, repeats included.
    n_jobs : worker processes; -1 for all cores.
    random_state : an integer or a NumPy generator; None draws from NumPy's global generator.
    limits : `Limits` on the formula's size and depth.
    positive, integer : names of columns that only take such values.
    options : the method's own settings, such as `GPOptions`.
    loss : "auto" (finds the kind of noise, and sets outliers aside), "squared", "relative",
        "poisson", "absolute", "robust", or a function of the target and the prediction that gives
        each row's loss.
    intervals : the interval arithmetic, "mpmath" or "pyinterval".
    prior : a `Prior` with guesses, a template, units, named constants or a declared shape.
    warm_start : whether `fit` goes on from the last fit.

    Attributes
    ----------
    front_ : the best `Formula` at each size, smallest first.
    rivals_ : the distinct formulas that the data cannot rule out, the chosen one first, each with
        its `expression` and `probability`.
    next_measurement_ : where one more row would best separate the rivals; None if there is one.
    derivation_ : sentences on how the chosen formula was found, which print as a list.
    evidence_ : how well the data supports the chosen formula.
    domain_ : a SymPy condition for where the chosen formula is defined.
    constants_, covariance_ : the chosen formula's floats with standard errors; their covariance.
    parameters_ : the constants of the user's own formula, by name.
    combinations_ : what the data determines of those that it does not, such as "a/c".
    noise_ : the kind and size of the scatter about the chosen formula.
    outliers_ : the rows that were set aside, counted from 0.
    claims_ : how each piece of prior knowledge is known to hold.
    time_scales_ : the origin and unit of each column or target that was dates or durations.
    n_evaluations_ : the number of formulas scored, repeats included.
    result_ : all of these, with statistics and the reason for stopping.

    With several targets, each but `time_scales_` and `n_evaluations_` is a tuple.

    Examples
    --------
    >>> r = np.arange(1.0, 31.0)
    >>> SymbolicRegressor(random_state=0).fit({"r": r}, 3 / r**2).sympy()
    3/r**2
    """

    def __init__(
        self,
        method: str = "auto",
        primitives: Sequence[PrimitiveLike] | None = None,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
        limits: Limits | None = None,
        positive: Sequence[str] = (),
        integer: Sequence[str] = (),
        options: Any = None,
        intervals: str = "mpmath",
        loss: str | RowLoss = "auto",
        prior: Prior | None = None,
        warm_start: bool = False,
    ) -> None:
        self.method = method
        self.primitives = primitives
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.limits = limits
        self.positive = positive
        self.integer = integer
        self.options = options
        self.intervals = intervals
        self.loss = loss
        self.prior = prior
        self.warm_start = warm_start

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        on_progress: Callable[[Progress], None] | None = None,
        y_error: Any = None,
        X_error: Any = None,
        *,
        checkpoint: PathLike | None = None,
        checkpoint_every: float = 10.0,
        resume: bool = False,
        save_data: bool = False,
    ) -> Self:
        """Search for a formula. X is an array (columns x0, x1, ...), a mapping or a frame.

        `y_error` and `X_error` are standard uncertainties: one number, or one for each row.
        `X_error` has the shape of X, or maps some columns' names to theirs. y may be a table of
        several targets. Columns may be Pint quantities, or arrays of `uncertainties`.

        The model is saved at `checkpoint` about every `checkpoint_every` seconds, and at the end.
        With `resume`, the search goes on from that file if it is there. The file holds rows only
        with `save_data`.
        """
        started = time.time()
        parameters = self.get_params(deep=False)
        del parameters["random_state"], parameters["warm_start"]
        seed, settings = self._draw_seed(), Settings(**parameters)
        targets = targets_of(X, y, sample_weight, y_error, X_error)
        if len(targets) == 1 and column_labels(y) is None and _is_column_vector(y):
            warn(
                "A column-vector y was passed when a 1d array was expected; it was flattened.",
                DataConversionWarning,
            )
        with nullcontext(on_progress) if on_progress else live_progress() as watcher:
            is_labelled = column_labels(X) is not None
            job = Job(
                targets, settings, seed, is_labelled, started, watcher, checkpoint, checkpoint_every
            )
            job.saves_data = save_data
            if not (resume and job.resume()) and self.warm_start and hasattr(self, "runs_"):
                job.warm_start(self.runs_)
            self.runs_ = job.run()
        self._targets = targets
        self._remember_columns(targets[0].data.names, is_labelled)
        return self

    def sympy(self, index: int | None = None, output: Output = None) -> Any:
        """The chosen formula, or `front_[index]`, in plain symbols named after the columns.

        With several targets there is one for each, unless `output` gives a name or a position.
        """
        return self._of_each(lambda run: run.formula(index), output)

    def latex(self, index: int | None = None, output: Output = None) -> Any:
        """What `sympy` gives, for LaTeX's math mode."""
        return self._of_each(lambda run: latex(run.formula(index), run.names), output)

    def predict(
        self, X: Any, index: int | None = None, *, return_std: bool = False, noise: bool = True
    ) -> Any:
        """The values of the chosen formula, or `front_[index]`; NaN outside its domain.

        With `return_std`, a pair: those, and the standard deviation about them of a new
        measurement, or without `noise` of the true curve. It allows for the constants and rivals.
        """
        check_is_fitted(self)
        columns, values = self._matched_columns(X), []
        # A comprehension is a frame of its own before Python 3.12, and would misplace warnings.
        for run in self.runs_:
            if return_std and run.formula(index) != run.formula():
                raise ValueError(f"only the chosen formula has errors; call choose({index}) first")
            values.append(run.predict(columns, index))
        if not return_std:
            return _side_by_side(values)
        _remark_on_uncertain(X)
        deviations = _side_by_side([run.deviations(columns, noise) for run in self.runs_])
        return _side_by_side(values), np.where(np.isnan(_side_by_side(values)), np.nan, deviations)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, with quantities converted to the fitted units."""
        check_is_fitted(self)
        return float(super().score(X, as_predicted(y, self.runs_), sample_weight))

    def predict_interval(
        self, X: Any, level: float = 0.95, noise: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of the band that holds a new measurement with this probability.

        Without `noise`, it is the band for the true curve itself. It allows for the errors of the
        constants and for the rivals.

        >>> from symgp import fit_formula
        >>> x = np.arange(1.0, 7.0)
        >>> model = fit_formula("a*x", {"x": x}, [2.1, 3.9, 6.2, 7.8, 10.1, 11.9])
        >>> np.round(model.predict_interval({"x": [10.0]}, noise=False), 1).tolist()
        [[19.5], [20.4]]
        """
        check_is_fitted(self)
        columns, ends = self._matched_columns(X), []
        _remark_on_uncertain(X)
        for run in self.runs_:
            ends.append(run.interval(columns, level, noise))
        lows, highs = zip(*ends, strict=True)
        return _side_by_side(lows), _side_by_side(highs)

    def choose(
        self,
        formula: Choice,
        X: Any = None,
        y: Any = None,
        *,
        output: Output = None,
        sample_weight: Any = None,
        y_error: Any = None,
        X_error: Any = None,
    ) -> Self:
        """Make another formula the model, refitted and made exact, with errors and evidence.

        `formula` is an index into `front_`, a member of `front_` or `rivals_`, or any formula in
        the columns, as text or in SymPy, which keeps its form. `output` picks one of several
        targets.

        It is refitted on the rows that `fit` was given. A model that has been saved or pickled
        does not hold them, and needs X, y and the other arguments of that `fit` again.
        """
        run = self._run(output)
        place = next(place for place, each in enumerate(self.runs_) if each is run)
        targets = getattr(self, "_targets", None)
        given = self._given_targets([run], X, y, sample_weight, y_error, X_error)
        target = given[0] if given else targets and targets[place]
        if isinstance(run.settings.loss, Unsaved):
            run = replace(run, settings=replace(run.settings, loss=self.loss))
        run = chosen_run(run, formula, target, "pass X and y to choose, as they were given to fit")
        self.runs_ = (*self.runs_[:place], run, *self.runs_[place + 1 :])
        return self

    def predict_exactly(self, X: Any, index: int | None = None, digits: int | None = None) -> Any:
        """The predictions without rounding, as ints and Fractions where they are rational.

        Other values are mpmath numbers of so many `digits`.

        >>> n = list(range(20))
        >>> model = SymbolicRegressor().fit({"n": n}, [3**k + 1 for k in n])
        >>> model.predict_exactly({"n": [50]})[0] == 3**50 + 1
        True
        """
        check_is_fitted(self)
        from symgp.estimators.exact_predictions import exact_predictions

        columns = self._columns_as_given(X)
        values = [exact_predictions(run, columns, index, digits) for run in self.runs_]
        return _side_by_side(values)

    def _column_units(self) -> ColumnUnits:
        return self.runs_[0].result.units

    def _given_targets(
        self,
        runs: Sequence[Run],
        X: Any,
        y: Any,
        sample_weight: Any = None,
        y_error: Any = None,
        X_error: Any = None,
    ) -> list[Target] | None:
        """Each run's rows, from the arguments of its `fit`; None if none was given."""
        if all(given is None for given in (X, y, sample_weight, y_error, X_error)):
            return None
        if X is None or y is None:
            raise ValueError("give both X and y, as they were given to fit, or neither")
        if column_labels(X) is not None or hasattr(self, "feature_names_in_"):
            X = self._fitted_columns(X)
        return targets_for(runs, targets_of(X, y, sample_weight, y_error, X_error))

    def _rows_to_save(self, path: PathLike, data: bool | None) -> dict[str, Any]:
        if data is None:
            # The file that a model was opened from may have the only copy of its rows.
            is_opened = not hasattr(self, "_targets") and self.runs_[0].sample is not None
            data = is_opened and holds_rows_of(path, self.runs_)
        return {"runs_": for_saving(self.runs_, data)}

    def __getstate__(self) -> dict[str, Any]:
        # A pickle should be neither as large nor as private as the data.
        return {name: value for name, value in super().__getstate__().items() if name != "_targets"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _remark_on_uncertain(X: Any) -> None:
    if any(column.uncertain is not None for column in (measured_columns(X) or {}).values()):
        warn("the band is for the nominal values of X, and leaves out their uncertainties")


def _is_column_vector(y: Any) -> bool:
    return np.asarray(Measured.of(y, "the target y").values).ndim == 2


def _side_by_side(columns: Sequence[Any]) -> Any:
    """One target's column as it is, or a table of several."""
    return columns[0] if len(columns) == 1 else np.column_stack(columns)
