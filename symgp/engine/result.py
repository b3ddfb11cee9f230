"""What a search gives back."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.algebra.programs.program import Program
from symgp.constants.evidence import Evidence
from symgp.engine.budget import Budget
from symgp.engine.state import State
from symgp.engine.stop_reason import StopReason
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.uncertainty import Constant


@dataclass(frozen=True)
class Formula:
    """A formula is an expression with its number of SymPy nodes and its scores on all rows.

    `loss` is the weighted mean of the loss, by default of the squared error. `description_length`,
    in nats, is what it takes to write down the formula, its constants' digits and its residuals.
    """

    expression: sympy.Expr
    size: int
    loss: float
    description_length: float

    __reduce__ = reduce_verbatim


@dataclass(frozen=True)
class Statistics:
    """These count the children scored, with their mean size and the share that were repeats."""

    evaluations: int
    seconds: float
    mean_size: float
    repeat_share: float

    @classmethod
    def of(cls, budget: Budget, seconds: float) -> Statistics:
        scored = max(budget.evaluations, 1)
        return cls(budget.evaluations, seconds, budget.nodes / scored, budget.repeats / scored)


@dataclass(frozen=True)
class Result:
    """A result holds the chosen formula, the front of size against loss, and the search's record.

    `covariance` is that of `constants`, in their order. `history` holds the best so far each time
    that it changed. `program` is the chosen formula with its named definitions, where the method
    has them. `claims` says how each piece of prior knowledge was found to hold. `form` is the
    user's own formula in its named parameters. `state` is where the search can go on from.
    `noise` is the scatter about the chosen formula, and `outliers` lists the user's rows that were
    set aside, counted from 0.
    """

    best: Formula
    front: tuple[Formula, ...]
    evidence: Evidence
    domain: sympy.logic.boolalg.Boolean
    constants: tuple[Constant, ...]
    covariance: np.ndarray = field(compare=False)
    statistics: Statistics
    stop_reason: StopReason
    history: tuple[Progress, ...] = field(default=(), compare=False, repr=False)
    program: Program | None = None
    claims: tuple[str, ...] = ()
    form: sympy.Expr | None = None
    noise: NoiseEstimate | None = None
    outliers: tuple[int, ...] = ()
    state: State | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Progress:
    """A report of progress gives the best formula so far, as the search holds it."""

    evaluations: int
    seconds: float
    expression: sympy.Expr
    loss: float

    __reduce__ = reduce_verbatim
