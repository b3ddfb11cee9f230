"""What a search gives back."""

from __future__ import annotations

import math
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
from symgp.inference.rivals import NextMeasurement, Rival
from symgp.inference.uncertainty import Constant
from symgp.inputs.column_units import ColumnUnits
from symgp.process.settings import with_long_repr
from symgp.semantics.derivation import Derivation

# Beyond ten to this power, the squares of a target's residuals could leave the range of doubles.
_LARGEST_MAGNITUDE = 100


def loss_unit_for(spread: float) -> float:
    """The power of ten in which residuals are measured for a loss: 1, unless they are extreme.

    >>> loss_unit_for(3e20), loss_unit_for(2e200)
    (1.0, 1e+200)
    """
    magnitude = math.floor(math.log10(spread))
    return float(f"1e{max(magnitude, -307)}") if abs(magnitude) > _LARGEST_MAGNITUDE else 1.0


@with_long_repr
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


@with_long_repr
@dataclass(frozen=True)
class Result:
    """A result holds the chosen formula, the front of size against loss, and the search's record.

    `covariance` is that of `constants`, in their order. `history` holds the best so far each time
    that it changed. `program` is the chosen formula with its named definitions, where the method
    has them. `claims` says how each piece of prior knowledge was found to hold. `form` is the
    user's own formula in its named parameters. `state` is where the search can go on from.
    `noise` is the scatter about the chosen formula, and `outliers` lists the user's rows that were
    set aside, counted from 0. `rivals` starts with the chosen formula, and `next_measurement` is
    where to tell them apart. Every loss is that of the target divided by `loss_unit`.
    `is_users_choice` says that the user chose the formula, and not the search. `units` are the
    columns', with remarks on those of the chosen formula.
    `combinations` are what the data determines of the parameters that it does not, each named by
    its formula. `readings` says how anything ambiguous in the user's own formula was read, and
    `cautions` what its unknowns' errors do not show. `derivation` is how the chosen formula was
    found, where that was recorded.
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
    rivals: tuple[Rival, ...] = ()
    next_measurement: NextMeasurement | None = None
    loss_unit: float = 1.0
    is_users_choice: bool = False
    units: ColumnUnits = field(default_factory=ColumnUnits)
    combinations: tuple[Constant, ...] = ()
    readings: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    state: State | None = field(default=None, compare=False, repr=False)
    derivation: Derivation | None = field(default=None, compare=False, repr=False)


@with_long_repr
@dataclass(frozen=True)
class Progress:
    """A report of progress gives the best formula so far, as the search holds it."""

    evaluations: int
    seconds: float
    expression: sympy.Expr
    loss: float

    __reduce__ = reduce_verbatim
