"""Terms from gene expression programming: one cell each, with ADFs that all of them share."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import expand_definitions
from symgp.algebra.programs.program import Program
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import Cases
from symgp.learners.term_models import Judge, weighted_sum
from symgp.learners.term_search import SETTLED, Workshop
from symgp.methods.gep_cells import ErrorOf, evolve_cells
from symgp.methods.gep_options import GEPOptions
from symgp.semantics.individual import Individual
from symgp.semantics.safe_language import SafeLanguage

_PATIENCE = 15_000
_MOST_GENES = 100
_MOST_MOVE = 0.03


class _CellLanguage(SafeLanguage):
    """Leaves room within the limits for a slope and an offset."""

    def allows(self, node: Interned) -> bool:
        line = weighted_sum([(node.expr, math.e)], math.pi, self.builder)
        fits = line.size <= self.limits.max_size and line.depth <= self.limits.max_depth
        return fits and super().allows(node)


@dataclass(frozen=True)
class Cells:
    """`flat` holds the program's outputs with the ADFs written out."""

    flat: tuple[sympy.Expr, ...]
    program: Program
    stop_reason: str

    def combined(
        self,
        judge: Judge,
        sums: Sequence[tuple[Mapping[sympy.Expr, float], float]],
        move: Callable[[np.ndarray, np.ndarray], float],
        deadline: float,
    ) -> tuple[tuple[sympy.Expr, ...], Program]:
        """Weighted sums of cells with their offsets, both flat and as a program.

        Constants are shortened for as long as the `move` from the old values stays below 1: one by
        one, and once the `deadline` has passed all the rest at once, which leaves more digits.
        """
        builder, calls = (
            judge.language.builder,
            dict(zip(self.flat, self.program.main, strict=True)),
        )
        main = (
            weighted_sum(((calls.get(t, t), w) for t, w in terms.items()), offset, builder).expr
            for terms, offset in sums
        )
        program = replace(self.program, main=tuple(main))

        def written_out(program: Program) -> tuple[list[Interned], np.ndarray]:
            nodes = [builder.canonical(expr) for expr in program.flat()]
            return nodes, np.array([judge.values(node.expr) for node in nodes])

        nodes, exact = written_out(program)
        parts = [*(body for _, body in program.definitions), *program.main]
        floats = sorted({number for part in parts for number in part.atoms(sympy.Float)})
        done = 0
        while done < len(floats):
            is_late = time.time() > deadline
            group = floats[done:] if is_late else floats[done : done + 1]
            done += len(group)
            for digits in (5, 9) if is_late else range(1, 10):
                short = {n: sympy.Float(float(f"{float(n):.{digits}g}")) for n in group}
                if any(abs(float(short[n]) / float(n) - 1) > _MOST_MOVE for n in group):
                    continue
                trial = _with(program, short)
                shorter, values = written_out(trial)
                is_close = move(exact, values) <= done / len(floats)
                if is_close and all(map(judge.language.is_safe, shorter)):
                    program, nodes = trial, shorter
                    break
        return tuple(_tidied(expand_definitions(node.expr)) for node in nodes), program


def _with(program: Program, numbers: Mapping[sympy.Float, sympy.Float]) -> Program:
    definitions = tuple((name, body.xreplace(numbers)) for name, body in program.definitions)
    return Program(definitions, tuple(expr.xreplace(numbers) for expr in program.main))


def _tidied(expr: sympy.Expr) -> sympy.Expr:
    """Without the last bits that multiplying short decimals leaves."""
    floats = expr.atoms(sympy.Float)
    return expr.xreplace({number: sympy.Float(float(f"{float(number):.14g}")) for number in floats})


def evolve_terms(shop: Workshop, cases: Cases, count: int, error_of: ErrorOf) -> Cells:
    """So many cells that together minimise `error_of` their values on the cases.

    Unless the options set a number of generations, it stops once the error has long stood still.
    """
    options = shop.settings.options or GEPOptions(genes=min(count + 2, _MOST_GENES))
    given, budget = shop.language, shop.budget
    language = _CellLanguage(given.symbols, given.primitives, given.limits, given.ranges, budget)
    record, found_after = math.inf, 0

    def observe(individual: Individual) -> StopReason | None:
        nonlocal record, found_after
        if individual.error < 0.99 * record:
            record, found_after = individual.error, budget.evaluations
        is_idle = budget.evaluations > _PATIENCE + 2 * found_after and record < math.inf
        return SETTLED if is_idle and options.generations is None else None

    found = evolve_cells(language, cases.data, count, error_of, options, budget, shop.rng, observe)
    return Cells(found.best.expressions, found.program, found.stop_reason)
