"""`compare` fits methods to problems over seeds, at equal budgets of evaluations."""

from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from typing import Any

from symgp.experiments.entrants import estimators_of, problems_of
from symgp.experiments.grid import repeat
from symgp.experiments.standings import Comparison
from symgp.experiments.store import Record
from symgp.experiments.trial import Trial, run_trial
from symgp.operators.parameters import require_number


def compare(
    methods: Any,
    problems: Any,
    seeds: int | Iterable[int] = 10,
    *,
    max_evaluations: int = 10_000,
    rows: int | None = None,
    n_jobs: int | None = None,
    store: str | PathLike[str] | None = None,
    redo: bool = False,
    keep_going: bool = False,
    keep_formulas: bool = True,
    on_trial: Callable[[Trial], None] | None = None,
    **settings: Any,
) -> Comparison:
    """Fit each problem by each method with each seed, and return the `Comparison`.

    Parameters
    ----------
    methods : a list, or a mapping from names. Each is the name of a method, a preset or an
        operator; options such as `GPOptions`; a crossover of your own; or any scikit-learn
        regressor. The others are tested against the first.
    problems : a list, or a mapping from names. Each is a formula, as in "x^2 + y; x:0:2 y:1:3";
        a pair (X, y); a table with the target last; the path of a suite or a CSV file; or a
        `Problem`.
    seeds : how many, or which. They are run in turn, so an interrupted comparison is balanced.
    max_evaluations : the budget of every estimator that has this parameter.
    rows : the number of training rows, in place of each problem's own.
    n_jobs : worker processes; -1 for all cores. Only the times depend on it.
    store : a file that keeps each trial. One is reused if its method, problem, seed and budget
        are the same, unless `redo` is set. Your own operators and estimators count by their code.
    keep_going : count a fit that raises as the worst result, and try it again on the next call.
    keep_formulas : without them the store is much smaller.
    on_trial : called with each new `Trial`.
    settings : `population_size`, and parameters of `SymbolicRegressor` such as `primitives`, for
        the methods that are not given as estimators.

    Examples
    --------
    >>> result = compare(["gp", "iac"], ["x^2 + x"], 3, max_evaluations=2000, population_size=200)
    >>> result.methods, len(result.trials)
    (('gp', 'iac'), 6)
    """
    require_number("max_evaluations", max_evaluations, 1, 1e18, whole=True)
    if rows is not None:
        require_number("rows", rows, 2, 1e9, whole=True)
    grid: dict[str, Iterable[Any]] = {
        "budget": [max_evaluations],
        "seed": _seeds(seeds),
        "problem": problems_of(problems, rows),
        "method": estimators_of(methods, **settings),
    }

    def falls_short(record: Record) -> bool:
        """Whether a stored trial failed, or lacks the formula that is now wanted."""
        return "failure" in record or (
            keep_formulas and "size" in record and "formula" not in record
        )

    records = repeat(
        partial(run_trial, keep_formulas=keep_formulas, keep_going=keep_going),
        grid,
        setup="trial",
        n_jobs=n_jobs,
        store=store,
        redo=redo or falls_short,
        on_record=None if on_trial is None else lambda record: on_trial(Trial.of(record)),
    )
    return Comparison(tuple(map(Trial.of, records)))


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        require_number("seeds", seeds, 1, 1e6, whole=True)
        return list(range(seeds))
    listed = list(seeds)
    if not listed:
        raise ValueError("there is no seed to run")
    for seed in listed:
        require_number("each seed", seed, 0, 2**32 - 1, whole=True)
    return listed
