"""The default search supplies shapes: formulas whose constants are right only as doubles."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from flint import arb

from symgp.constants.evidence import Level
from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.exact.arithmetic.samples import Samples
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR

if TYPE_CHECKING:
    from symgp.engine.result import Result


# A shape that is right agrees to nearly all of a double's digits, unless it is ill-conditioned.
_PROMISING_DIGITS = -math.log10(NEARLY_EXACT_ERROR) / 2
# Rounding can make the right shape lose to a wrong one, so rivals within this factor are kept.
_RIVAL_LOSS_FACTOR = 100
_MOST_SHAPES = 3


def load_search() -> None:
    """Load the search before any work is forked, so that it is loaded once.

    It is imported only here, since few fits need it. Compiling does not count against the time.
    """
    import symgp.methods.regression  # noqa: F401
    from symgp.fitting.fitter import load_kernels

    load_kernels()


def searched_shapes(
    samples: Samples, seed: int = 0, budget: Budget | None = None, **settings: Any
) -> list[sympy.Expr]:
    """The formulas that fit the samples about as well as doubles can show, the likeliest first.

    A search that its `max_time` ends is noted as a shortfall of the `budget`.
    """
    from symgp.methods.regression import search
    from symgp.methods.settings import Settings
    from symgp.semantics.dataset import Dataset

    table = np.array(
        [[float(arb(v)) for v in c] for c in (*samples.columns.values(), samples.target)]
    )
    table = table[:, np.isfinite(table).all(axis=0)]
    if not table.size:
        return []
    data = Dataset.of([symbol.name for symbol in samples.columns], table[:-1], table[-1])
    result = search(data, Settings(**settings), seed)
    if budget is not None and result.stop_reason.name == StopReason.TIME_LIMIT.name:
        budget.note_shortfall()
    return promising(result)


def promising(result: Result) -> list[sympy.Expr]:
    """The formulas of a result that are worth solving at full precision, the best first."""
    if result.evidence.level is not Level.EXACT and result.evidence.digits < _PROMISING_DIGITS:
        return []
    rivals = (f for f in result.front if f.loss <= _RIVAL_LOSS_FACTOR * result.best.loss)
    return list(dict.fromkeys(f.expression for f in (result.best, *rivals)))[:_MOST_SHAPES]
