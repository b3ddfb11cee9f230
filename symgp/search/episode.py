"""One island of the default search: a short run of the loop on its own view of the data."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.packing import reduce_verbatim
from symgp.bank.enumeration import Bank
from symgp.engine.budget import Budget
from symgp.engine.loop import Method, Variation, evolve
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inputs.precision import Precision
from symgp.methods.settings import Settings
from symgp.operators.context import Context, Operator
from symgp.operators.exponent_change import change_exponent
from symgp.operators.graft import AddGraft, CollapseGraft, ExponentGraft, ReplaceGraft, ScaleGraft
from symgp.operators.loosening import free_factors, free_powers, free_sum, saturate
from symgp.operators.trimming import trim
from symgp.search.archive import Archive, Promising
from symgp.search.prior.knowledge import Knowledge
from symgp.search.promotion import Promoter
from symgp.search.refinement import Refiner
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.taylor.reformulation import Reformulation

_OPERATORS: tuple[tuple[Operator, float], ...] = (
    (AddGraft(), 0.2),
    (ScaleGraft(), 0.14),
    (ExponentGraft(), 0.03),
    (ReplaceGraft(), 0.06),
    (ReplaceGraft(reshape=True), 0.1),
    (free_powers, 0.06),
    (free_sum, 0.1),
    (free_factors, 0.15),
    (saturate, 0.08),
    (change_exponent, 0.07),
    (trim, 0.12),
)
_BANK_ENTRIES = 1000
_MATINGS = 14
_MOST_CHECKS = 20
_LOOKS_EXACT = 1e-22
_GRACE_SECONDS = 0.08


@dataclass(frozen=True)
class Episode:
    """All that an island needs, so that it gives the same result in any process."""

    data: Dataset
    precision: Precision
    settings: Settings
    problem: Reformulation
    seed: int
    budget: Budget
    rows: int
    ceiling: float
    founders: tuple[sympy.Expr, ...]
    length_to_beat: float

    __reduce__ = reduce_verbatim

    @np.errstate(all="ignore")
    def run(self) -> tuple[list[Candidate], Budget]:
        rng = np.random.default_rng(self.seed)
        view = self.problem.data.rows(rng.permutation(len(self.data))[: self.rows])
        original = self.settings.language(self.data)
        language = Language(view.symbols, original.primitives, original.limits)
        context = Context(language, view, Bank(language, view.columns, _BANK_ENTRIES, rng))
        promoter = Promoter(
            Appraiser(original, self.data, self.precision, self.settings.loss), self.budget.deadline
        )
        archive = Archive()
        select = (Promising(self.ceiling),)
        variations = [Variation(operator, rate, select) for operator, rate in _OPERATORS]
        # Collapsing shrinks a formula, and does best on the closest approximations.
        variations.append(Variation(CollapseGraft(), 0.09, (Promising(self.ceiling + 4, 0.3),)))
        shape = Knowledge(self.settings.prior, self.data).shape

        def accepts(node: Interned) -> bool:
            """Units are left to promotion, since the way to a formula often breaks them."""
            if shape is None or not language.allows(node):
                return language.allows(node)
            context.work += 4e-4
            return shape.seems_kept(self.problem.restore(node.expr, original.builder), quickly=True)

        method = Method(
            founders=lambda *_: [sympy.S.One, *self.founders],
            variations=variations,
            score=Refiner(archive, self.ceiling, accepts),
            survive=archive.survive,
            matings=_MATINGS,
        )
        found: list[Candidate | None] = []

        def promote(elite: Individual) -> Candidate | None:
            return promoter.promote(self.problem.restore(elite.genome, original.builder).expr)

        def observe(child: Individual) -> str | None:
            if child.error < _LOOKS_EXACT and len(found) < _MOST_CHECKS:
                found.append(promote(child))
                latest = found[-1]
                if latest and latest.is_exact and latest.description_length < self.length_to_beat:
                    return "exact"
            return None

        budget = replace(self.budget)
        evolve(method, context, budget, rng, observe)
        for place, elite in enumerate(archive.finalists(len(view))):
            if place and time.time() > budget.deadline + _GRACE_SECONDS:
                break
            found.append(promote(elite))
        budget.work += promoter.work + 5e-3
        return [candidate for candidate in found if candidate], budget
