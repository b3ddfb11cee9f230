import pickle
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symgp
from symgp.algebra.meter import UNMETERED
from symgp.bank.periodogram import Periodogram
from symgp.engine.budget import Budget
from symgp.fitting.fitter import Fitter, fit_constants
from symgp.fitting.plan import LoosePlan
from symgp.inputs.precision import Precision
from symgp.methods.settings import Settings
from symgp.search import tuning
from symgp.search.episode import Episode
from symgp.search.evolution import moves
from symgp.search.large.assembling import Assembler
from symgp.search.large.proposals import LargeStage
from symgp.search.large_attempt import LargeAttempt
from symgp.search.shape_stage import ShapeStage
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate
from symgp.taylor.assemblies.assembly import Assembly
from symgp.taylor.assemblies.outline import Outliner
from symgp.taylor.reformulation import Reformulation
from symgp.taylor.wide_sums import WideSum


def rows_of(law, columns, low=1.0, high=3.0, rows=600):
    """A dataset for a law in x0, x1, ...; with no law, the target is noise."""
    rng, names = np.random.default_rng(0), [f"x{i}" for i in range(columns)]
    table = rng.uniform(low, high, (columns, rows))
    target = evaluate(symgp.parse(law), names, table) if law else rng.normal(size=rows)
    return Dataset.of(names, table, target)


def miss(formula, data):
    return np.abs(evaluate(formula, data.names, data.columns) - data.target).max() / data.spread


def outline_of(data):
    outliner = Outliner(data.columns)
    outline = Assembly.constant(data.target, np.full(len(data), 1 / data.spread), UNMETERED)
    while outline.error > 1e-6 and (better := outliner.improved(outline)):
        outline = better
    # Faint terms, and parts that a neighbour in more columns could absorb, say nothing of the law.
    sizes = [values.std() / data.spread for values in outline.term_values]
    terms = [term for term, size in zip(outline.terms, sizes, strict=True) if size > 0.01]
    groups = [{*part.axes} for term in terms for part in term]
    kept = ([p.axes for p in term if not any({*p.axes} < g for g in groups)] for term in terms)
    return sorted(sorted(axes) for axes in kept if axes)


def assembler(data, budget=None):
    language = Settings().language(data)
    return Assembler(language, data, budget or Budget(max_work=3), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("law", "groups"),
    [
        ("sin(2*x0) + log(x1 + x2) + x3^2", [[(0,)], [(1, 2)], [(3,)]]),
        ("(2 + sin(2*x0))*log(x1 + x2)*(x3 + 1)", [[(0,), (1, 2), (3,)]]),
        ("(2 + sin(2*x0))*log(x1 + x4) + sqrt(x2 + x3)", [[(0,), (1, 4)], [(2, 3)]]),
        (None, []),
    ],
)
def test_an_outline_shows_which_parts_add_and_which_multiply(law, groups):
    assert outline_of(rows_of(law, 5)) == groups


@pytest.mark.parametrize(
    "law",
    [
        "1.7*log(x0 + 0.6*x1) + sqrt(x1^2 + 1.3*x2^2) + 0.8*sin(1.9*x3)",
        "(x0*x1 + 2.2)*(cos(1.4*x1 + 0.7*x2) + 1.6)*exp(-0.7*x3)",
    ],
)
def test_parts_that_share_a_column_are_assembled(law):
    data = rows_of(law, 4)
    search = assembler(data)
    formula = search.assembled(error_to_beat=1.0)
    assert miss(formula if miss(formula, data) < 1e-9 else search.revised(formula), data) < 1e-9


def test_nothing_is_assembled_from_noise_or_to_rival_a_law_under_noise():
    assert assembler(rows_of(None, 4)).assembled(error_to_beat=1.0) is None
    data = rows_of("x0*x1 + sin(2*x2)", 3)
    noise = 0.05 * data.spread * np.random.default_rng(1).normal(size=len(data))
    assert assembler(data.with_target(data.target + noise)).assembled(0.05**2) is None


def test_a_revision_replaces_the_piece_that_imitates():
    data = rows_of("x0*x1 + 2*exp(-0.8*x2) + sin(1.3*x3)", 4)
    imitation = fit_constants(symgp.parse("x0*x1 + 9.1/(x2 + 1.1)^3 + sin(1.3*x3)"), data)
    assert miss(imitation.expression, data) > 1e-4
    assert miss(assembler(data).revised(imitation.expression), data) < 1e-9


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.floats(-5, 5), min_size=2, max_size=2))
def test_a_fit_ignores_any_combination_of_its_leeway(weights):
    data = rows_of("2*exp(-0.7*x0)", 2, rows=60)
    leeway = np.array([data.columns[1], data.columns[1] ** 2])
    data = data.with_target(data.target + weights @ leeway)
    language = Settings().language(data)
    plan = LoosePlan(language.builder.canonical(symgp.parse("1.5*exp(-0.5*x0)")), language)
    assert Fitter(data, leeway=leeway).fit(plan) < 1e-20


def test_a_product_of_two_shapes_is_found_among_the_pairs():
    data = rows_of("(0.8 + exp(-2.35*x0))/(x0 + 1.2)", 1, 0.1, rows=80)
    whole, language = Reformulation.identity(data), Settings().language(data)
    assert miss(next(ShapeStage(language, whole, Budget(), is_patient=True).pairs()), data) < 1e-8


@pytest.mark.parametrize(
    "law", ["x0*x1*cos(2.3*x1 - 1.6*x2)", "5*sin(1.7*x0*x1)", "sin(3.1*x0/x1)/x2", None]
)
def test_a_periodogram_finds_a_fast_wave_and_none_in_noise(law):
    data = rows_of(law, 3, -10, 10, rows=1000)
    periodogram = Periodogram(Settings().language(data), data, UNMETERED)
    waves = periodogram.waves(data.target, periodogram.monomials())
    if law is None:
        assert not waves
        return
    ((found,), (true,)) = (e.atoms(sympy.sin, sympy.cos) for e in (waves[0].expr, symgp.parse(law)))
    angles = [evaluate(wave.args[0], data.names, data.columns) for wave in (found, true)]
    quartiles = [np.quantile(angles[0] + sign * angles[1], [0.25, 0.75]) for sign in (1, -1)]
    assert np.diff(quartiles).min() < 1, waves[0].expr


def test_a_wide_sum_with_poles_is_found_among_many_columns_and_none_in_noise():
    data = rows_of("x3*x17 - 2*x8/x21 + x5*x11*x2/x14 + 0.5*x0", 24, -1, 1)
    language = Settings().language(data)
    assert miss(WideSum(language, data, UNMETERED).formula().expr, data) < 1e-9
    assert WideSum(language, rows_of(None, 24, -1, 1), UNMETERED).formula() is None


def test_the_search_needs_its_parts_for_a_large_formula_and_keeps_to_its_budget():
    law = "sin(1.7*x0) + x1*log(x2 + 1.3) + 2*exp(-0.9*x3*x4) + 0.7*sqrt(x5 + 2*x6) + 3/(x7 + 0.4)"
    data = rows_of(law, 8)

    def fitted(evaluations, **options):
        model = symgp.SymbolicRegressor(
            options=symgp.AutoOptions(**options), max_evaluations=evaluations, random_state=0
        )
        return model.fit(data.columns.T, data.target)

    assert miss(fitted(4000).sympy(), data) < 1e-9
    assert miss(fitted(4000, parts=False).sympy(), data) > 1e-6
    assert fitted(1200).n_evaluations_ <= 1200


def test_a_formula_that_does_not_come_apart_is_grown_with_moves_that_others_lack(monkeypatch):
    (move,) = moves.GROWING_MOVES
    spy = Mock(spec=move.operator, side_effect=move.operator)
    monkeypatch.setattr(moves, "GROWING_MOVES", (move._replace(operator=spy),))
    data = rows_of("log(0.7*x0 + exp(-0.9*x1) + x4 + sqrt(x2 + 0.5)/x3^3)", 5)
    given = data, Precision.of(data), Settings(), Reformulation.identity(data)
    episode = partial(Episode, *given, founders=(), length_to_beat=np.inf)
    episode(0, Budget(300), tuning.FEW_ROWS, max(tuning.CEILINGS)).run()
    assert not spy.called

    def grows_it(seed):
        size = Budget(2500), tuning.GROWING_ROWS, tuning.GROWING_CEILING
        return any(found.is_exact for found in episode(seed, *size, grows=True).run()[0])

    # About four seeds in five succeed, and which do depends on the processor's rounding.
    assert any(map(grows_it, range(8)))
    assert spy.called


def test_no_wave_is_threaded_through_a_few_levels_of_a_column():
    rng = np.random.default_rng(0)
    levels, effects = rng.uniform(1, 9, (2, 7)), rng.normal(size=(2, 7))
    picks = rng.integers(7, size=(2, 800))
    columns, target = np.take_along_axis(levels, picks, 1), effects[0, picks[0]]
    data = Dataset.of(["x0", "x1"], columns, target + 0.1 * rng.normal(size=800))
    periodogram = Periodogram(Settings().language(data), data, UNMETERED)
    waves = periodogram.waves(data.target - data.target.mean(), periodogram.monomials())
    for wave in (w for found in waves for w in found.expr.atoms(sympy.sin)):
        angles = np.unique(evaluate(wave.args[0], data.names, data.columns))
        assert np.median(np.diff(angles)) < np.pi


def large_stage(data, budget):
    whole = Reformulation.identity(data)
    return LargeStage(Settings().language(data), whole, budget, np.random.default_rng(0))


def test_a_revision_leaves_an_evaluation_for_promoting_it(monkeypatch):
    def spend_all(assembler, formula):
        assembler._budget.count_evaluations(assembler._budget.evaluations_left, size=1)
        return formula

    monkeypatch.setattr(Assembler, "assembled", lambda *_: symgp.parse("x0 + x1"))
    monkeypatch.setattr(Assembler, "revised", spend_all)
    budget = Budget(100)
    for _ in large_stage(rows_of("x0*x1", 2), budget).assembled(sympy.S.One, is_first=True):
        budget.count_evaluations(1, size=1)
    assert budget.evaluations == 100


def test_a_periodogram_and_a_wide_sum_stop_when_the_budget_is_spent():
    data = rows_of("x0*sin(40*x1) + x2*x3", 8)
    for step in (LargeStage.wide_sum, lambda stage: stage.with_waves(sympy.S.One)):
        ample, scant = Budget(), Budget(max_work=1e-3)
        step(large_stage(data, ample)), step(large_stage(data, scant))
        assert scant.work < ample.work / 3


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_a_wave_is_found_in_any_unit(unit):
    data = rows_of("sin(20*x0*x1)", 2)
    data = Dataset.of(data.names, unit * data.columns, data.target)
    periodogram = Periodogram(Settings().language(data), data, UNMETERED)
    waves = periodogram.waves(data.target, periodogram.monomials())
    assert miss(fit_constants(waves[0].expr, data).expression, data) < 1e-6


def test_a_wide_sum_may_hold_a_column_that_is_mostly_zero():
    data = rows_of(None, 10)
    x = np.vstack([1e10 * (data.columns[0] > 2.4), data.columns[1:]])
    data = Dataset.of(data.names, x, 2e-10 * x[0] * x[4] * x[5] + x[1] * x[6] - x[2] / x[3])
    assert miss(WideSum(Settings().language(data), data, UNMETERED).formula().expr, data) < 1e-9


@pytest.mark.parametrize(
    ("law", "columns", "reach"),
    [("x0 + x1*sin(0.9*x0*x1)", 2, 10), ("x3*x17 - 2*x8/x21 + x5*x11*x2/x14 + 0.5*x0", 24, 1)],
)
def test_the_search_finds_a_fast_wave_and_a_wide_sum(law, columns, reach):
    data = rows_of(law, columns, -reach, reach, rows=300)
    model = symgp.SymbolicRegressor(max_evaluations=1300, random_state=0)
    assert miss(model.fit(data.columns.T, data.target).sympy(), data) < 1e-9


def test_through_noise_the_search_puts_a_shape_in_the_place_of_an_imitation():
    data = rows_of("x0/cosh(2*x1/x2 - 2)", 5, rows=200)
    noise = 0.02 * data.spread * np.random.default_rng(1).normal(size=len(data))
    model = symgp.SymbolicRegressor(max_evaluations=1250, random_state=0)
    assert miss(model.fit(data.columns.T, data.target + noise).sympy(), data) < 0.01


def test_an_attempt_gives_the_same_after_pickling_and_keeps_to_its_evaluations():
    data = rows_of("x0 + sin(40*x1)", 2)
    given = data, Precision.of(data), Settings(), Reformulation.identity(data)
    attempt = LargeAttempt(*given, seed=0, limits=Budget(200), best=data.symbols[0])
    (found, spent), (again, _) = attempt.run(), pickle.loads(pickle.dumps(attempt)).run()
    assert min(miss(candidate.genome, data) for candidate in found) < 1e-8
    assert [candidate.genome for candidate in found] == [candidate.genome for candidate in again]
    assert 0 < spent.evaluations <= 200
