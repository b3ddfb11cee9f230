import gc
import math
import pickle
from itertools import count

import numpy as np
import pytest
import sympy
from sympy import Lambda

from symgp import ADFOptions, GPOptions, Limits, Primitive, evolve
from symgp.algebra.programs import adf_branches
from symgp.semantics.case_table import CaseTable
from symgp.semantics.truth_table import TruthTable
from tests.programs import a, b, c, x, y

SMALL = GPOptions(population_size=60, generations=4)
TABLE = TruthTable([a, b, c])
PARITY = TABLE.column(lambda *bits: sum(bits) % 2 == 0)
GATES = ["and", "or", "nand", "nor"]


def misses(program):
    return TABLE.misses(program, PARITY)


def run(fitness=misses, primitives=GATES, terminals=(a, b, c), **settings):
    return evolve(fitness, primitives, terminals, **{"options": SMALL, "seed": 0, **settings})


@pytest.mark.parametrize("flatten", [True, False])
def test_adfs_solve_parity(flatten):
    options = ADFOptions(300, arities=[2], flatten=flatten, max_flat_size=300)
    found = run(options=options, target=0)
    assert found.reached_target and found.program.definitions
    assert TABLE.bits(found.expression) == TABLE.bits(found.program) == PARITY
    assert pickle.loads(pickle.dumps(found)) == found
    assert r"\mathrm{ADF0}" in found._repr_latex_() and "ADF0(ARG0, ARG1) =" in str(found)


def test_the_result_accounts_for_what_the_fitness_saw():
    seen = []
    found = run(lambda expr: seen.append(expr) or misses(expr), keep=5)
    assert found.statistics.evaluations == 300 and found.generations == 4
    assert len(seen) == len(set(seen)) == round(300 * (1 - found.statistics.repeat_share))
    assert [solution.fitness for solution in found.top] == sorted(map(misses, seen))[:5]
    assert len({solution.expression for solution in found.top}) == 5
    assert found.last.generation == 4 and found.last.fitness == misses(found.last.expression)
    steps = [solution.fitness for solution in found.history]
    assert steps == sorted(set(steps), reverse=True) and steps[-1] == found.fitness
    assert not found.reached_target


def test_a_seed_repeats_whatever_is_cached_or_released(monkeypatch):
    options = ADFOptions(40, 5, mutation_rate=0.1, max_flat_size=200)
    first = run(options=options, seed=None)
    monkeypatch.setattr(adf_branches, "_SPARE_ENTRIES", -(10**9))
    assert run(options=options, seed=first.seed, cache_size=0) == first


@pytest.mark.parametrize("selection", ["tournament", "roulette"])
def test_maximising_mirrors_minimising(selection):
    options = GPOptions(60, 3, selection=selection)
    low = run(lambda e: misses(e) - 20, options=options, target=-19)
    high = run(lambda e: 20 - misses(e), options=options, target=19, maximize=True)
    assert (low.expression, low.fitness) == (high.expression, -high.fitness)


def test_a_conditional_is_found():
    points = np.linspace(-2, 2, 9)
    cases, wanted = CaseTable({x: points}), np.maximum(points, 0)
    options = GPOptions(100, 10, mutation_rate=0.1)
    found = run(
        lambda e: abs(cases.values(e) - wanted).sum(),
        ["+", "<", "if"],
        [x, 0],
        options=options,
        target=0,
        limits=Limits(12),
    )
    assert found.expression.has(sympy.Piecewise)
    assert [found.expression.subs(x, point) for point in (-2, 1)] == [0, 1]


def test_users_primitives_are_written_out():
    implies = Primitive("implies", Lambda((a, b), a >> b))
    found = run(lambda e: TABLE.misses(e, TABLE.bits(a | b)), [implies], [a, b], target=0)
    assert found.reached_target and found.expression.has(sympy.Implies)
    wanted = (x + 1) ** 2 + 1
    found = run(lambda e: e != wanted, ["+", Lambda(y, y**2 + 1)], [x, 1], target=0, seed=1)
    assert found.expression == wanted


@pytest.mark.parametrize("verdict", [None, math.nan, 1j, sympy.zoo, ZeroDivisionError])
def test_an_invalid_program_is_never_reported(verdict):
    def fitness(expr):
        if expr.has(c) and verdict is ZeroDivisionError:
            raise verdict
        return verdict if expr.has(c) else misses(expr)

    found = run(fitness, penalty=-100, options=GPOptions(60, 0))
    assert not any(solution.expression.has(c) for solution in (*found.top, *found.history))


def test_the_penalty_decides_whether_invalid_programs_breed():
    def share_invalid(penalty):
        seen = []
        run(lambda e: seen.append(e.has(c)) or (None if e.has(c) else 1), **penalty, cache_size=0)
        return np.mean(seen[-60:])

    assert share_invalid({}) < 0.5 < share_invalid({"penalty": 0})


def test_failures_of_the_fitness_are_not_hidden():
    with pytest.raises(KeyError):
        run(lambda e: {}[e])
    with pytest.raises(ValueError, match="none of 300 programs") as caught:
        run(lambda e: {}[e], catch=KeyError)
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(TypeError, match="not a number"):
        run(lambda e: a)


def test_an_interruption_keeps_the_best():
    calls = count()

    def fitness(expr):
        if next(calls) == 80:
            raise KeyboardInterrupt
        return misses(expr)

    found = run(fitness)
    assert found.stop_reason == "it was interrupted" and gc.isenabled()
    assert found.fitness == misses(found.expression)


def test_budgets_end_a_run():
    assert run(max_evaluations=70).statistics.evaluations == 70
    assert run(options=GPOptions(4)).generations == 50
    assert "time limit" in run(options=GPOptions(4), max_time=0.5).stop_reason


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"primitives": ["nope"]}, "unknown primitive.*nand"),
        ({"primitives": "and"}, "must be a list"),
        ({"primitives": ["+", "if"]}, "'if' takes a truth value"),
        ({"primitives": ["+", "<"], "returns": float}, "'lt' gives a truth value"),
        ({"primitives": ["+", "and"]}, "cannot form a truth value"),
        ({"primitives": [Lambda(a, a & (a > 0))]}, "both as a number"),
        ({"primitives": [Lambda(a, a & b)]}, "depends on b"),
        ({"terminals": [a, 3]}, "3 is a number"),
        ({"terminals": []}, "terminals is empty"),
        ({"terminals": [a + b]}, "a terminal is"),
        ({"terminals": [a, math.inf]}, "finite"),
        ({"terminals": [a, sympy.Dummy("a")]}, "two different"),
        ({"terminals": [sympy.Symbol("p", positive=True)]}, "assumptions"),
        ({"boolean": ["z"]}, "boolean names 'z'"),
        ({"options": GPOptions(crossover="iac")}, "crossover="),
        ({"options": GPOptions(selection="lexicase")}, "fitness alone"),
        ({"options": GPOptions(target_loss=1)}, "target"),
        ({"keep": 0}, "keep"),
        ({"catch": KeyboardInterrupt}, "catch"),
    ],
)
def test_bad_problems_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(**settings)


def test_an_uncaught_exception_names_the_program():
    with pytest.raises(KeyError) as caught:
        run(lambda expr: {}[expr])
    assert f"fitness of {caught.value.args[0]};" in caught.value.__notes__[0]


def test_an_infinite_fitness_ends_a_run_but_is_no_target():
    found = run(lambda expr: math.inf, maximize=True)
    assert found.statistics.evaluations == 1 and not found.reached_target
