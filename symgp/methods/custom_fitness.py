"""Genetic programming for any fitness function of a SymPy expression."""

from __future__ import annotations

import math
import time
from bisect import insort
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike
from symgp.algebra.programs.adf_branches import Architecture, Genome
from symgp.algebra.programs.program import Program
from symgp.algebra.programs.vocabulary import Vocabulary
from symgp.engine import loop
from symgp.engine.budget import Budget
from symgp.engine.driver import drive
from symgp.engine.result import Statistics
from symgp.engine.stop_reason import StopReason
from symgp.methods.adf import ADFOptions, BranchGP, require_subtree_operators
from symgp.methods.custom_fitness_result import Evolution, Solution
from symgp.methods.options import GPOptions
from symgp.operators.parameters import require_number
from symgp.operators.selection import SemanticSelection
from symgp.process.turns import standing_aside, thread_safe
from symgp.semantics.individual import Individual

# Koza's number, for a run that was given no other limit.
_DEFAULT_GENERATIONS = 50
_DEFAULT_LIMITS = Limits(max_size=300)

Caught = type[Exception] | tuple[type[Exception], ...]


@thread_safe
def evolve(
    fitness: Callable[[Any], Any],
    primitives: Iterable[PrimitiveLike],
    terminals: Iterable[Any],
    *,
    maximize: bool = False,
    target: float | None = None,
    boolean: Iterable[sympy.Symbol | str] | None = None,
    returns: type | None = None,
    penalty: float | None = None,
    catch: Caught = ArithmeticError,
    max_evaluations: int | None = None,
    max_time: float | None = None,
    limits: Limits | None = None,
    options: GPOptions | None = None,
    keep: int = 10,
    cache_size: int = 20_000,
    seed: int | None = None,
) -> Evolution:
    """Evolve the SymPy expression with the lowest `fitness`, or the highest with `maximize`.

    `primitives` are names, SymPy `Lambda`s or `Primitive`s, arithmetic or logical. `terminals` are
    symbols or their names, numbers, True and False, and functions of a NumPy `Generator` that draw
    an ephemeral constant. Where numbers and truth values mix, `boolean` names the symbols that are
    truth values, and `returns` (`float` or `bool`) can say what a whole program is.

    A program is invalid if its fitness is None, NaN or not real, or raises one of `catch`. It then
    breeds as if its fitness were `penalty`, by default the worst possible.

    The run ends at a fitness as good as `target`, at `max_evaluations`, `max_time` in seconds or
    `options.generations` (50 if none of these three is set), or on Ctrl-C. `ADFOptions` bring
    automatically defined functions. The `keep` best programs are returned. The fitness of the last
    `cache_size` distinct programs is remembered, so make that 0 if it is random. Without a `seed`,
    one is drawn from NumPy's global generator.

    >>> from symgp.semantics.truth_table import TruthTable
    >>> table = TruthTable(["a", "b"])
    >>> differ = table.column(lambda a, b: a != b)
    >>> found = evolve(lambda e: table.misses(e, differ), ["nand"], ["a", "b"], target=0, seed=0)
    >>> found.fitness, sympy.simplify_logic(found.expression, "dnf")
    (0.0, (a & ~b) | (b & ~a))
    """
    started = time.time()
    if not callable(fitness):
        raise TypeError(f"fitness must be a function of an expression, not {fitness!r}")
    for name, value, low, high, whole in (
        ("target", target, -math.inf, math.inf, False),
        ("penalty", penalty, -math.inf, math.inf, False),
        ("max_evaluations", max_evaluations, 1, 1e18, True),
        ("max_time", max_time, 1e-3, 1e9, False),
        ("seed", seed, 0, math.inf, True),
    ):
        if value is not None:
            require_number(name, value, low, high, whole)
    require_number("keep", keep, 1, 10_000, whole=True)
    require_number("cache_size", cache_size, 0, 1e9, whole=True)
    for kind in catch if isinstance(catch, tuple) else (catch,):
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            raise TypeError(f"catch must be an exception class or a tuple of them, not {catch!r}")
    options = _checked(options, is_unlimited=max_evaluations is None and max_time is None)
    architecture = _architecture(
        Vocabulary.of(primitives, terminals, boolean, returns), limits, options
    )
    sign = -1.0 if maximize else 1.0
    seed = int.from_bytes(np.random.bytes(4)) if seed is None else seed
    rng, budget = np.random.default_rng(seed), Budget.of(max_time, max_evaluations, started)
    cost = _Cost(fitness, sign, catch)
    algorithm = _CustomGP(architecture, options, budget, cost, cache_size, penalty)
    records = _Records(keep, None if target is None else sign * float(target))

    def conclude(reason: StopReason) -> Evolution:
        if not records.top and reason is StopReason.INTERRUPTED:
            raise KeyboardInterrupt
        if not records.top:
            raise ValueError(
                f"none of {budget.evaluations:,} programs had a valid fitness before {reason}"
            ) from cost.last_failure
        return Evolution(
            top=tuple(map(algorithm.solution, records.top)),
            last=None if records.last is None else algorithm.solution(records.last),
            history=tuple(map(algorithm.solution, records.history)),
            reached_target=reason is StopReason.TARGET_FITNESS,
            stop_reason=reason,
            generations=records.last_generation,
            statistics=Statistics.of(budget, time.time() - started),
            seed=seed,
        )

    search = partial(loop.evolve, algorithm, budget, rng, records.observe)
    return drive(search, conclude, budget, keep_threads=True)


def _checked(options: GPOptions | None, is_unlimited: bool) -> GPOptions:
    options = GPOptions() if options is None else options
    if not isinstance(options, GPOptions):
        raise TypeError(f"options must be symgp.GPOptions or symgp.ADFOptions, not {options!r}")
    require_subtree_operators(options)
    if isinstance(options.selection, SemanticSelection):
        raise ValueError(f"evolve selects by fitness alone, so not by {options.selection!r}")
    if options.target_loss:
        raise ValueError("target_loss is for regression; give evolve a target instead")
    if is_unlimited and options.generations is None:
        return replace(options, generations=_DEFAULT_GENERATIONS)
    return options


def _architecture(
    vocabulary: Vocabulary, limits: Limits | None, options: GPOptions
) -> Architecture:
    limits = _DEFAULT_LIMITS if limits is None else limits
    if not isinstance(limits, Limits):
        raise TypeError(f"limits must be a symgp.Limits, not {limits!r}")
    if limits.nesting:
        raise ValueError("evolve takes no nesting limits; let the fitness return None instead")
    if isinstance(options, ADFOptions):
        return Architecture(
            vocabulary, limits, options.max_flat_size, options.arities, options.hierarchical
        )
    return Architecture(vocabulary, limits, max(ADFOptions.max_flat_size, 5 * limits.max_size))


class _Cost:
    """A cost is the user's fitness times a `sign` that makes less better; NaN if it is invalid."""

    def __init__(self, fitness: Callable[[Any], Any], sign: float, catch: Caught) -> None:
        self._fitness, self.sign, self._catch = fitness, sign, catch
        self.last_failure: Exception | None = None

    def __call__(self, subject: sympy.Basic | Program) -> float:
        try:
            with standing_aside():
                value = self._fitness(subject)
        except self._catch as failure:
            self.last_failure = failure
            return math.nan
        except Exception as error:
            error.add_note(
                f"while computing the fitness of {subject}; "
                "name the exception in `catch` if such a program is just invalid"
            )
            raise
        if value is None:
            return math.nan
        try:
            if isinstance(value, str):
                raise TypeError
            number = complex(value)
        except TypeError:
            raise TypeError(f"the fitness of {subject} is {value!r}, not a number") from None
        except OverflowError:
            return math.nan
        return self.sign * number.real if number.imag == 0 else math.nan


@dataclass(slots=True, eq=False)
class _Member(Individual):
    """A member has the `cost` of its `subject`, which the fitness saw. Selection is by `error`."""

    subject: Any = None
    cost: float = math.nan
    generation: int = 0
    evaluations: int = 0


def _rank(member: _Member) -> tuple[float, int]:
    return member.cost, member.size


class _CustomGP(BranchGP):
    """This is branch GP with no rows, which scores programs by a cost."""

    def __init__(
        self,
        architecture: Architecture,
        options: GPOptions,
        budget: Budget,
        cost: _Cost,
        cache_size: int,
        penalty: float | None,
    ) -> None:
        super().__init__(architecture, options, None)
        self._budget, self._sign, self._cost_of = budget, cost.sign, lru_cache(cache_size)(cost)
        self._penalty = math.inf if penalty is None else cost.sign * penalty
        self._flatten = not isinstance(options, ADFOptions) or options.flatten
        self._generation = self._cache_hits = 0

    def score(self, genome: Genome) -> list[Individual]:
        architecture = self.architecture
        branches = architecture.used_branches(genome)
        if self._flatten:
            subject = architecture.plain(architecture.inlined(branches))
        else:
            subject = architecture.program(branches)
        cost = math.nan if subject is None else self._cost_of(subject)
        size = sum(branch.size for branch in branches.values())
        hits_before, self._cache_hits = self._cache_hits, self._cost_of.cache_info().hits
        self._budget.count_evaluations(1, size, repeat=self._cache_hits > hits_before)
        error = self._penalty if math.isnan(cost) else cost
        when = (self._generation, self._budget.evaluations)
        return [_Member(genome[-1:], error, size, genome, subject, cost, *when)]

    def survive(self, population: loop.Population, children: list[Individual]) -> loop.Population:
        self._generation += 1
        # Fitness-proportional selection needs errors that are not negative.
        lowest = min((child.error for child in children), default=0.0)
        if lowest < 0:
            children = [replace(child, error=max(0.0, child.error - lowest)) for child in children]
        return super().survive(population, children)

    def release(self, population: loop.Population) -> bool:
        return True  # The fitness function may have left cycles, so collect in every generation.

    def solution(self, member: _Member) -> Solution:
        flat, program = None, member.subject
        if self._flatten:
            branches = self.architecture.used_branches(member.genotype)
            flat = member.subject
            program = self.architecture.program(branches) or Program((), (flat,))
        fitness = self._sign * member.cost
        return Solution(program, fitness, member.size, member.generation, member.evaluations, flat)


class _Records:
    """The records are the notable members of a run, in the terms of `Evolution`."""

    def __init__(self, keep: int, target: float | None) -> None:
        self._keep, self._target = keep, target
        self.last_generation = 0
        self.top: list[_Member] = []
        self.history: list[_Member] = []
        self.last: _Member | None = None

    def observe(self, member: Any) -> StopReason | None:
        if member.generation != self.last_generation:
            self.last_generation, self.last = member.generation, None
        if math.isnan(member.cost):
            return None
        rank, top = _rank(member), self.top
        if self.last is None or rank < _rank(self.last):
            self.last = member
        if not self.history or member.cost < self.history[-1].cost:
            self.history.append(member)
        if len(top) < self._keep or rank < _rank(top[-1]):
            self._enter(member)
        if self._target is not None and member.cost <= self._target:
            return StopReason.TARGET_FITNESS
        return StopReason.INFINITE_FITNESS if member.cost == -math.inf else None

    def _enter(self, member: _Member) -> None:
        mark = hash(member.subject)
        twins = (m for m in self.top if hash(m.subject) == mark and m.subject == member.subject)
        twin = next(twins, None)
        if twin is None or _rank(member) < _rank(twin):
            top = [other for other in self.top if other is not twin]
            insort(top, member, key=_rank)
            self.top = top[: self._keep]
