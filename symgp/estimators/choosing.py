"""Choosing another formula for a run, as the estimator and the command line do it."""

from __future__ import annotations

from dataclasses import replace

import sympy

from symgp.engine.budget import Budget
from symgp.engine.result import Result
from symgp.estimators.targets import Target
from symgp.methods.choosing import Choice, chosen_result, formula_meant
from symgp.methods.record import Run
from symgp.methods.result_units import result_with_units, settings_with_units
from symgp.saving.values import Unsaved
from symgp.search.choice.shortlist import front_around


def chosen_run(run: Run, choice: Choice, target: Target | None, how_to_give_rows: str) -> Run:
    """The run with another formula as its model, refitted on the rows of its own `target`.

    Without a target it takes the run's own rows, if it has them all.
    """
    expr = formula_meant(run, choice)
    if expr == run.result.best.expression:
        return run
    if isinstance(run.settings.loss, Unsaved):
        raise ValueError(f"{run.settings.loss.name} is code and was not saved; set the loss again")
    exact = None if target is None else target.exact
    data = run.all_rows() if target is None else target.data
    if data is None:
        raise ValueError(
            f"choosing refits on all {run.rows:,} rows, which the model does not hold; "
            f"{how_to_give_rows}"
        )
    if run.is_beyond_doubles:
        raise ValueError("no other formula can be fitted to a target beyond the range of doubles")
    is_typed, units = isinstance(choice, str | sympy.Expr), run.result.units
    # A file from before results had units has only the prior's.
    settings = settings_with_units(run.settings, units) if units.inputs else run.settings
    result = chosen_result(replace(run, settings=settings), data, expr, is_typed)
    if exact is not None:
        from symgp.exact.regression.fit import verified
        from symgp.exact.regression.row_solver import RowSolver

        # Given the front, the verification might take another of its formulas.
        alone: Result = replace(result, front=(result.best,))
        checked = verified(alone, RowSolver(exact, settings, run.seed, is_typed), Budget())
        front = front_around(checked.best, result.front, result.best.expression)
        result = replace(checked, front=front)
    chosen = replace(run, result=result_with_units(result, units)).with_rows(data)
    return chosen.without_rows() if run.sample is None else chosen
