"""Terms from gene expression programming: one cell each, with ADFs that all of them share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import expand_definitions
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import Cases
from symgp.learners.rounding import MOST_MOVE
from symgp.learners.term_models import ModelScorer, weighted_sum
from symgp.methods.gep_cells import ErrorOf, evolve_cells
from symgp.methods.gep_options import GEPOptions
from symgp.semantics.individual import Individual
from symgp.semantics.safe_language import SafeLanguage

# The search stops after so many evaluations, plus so many times those that its last gain took.
_PATIENCE, _PATIENCE_GROWTH = 15_000, 2
# An error counts as a gain if it is under this share of the record.
_GAIN = 0.99
# By default a chromosome has this many more genes than cells, up to a limit.
_SPARE_GENES, _MOST_GENES = 2, 100
# The numbers of digits that a constant is tried with, and those that are tried once it is late.
_DIGITS, _DIGITS_WHEN_LATE = range(1, 10), (5, 9)
# A product of short decimals has fewer digits than this, and the rest of a double is rounding.
_PRODUCT_DIGITS = 14


class _CellLanguage(SafeLanguage):
    """This language leaves room within the limits for a cell's slope and offset."""

    def allows(self, node: Interned) -> bool:
        line = weighted_sum([(node.expr, math.e)], math.pi, self.builder)
        fits = line.size <= self.limits.max_size and line.depth <= self.limits.max_depth
        return fits and super().allows(node)


@dataclass(frozen=True)
class Cells:
    """The cells are a program's outputs. `flat` holds them with the ADFs written out."""

    flat: tuple[sympy.Expr, ...]
    program: Program

    def combined(
        self,
        scorer: ModelScorer,
        sums: Sequence[tuple[Mapping[sympy.Expr, float], float]],
        move: Callable[[np.ndarray, np.ndarray], float],
        budget: Budget,
    ) -> tuple[tuple[sympy.Expr, ...], Program]:
        """Weighted sums of cells with their offsets, both flat and as a program.

        Constants are shortened for as long as the `move` from the old values stays below 1: one by
        one, and once the budget is late all the rest at once, which leaves more digits.
        """
        builder = scorer.language.builder
        calls = dict(zip(self.flat, self.program.main, strict=True))
        main = (
            weighted_sum(((calls.get(t, t), w) for t, w in terms.items()), offset, builder).expr
            for terms, offset in sums
        )
        program = replace(self.program, main=tuple(main))

        def written_out(program: Program) -> tuple[list[Interned], np.ndarray]:
            nodes = [builder.canonical(expr) for expr in program.flat()]
            return nodes, np.array([scorer.values(node.expr) for node in nodes])

        nodes, exact = written_out(program)
        parts = [*(body for _, body in program.definitions), *program.main]
        floats = sorted({number for part in parts for number in part.atoms(sympy.Float)})
        done = 0
        while done < len(floats):
            is_late = budget.is_late()
            group = floats[done:] if is_late else floats[done : done + 1]
            done += len(group)
            for digits in _DIGITS_WHEN_LATE if is_late else _DIGITS:
                short = {n: _shortened(n, digits) for n in group}
                if any(abs(float(short[n]) / float(n) - 1) > MOST_MOVE for n in group):
                    continue
                trial = _with_numbers(program, short)
                shorter, values = written_out(trial)
                is_close = move(exact, values) <= done / len(floats)
                if is_close and all(map(scorer.language.is_safe, shorter)):
                    program, nodes = trial, shorter
                    break
        return tuple(_tidied(expand_definitions(node.expr)) for node in nodes), program


def _shortened(number: sympy.Float, digits: int) -> sympy.Float:
    return sympy.Float(float(f"{float(number):.{digits}g}"))


def _with_numbers(program: Program, numbers: Mapping[sympy.Float, sympy.Float]) -> Program:
    definitions = tuple((name, body.xreplace(numbers)) for name, body in program.definitions)
    return Program(definitions, tuple(expr.xreplace(numbers) for expr in program.main))


def _tidied(expr: sympy.Expr) -> sympy.Expr:
    """The expression without the last bits that multiplying short decimals leaves."""
    floats = expr.atoms(sympy.Float)
    return expr.xreplace({number: _shortened(number, _PRODUCT_DIGITS) for number in floats})


class CellSearch:
    """A cell search evolves the cells of one fit, and keeps the best that it found."""

    def __init__(
        self, language: SafeLanguage, options: GEPOptions | None, rng: np.random.Generator
    ) -> None:
        self._language, self._options, self._rng = language, options, rng
        self._found: Cells | None = None

    def run(self, cases: Cases, count: int, error_of: ErrorOf, budget: Budget) -> StopReason:
        """Evolve so many cells that together minimise `error_of` their values on the cases.

        Unless the options set a number of generations, it stops once the error has long stood
        still.
        """
        options = self._options or GEPOptions(genes=min(count + _SPARE_GENES, _MOST_GENES))
        safe = self._language
        language = _CellLanguage(safe.symbols, safe.primitives, safe.limits, safe.ranges, budget)
        record, found_after = math.inf, 0

        def observe(individual: Individual) -> StopReason | None:
            nonlocal record, found_after
            if individual.error < _GAIN * record:
                record, found_after = individual.error, budget.evaluations
            is_idle = budget.evaluations > _PATIENCE + _PATIENCE_GROWTH * found_after
            is_stuck = is_idle and record < math.inf and options.generations is None
            return StopReason.NO_IMPROVEMENT if is_stuck else None

        best, program, reason = evolve_cells(
            language, cases.data, count, error_of, options, budget, self._rng, observe
        )
        self._found = Cells(best.expressions, program)
        return reason

    def found(self) -> Cells:
        if self._found is None:
            raise ValueError(f"no formulas were found before {StopReason.INTERRUPTED}")
        return self._found
