"""How a model of weighted terms varies: terms are added, dropped, swapped and grafted upon."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from itertools import islice

import numpy as np
import sympy

from symgp.fitting.plan import LoosePlan
from symgp.learners.term_models import Entry, Judge, Model, terms_in
from symgp.learners.term_pools import Pool, Screen
from symgp.operators.context import Operator
from symgp.operators.exponent_change import change_exponent
from symgp.operators.graft import AddGraft, ReplaceGraft, ScaleGraft
from symgp.operators.loosening import free_factors, free_sum
from symgp.operators.trimming import trim

_GRAFTS: tuple[Operator, ...] = (
    *(AddGraft(3), AddGraft(3), ScaleGraft(2), ReplaceGraft(3), ReplaceGraft(3, reshape=True)),
    *(free_factors, free_sum, change_exponent, trim),
)
_TRIES = 3
_FEW_SCORES = 4
_MOST_LOOKS = 25
_NATS_PER_CONSTANT = 2.0
# Tuning a graft's constants further may make up for this many nats.
_NEAR_MISS = 5.0
_TUNINGS = 4


def _shortest(models: Sequence[Model | None]) -> Model | None:
    return min(filter(None, models), key=lambda model: model.length, default=None)


class Moves:
    """Each move hands the models that it tries to the judge.

    With `given` terms, no others are built: models draw on those and on the columns.
    """

    def __init__(
        self,
        judge: Judge,
        screen: Screen,
        rng: np.random.Generator,
        given: Sequence[sympy.Expr] | None = None,
    ) -> None:
        self._judge, self._screen, self._rng = judge, screen, rng
        self._builds = given is None
        self._plain = [screen.columns]
        if given:
            self._plain.append(screen.listed(judge, [*map(judge.language.builder.intern, given)]))
        self._builder = judge.language.builder

    def with_rates(self) -> list[tuple[Callable[[Model], object], float]]:
        plain = [(self.extend, 0.15), (self.swap, 0.35), (self.restart, 0.05)]
        return [*plain, (self.graft, 0.3), (self.reshape, 0.15)] if self._builds else [*plain]

    def begin(self, start: Model) -> None:
        """Stepwise selection, first among the columns and then in the bank too."""
        linear = self.climb(start, self._plain)
        for model in dict.fromkeys([linear, start]) if self._builds else ():
            if not self._judge.budget.exhausted():
                self.climb(model, [*self._plain, self._screen.bank])

    def _fit(self, entries: Sequence[Entry], parent: Model) -> Model | None:
        return None if self._judge.budget.exhausted() else self._judge.fit(entries, parent)

    def _additions(
        self,
        model: Model,
        output: int,
        pools: Sequence[Pool],
        barred: Collection[sympy.Expr],
        luck: float,
    ) -> list[tuple[float, list[Entry]]]:
        """The most promising entries for one score. A candidate that is a sum brings several."""
        judge, own = self._judge, model.terms_of(output)
        found: list[tuple[float, list[Entry]]] = []
        if judge.room(own) < 3 or judge.budget.exhausted():
            return found
        draws = luck * self._rng.gumbel(size=sum(len(pool.lengths) for pool in pools))
        ranked = self._screen.ranked(judge, model, output, pools, draws)
        for merit, node in islice(ranked, _MOST_LOOKS):
            terms = [term for term in terms_in(node, self._builder) if term not in own]
            usable = all(term not in barred and judge.term(term) for term in terms)
            if terms and usable and judge.room([*own, *terms]) >= 0:
                found.append((merit, [(output, term) for term in terms]))
                if len(found) == _TRIES:
                    break
        return found

    def _grown(
        self,
        model: Model,
        pools: Sequence[Pool],
        outputs: Sequence[int],
        barred: Collection[sympy.Expr],
        luck: float,
    ) -> Model | None:
        if self._judge.cases.outputs > 1 and model.entries:
            pools = [*pools, self._screen.shared(self._judge, model)]
        offers = [self._additions(model, output, pools, barred, luck) for output in outputs]
        promising = [each[0][1] for each in offers if each and each[0][0] > 0]
        if len(promising) > _TRIES:  # With many classes, one at a time would take too long.
            together = self._fit([*model.entries, *(e for new in promising for e in new)], model)
            if together and together.length < model.length:
                return together
        best = sorted((offer for each in offers for offer in each), key=lambda offer: -offer[0])
        tries = [new for _, new in best[:_TRIES]]
        if 1 < len(outputs) <= _FEW_SCORES:
            # A term that orders the classes may help no score much on its own.
            leaders = (new for each in offers for _, new in each[:2])
            tries += [[(k, term) for k in outputs for _, term in new] for new in leaders]
        distinct = dict.fromkeys(map(tuple, tries))
        return _shortest([self._fit([*model.entries, *new], model) for new in distinct])

    def _pruned(self, model: Model) -> Model:
        while model.entries and model.worths.min() < 2:
            entries, order = model.entries, np.argsort(model.worths, kind="stable")
            idle = set(np.flatnonzero(model.worths < 0).tolist())
            for dropped in [idle] * (len(idle) > 2) + [{index} for index in order[:2].tolist()]:
                smaller = self._fit([e for i, e in enumerate(entries) if i not in dropped], model)
                if smaller and smaller.length < model.length:
                    model = smaller
                    break
            else:
                break
        return model

    def climb(
        self,
        model: Model,
        pools: Sequence[Pool],
        outputs: Sequence[int] | None = None,
        barred: Collection[sympy.Expr] = (),
        luck: float = 0.0,
    ) -> Model:
        """Add the best term and drop the idle ones, for as long as that shortens the model."""
        outputs = outputs or range(self._judge.cases.outputs)
        while True:
            larger = self._grown(model, pools, outputs, barred, luck)
            if larger is None or not larger.length < model.length + _NEAR_MISS:
                return model
            larger = self._pruned(larger)
            if not larger.length < model.length:
                return model
            model = larger

    def _some_pools(self, model: Model, output: int) -> list[Pool]:
        screen, judge, draw = self._screen, self._judge, self._rng.random()
        if draw < 0.35 or not self._builds:
            return [*self._plain]
        if draw < 0.5:
            return [screen.listed(judge, screen.interactions(judge, model, output))]
        if draw < 0.7 and model.entries:
            _, term = model.entries[self._rng.integers(len(model.entries))]
            return [screen.columns, screen.multiples(judge, term)]
        return [screen.columns, screen.bank]

    def _some_output(self) -> int:
        return int(self._rng.integers(self._judge.cases.outputs))

    def extend(self, model: Model) -> None:
        output = self._some_output()
        self._settle(self.climb(model, self._some_pools(model, output), [output], luck=1.0), model)

    def restart(self, _: Model) -> None:
        empty = self._judge.empty
        if len(self._judge.best.entries) < 40:
            self.climb(empty, self._some_pools(empty, self._some_output()), luck=3.0)

    def swap(self, model: Model) -> None:
        """Drop a few terms, from one score or from all, and make up for them with others."""
        if not model.entries:
            return self.extend(model)
        rng, count = self._rng, int(self._rng.geometric(0.55))
        chosen = [model.entries[i] for i in rng.permutation(len(model.entries))[:count].tolist()]
        barred = {term for _, term in chosen}
        if rng.random() < 0.5:
            chosen = [entry for entry in model.entries if entry[1] in barred]
        smaller = self._fit([entry for entry in model.entries if entry not in chosen], model)
        if smaller is None:
            return None
        outputs = sorted({output for output, _ in chosen})
        pools = self._some_pools(smaller, outputs[0])
        if rng.random() < 0.3 and self._builds:
            pools.append(self._screen.multiples(self._judge, chosen[0][1]))
        some = outputs if len(model.formulas) > 4 else None
        return self._settle(self.climb(smaller, pools, some, barred, 0.5), model)

    def _settle(self, child: Model, parent: Model) -> None:
        """New terms come with rough constants inside."""
        rough = (k for k, t in child.entries if (k, t) not in parent.entries and t.has(sympy.Float))
        for output in dict.fromkeys(rough):
            child = self.tuned(child, output)

    def reshape(self, model: Model) -> None:
        """Put one function of a column in the place of all of a score's terms in that column."""
        rng, output, symbols = self._rng, self._some_output(), self._judge.language.symbols
        present = model.formulas[output].free_symbols
        used = [symbol for symbol in symbols if symbol in present]
        among = used if used and rng.random() < 0.7 else symbols
        symbol = among[rng.integers(len(among))]
        kept = [(k, t) for k, t in model.entries if k != output or t.free_symbols != {symbol}]
        if smaller := self._fit(kept, model):
            pool = self._screen.shapes(self._judge, symbol, rng)
            if larger := self._grown(smaller, [pool], [output], (), 1.0):
                self._pruned(self.tuned(larger, output))

    def graft(self, model: Model) -> None:
        """Apply one of the default search's operators to one score, then tune its constants."""
        output = self._some_output()
        child = self._refined(model, output, _GRAFTS[self._rng.integers(len(_GRAFTS))])
        if child is not None and child.length < model.length + 3 * _NEAR_MISS:
            self.tuned(self._pruned(child), output)

    def tuned(self, model: Model, output: int) -> Model:
        """Reweighted least squares for the constants inside one score's terms."""
        for _ in range(_TUNINGS):
            child = self._refined(model, output, lambda parents, *_: list(parents))
            if child is None or not child.length < model.length - 0.1:
                break
            model = child
        return model

    def _refined(self, model: Model, output: int, operator: Operator) -> Model | None:
        judge = self._judge
        working = self._screen.working(judge, model, output)
        context = self._screen.context(working, judge.budget)
        misfit = float(np.sum(working.pulls**2 / working.weights))
        allowance = min(2 * _NATS_PER_CONSTANT / (misfit + 1e-9), 1.0)
        others = [entry for entry in model.entries if entry[0] != output]
        children = []
        for expr in operator([model.formulas[output]], context, self._rng):
            if judge.budget.exhausted():
                break
            plan = LoosePlan(self._builder.intern(expr), context.language)
            if (
                context.fitter.fit(plan, math.inf, 0.02 * allowance, 12, allowance, 1e-14)
                < math.inf
            ):
                terms = terms_in(plan.fitted(), self._builder)
                children.append(self._fit([*others, *((output, term) for term in terms)], model))
        judge.budget.work += 3e-4
        return _shortest(children)
