"""What a search gives back."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.algebra.programs.program import Program
from symgp.constants.evidence import Evidence
from symgp.engine.state import State
from symgp.inference.uncertainty import Constant


@dataclass(frozen=True)
class Formula:
    """An expression, its number of SymPy nodes, and how well it does on all rows.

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
    """Children scored, repeats included; their mean size; the share that were repeats."""

    evaluations: int
    seconds: float
    mean_size: float
    repeat_share: float


@dataclass(frozen=True)
class Result:
    """The chosen formula, the Pareto front of size against loss, and how the search went.

    `covariance` is that of `constants`, in their order. `history` holds the best so far each time
    that it changed. `program` is the chosen formula with its named definitions, where the method
    has them. `claims` says how each piece of prior knowledge was found to hold. `form` is the
    user's own formula in its named parameters. `state` is where the search can go on from.
    """

    best: Formula
    front: tuple[Formula, ...]
    evidence: Evidence
    domain: sympy.logic.boolalg.Boolean
    constants: tuple[Constant, ...]
    covariance: np.ndarray = field(compare=False)
    statistics: Statistics
    stop_reason: str
    history: tuple[Progress, ...] = field(default=(), compare=False, repr=False)
    program: Program | None = None
    claims: tuple[str, ...] = ()
    form: sympy.Expr | None = None
    state: State | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Progress:
    """The best formula so far, as the search holds it."""

    evaluations: int
    seconds: float
    expression: sympy.Expr
    loss: float

    __reduce__ = reduce_verbatim
