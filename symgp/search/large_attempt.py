"""An attempt at a large formula, as a job that any process can run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.engine.budget import Budget
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inputs.precision import Precision
from symgp.search.large.proposals import LargeStage
from symgp.search.prior.knowledge import Knowledge
from symgp.search.promotion import Promoter
from symgp.search.specification import Specification
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Advance, Proposer, Trail, leads
from symgp.taylor.reformulation import Reformulation


@dataclass(frozen=True)
class LargeAttempt:
    """A large attempt adds waves to the `best` formula, and then assembles or revises one.

    Like an episode it holds all that its run needs, works on `problem`, and judges on `data`.
    `trail` is that of the best formula.
    """

    data: Dataset
    precision: Precision
    settings: Specification
    problem: Reformulation
    seed: int
    limits: Budget
    best: sympy.Expr
    trail: Trail = ()

    __reduce__ = reduce_verbatim

    @np.errstate(all="ignore")
    def run(self) -> tuple[list[Candidate], Budget]:
        """The candidates that it finds, and what it spent."""
        budget, settings = replace(self.limits), self.settings
        knowledge = Knowledge(settings.prior, self.data, settings.intervals)
        language = settings.language(self.data, knowledge, budget)
        promoter = Promoter(Appraiser(language, self.data, self.precision, settings.loss), budget)
        stage = LargeStage(language, self.problem, budget, np.random.default_rng(self.seed))
        found = []
        waves = leads(stage.with_waves(self.best), *self.trail, Advance(Proposer.WAVE))
        for formula, trail in chain(waves, stage.assembled(self.best, False, self.trail)):
            candidate = promoter.promote(formula)
            budget.count_evaluations(1, candidate.size if candidate else 1)
            found += [candidate.with_trail(trail)] if candidate else []
            if budget.exhausted():
                break
        return found, budget
