"""The local searches from a model: terms are added, dropped, swapped and grafted upon.

This is stepwise selection by description length. Screening only proposes a step. Each is then
fitted under the real likelihood, and is taken if the model gets shorter.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.bank.expression_table import ExpressionTable
from symgp.fitting.plan import LoosePlan
from symgp.learners.term_models import SMALLEST_TERM, TermEntry, TermModel, terms_in
from symgp.learners.term_screening import TermScreen
from symgp.operators.context import Operator
from symgp.operators.exponent_change import change_exponent
from symgp.operators.graft import AddGraft, ReplaceGraft, ScaleGraft
from symgp.operators.loosening import free_factors, free_sum
from symgp.operators.reproduction import reproduction
from symgp.operators.trimming import trim

# The default search's operators, with equal chances. Adding is listed twice.
_OPERATORS: tuple[Operator, ...] = (
    *(AddGraft(3), AddGraft(3), ScaleGraft(2), ReplaceGraft(3), ReplaceGraft(3, reshape=True)),
    *(free_factors, free_sum, change_exponent, trim),
)
# A forward step looks at so many candidates at most, and fits so many that are allowed.
_MOST_LOOKS, _TRIES = 25, 3
# With no more scores than this, a term is tried in all at once, and a swap may refill any of them.
_FEW_SCORES = 4
# Pruning or tuning a larger model may make up for this many nats, and after a graft for this many.
_NEAR_MISS, _NEAR_MISS_OF_GRAFT = 5.0, 15.0
# Removal is tried where it is foretold to cost less than this many nats, since that is only rough.
_DOUBTFUL_ENTRY = 2
# The scale, in nats, of the noise on the candidates' ranks, so that moves from one parent differ.
_LUCK_IN_SWAP, _LUCK, _LUCK_IN_RESTART = 0.5, 1.0, 3.0
# Beyond this many entries, building a model afresh takes too long.
_LARGEST_RESTART = 40
# One draw decides where a move looks for terms. Below the first number it is among the columns;
# below the second, their products; below the third, multiples of a term; and otherwise the bank.
_PLAIN_BELOW, _PRODUCTS_BELOW, _MULTIPLES_BELOW = 0.35, 0.5, 0.7
# A swap drops one term with this chance, and otherwise goes on to drop more.
_SINGLE_SWAP_RATE = 0.55
# How often a swap drops its terms from all scores, and how often it tries multiples of one.
_EVERY_SCORE_RATE, _MULTIPLES_RATE = 0.5, 0.3
# How often the column that is reshaped is one that the score already has.
_USED_COLUMN_RATE = 0.7
# Tuning ends after so many rounds of reweighting, or at one that gains less than so many nats.
_TUNINGS, _LEAST_TUNING_GAIN = 4, 0.1
# The fit of a working problem prunes a constant that gains less than this many nats.
_NATS_PER_CONSTANT = 2.0
# A working problem is only approximate, so its fit is short: it ends at a step that gains less than
# this share of a constant's price, or after so many steps, or at this error.
_FIT_TOLERANCE, _FIT_STEPS, _FIT_FLOOR = 0.02, 12, 1e-14
_LEAST_CHI_SQUARED = 1e-9


class _Addition(NamedTuple):
    """These are the entries that one candidate would add, and the nats that it should save."""

    merit: float
    entries: list[TermEntry]


class LocalSearch:
    """A local search makes one move from a parent, and keeps in `fitted` the models that it tries.

    `plain` holds the tables of terms that need no building. Unless it `builds`, it uses no others.
    """

    def __init__(
        self,
        screen: TermScreen,
        plain: Sequence[ExpressionTable],
        builds: bool,
        rng: np.random.Generator,
    ) -> None:
        self._screen, self._plain, self._builds, self._rng = screen, plain, builds, rng
        self._scorer, self._budget = screen.scorer, screen.scorer.budget
        self._builder = screen.scorer.language.builder
        self.fitted: list[TermModel] = []

    def select_stepwise(self, model: TermModel) -> None:
        """Select among the columns. Then select in the bank too, from there and from the start."""
        linear = self._climbed(model, self._plain)
        if not self._builds:
            return
        for start in dict.fromkeys([linear, model]):
            if not self._budget.exhausted():
                self._climbed(start, [*self._plain, self._screen.bank])

    def extend(self, model: TermModel) -> None:
        """Add terms of a random kind to one score."""
        output = self._some_output()
        child = self._climbed(model, self._some_tables(model, output), [output], luck=_LUCK)
        self._tune_new_terms(child, model)

    def restart(self, _: TermModel) -> None:
        """Build a model from nothing, with much luck, to leave the population's neighbourhood."""
        empty = self._scorer.empty
        if len(self._scorer.best.entries) < _LARGEST_RESTART:
            tables = self._some_tables(empty, self._some_output())
            self._climbed(empty, tables, luck=_LUCK_IN_RESTART)

    def swap(self, model: TermModel) -> None:
        """Drop a few terms, from one score or from all, and make up for them with others."""
        if not model.entries:
            self.extend(model)
            return
        rng, count = self._rng, int(self._rng.geometric(_SINGLE_SWAP_RATE))
        dropped = [model.entries[i] for i in rng.permutation(len(model.entries))[:count].tolist()]
        barred = {term for _, term in dropped}
        if rng.random() < _EVERY_SCORE_RATE:
            dropped = [(output, term) for output, term in model.entries if term in barred]
        smaller = self._fit([entry for entry in model.entries if entry not in dropped], model)
        if smaller is None:
            return
        outputs = sorted({output for output, _ in dropped})
        tables = self._some_tables(smaller, outputs[0])
        if rng.random() < _MULTIPLES_RATE and self._builds:
            _, term = dropped[0]
            tables.append(self._screen.multiples(term))
        refilled = outputs if len(model.formulas) > _FEW_SCORES else None
        child = self._climbed(smaller, tables, refilled, barred, _LUCK_IN_SWAP)
        self._tune_new_terms(child, model)

    def reshape(self, model: TermModel) -> None:
        """Put one function of a column in the place of all of a score's terms in that column."""
        rng, output, symbols = self._rng, self._some_output(), self._scorer.language.symbols
        present = model.formulas[output].free_symbols
        used = [symbol for symbol in symbols if symbol in present]
        among = used if used and rng.random() < _USED_COLUMN_RATE else symbols
        symbol = among[rng.integers(len(among))]
        kept = [(k, t) for k, t in model.entries if k != output or t.free_symbols != {symbol}]
        smaller = self._fit(kept, model)
        if smaller is None:
            return
        larger = self._grown(smaller, [self._screen.shapes(symbol, rng)], [output], (), _LUCK)
        if larger is not None:
            self._pruned(self._tuned(larger, output))

    def graft(self, model: TermModel) -> None:
        """Apply one of the default search's operators to one score, then tune its constants."""
        output = self._some_output()
        child = self._varied(model, output, _OPERATORS[self._rng.integers(len(_OPERATORS))])
        if child is not None and child.length < model.length + _NEAR_MISS_OF_GRAFT:
            self._tuned(self._pruned(child), output)

    def _fit(self, entries: Sequence[TermEntry], parent: TermModel) -> TermModel | None:
        """The model with these entries; None if it is not allowed or the budget is spent."""
        model = None if self._budget.exhausted() else self._scorer.fit(entries, parent)
        if model is not None:
            self.fitted.append(model)
        return model

    def _some_output(self) -> int:
        return int(self._rng.integers(self._scorer.cases.outputs))

    def _some_tables(self, model: TermModel, output: int) -> list[ExpressionTable]:
        screen, draw = self._screen, self._rng.random()
        if draw < _PLAIN_BELOW or not self._builds:
            return list(self._plain)
        if draw < _PRODUCTS_BELOW:
            return [screen.interactions(model, output)]
        if draw < _MULTIPLES_BELOW and model.entries:
            _, term = model.entries[self._rng.integers(len(model.entries))]
            return [screen.columns, screen.multiples(term)]
        return [screen.columns, screen.bank]

    def _climbed(
        self,
        model: TermModel,
        tables: Sequence[ExpressionTable],
        outputs: Sequence[int] | None = None,
        barred: Collection[sympy.Expr] = (),
        luck: float = 0.0,
    ) -> TermModel:
        """Add the best term and drop the idle ones, for as long as that shortens the model."""
        outputs = outputs or range(self._scorer.cases.outputs)
        while True:
            larger = self._grown(model, tables, outputs, barred, luck)
            if larger is None or not larger.length < model.length + _NEAR_MISS:
                return model
            larger = self._pruned(larger)
            if not larger.length < model.length:
                return model
            model = larger

    def _grown(
        self,
        model: TermModel,
        tables: Sequence[ExpressionTable],
        outputs: Sequence[int],
        barred: Collection[sympy.Expr],
        luck: float,
    ) -> TermModel | None:
        """A forward step: the shortest model with one of the most promising additions."""
        if self._scorer.cases.outputs > 1 and model.entries:
            tables = [*tables, self._screen.shared(model)]
        by_score = [self._additions(model, output, tables, barred, luck) for output in outputs]
        promising = [each[0] for each in by_score if each and each[0].merit > 0]
        if len(promising) > _TRIES:  # With many classes, one at a time would take too long.
            entries = [entry for addition in promising for entry in addition.entries]
            together = self._fit([*model.entries, *entries], model)
            if together and together.length < model.length:
                return together
        additions = [addition for each in by_score for addition in each]
        additions.sort(key=lambda addition: -addition.merit)
        tries = [addition.entries for addition in additions[:_TRIES]]
        if 1 < len(outputs) <= _FEW_SCORES:
            # A term that orders the classes may help no score much on its own.
            leaders = (addition.entries for each in by_score for addition in each[:2])
            tries += [[(k, term) for k in outputs for _, term in new] for new in leaders]
        distinct = dict.fromkeys(map(tuple, tries))
        return _shortest(self._fit([*model.entries, *new], model) for new in distinct)

    def _additions(
        self,
        model: TermModel,
        output: int,
        tables: Sequence[ExpressionTable],
        barred: Collection[sympy.Expr],
        luck: float,
    ) -> list[_Addition]:
        """The most promising for one score. A candidate that is a sum brings several entries."""
        scorer, own = self._scorer, model.terms_of(output)
        if scorer.room(own) < SMALLEST_TERM or self._budget.exhausted():
            return []
        draws = luck * self._rng.gumbel(size=sum(map(len, tables)))
        found = []
        for merit, node in islice(self._screen.ranked(model, output, tables, draws), _MOST_LOOKS):
            terms = [term for term in terms_in(node, self._builder) if term not in own]
            is_usable = all(term not in barred and scorer.term(term) for term in terms)
            if terms and is_usable and scorer.room([*own, *terms]) >= 0:
                found.append(_Addition(merit, [(output, term) for term in terms]))
                if len(found) == _TRIES:
                    break
        return found

    def _pruned(self, model: TermModel) -> TermModel:
        """Take backward steps for as long as they shorten the model."""
        while model.entries and model.removal_costs.min() < _DOUBTFUL_ENTRY:
            smaller = self._shrunk(model)
            if smaller is None:
                break
            model = smaller
        return model

    def _shrunk(self, model: TermModel) -> TermModel | None:
        """A shorter model without all idle entries if they are many, or one of the two weakest."""
        costs = model.removal_costs
        idle = set(np.flatnonzero(costs < 0).tolist())
        tries = [{index} for index in np.argsort(costs, kind="stable")[:2].tolist()]
        if len(idle) > len(tries):
            tries.insert(0, idle)
        for dropped in tries:
            kept = [entry for index, entry in enumerate(model.entries) if index not in dropped]
            smaller = self._fit(kept, model)
            if smaller and smaller.length < model.length:
                return smaller
        return None

    def _tune_new_terms(self, child: TermModel, parent: TermModel) -> None:
        """Tune each score with a new term that holds constants, since those come from a grid."""
        new = [entry for entry in child.entries if entry not in parent.entries]
        for output in dict.fromkeys(output for output, term in new if term.has(sympy.Float)):
            child = self._tuned(child, output)

    def _tuned(self, model: TermModel, output: int) -> TermModel:
        """Fit the constants inside one score's terms, by iteratively reweighted least squares."""
        for _ in range(_TUNINGS):
            child = self._varied(model, output, reproduction)
            if child is None or not child.length < model.length - _LEAST_TUNING_GAIN:
                break
            model = child
        return model

    def _varied(self, model: TermModel, output: int, operator: Operator) -> TermModel | None:
        """The shortest model whose score is a child of this one, fitted to its working problem."""
        working = self._screen.working_problem(model, output)
        context = self._screen.context(working)
        chi_squared = float(np.sum(working.gradient**2 / working.weights))
        allowance = min(2 * _NATS_PER_CONSTANT / (chi_squared + _LEAST_CHI_SQUARED), 1.0)
        others = [(k, term) for k, term in model.entries if k != output]
        children = []
        for expr in operator([model.formulas[output]], context, self._rng):
            if self._budget.exhausted():
                break
            plan = LoosePlan(self._builder.intern(expr), context.language)
            error = context.fitter.fit(
                plan,
                tolerance=_FIT_TOLERANCE * allowance,
                max_steps=_FIT_STEPS,
                allowance=allowance,
                floor=_FIT_FLOOR,
            )
            if error < math.inf:
                terms = terms_in(plan.fitted(), self._builder)
                children.append(self._fit([*others, *((output, term) for term in terms)], model))
        self._budget.count(Event.SCORE_VARIED)
        return _shortest(children)


def _shortest(models: Iterable[TermModel | None]) -> TermModel | None:
    return min(filter(None, models), key=lambda model: model.length, default=None)


TermMove = Callable[[LocalSearch, TermModel], None]

# The moves with their shares of the matings. The first can do without building new terms.
SELECTING_MOVES: dict[TermMove, float] = {
    LocalSearch.extend: 0.15,
    LocalSearch.swap: 0.35,
    LocalSearch.restart: 0.05,
}
BUILDING_MOVES: dict[TermMove, float] = {LocalSearch.graft: 0.3, LocalSearch.reshape: 0.15}
