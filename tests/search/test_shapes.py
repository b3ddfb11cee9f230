import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import sympy

import symgp
from symgp.algebra.printing import text
from symgp.algebra.shape_table import SHAPES
from symgp.engine.budget import Budget
from symgp.methods.settings import Settings
from symgp.search.finalists import form_of
from symgp.search.large.one_argument import problems_of_one_argument
from symgp.search.shape_stage import ShapeStage
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate
from symgp.taylor.reformulation import Reformulation

NO_EVOLUTION = symgp.AutoOptions(evolution=False)


def fit(x, law, noise=0.01, options=NO_EVOLUTION, **parameters):
    clean = evaluate(symgp.parse(law), ["x"], x[None])
    y = clean + noise * clean.std() * np.random.default_rng(1).normal(size=len(x))
    model = symgp.SymbolicRegressor(options=options, random_state=0, **parameters)
    return model.fit({"x": x}, y)


def worst_miss(model, x, law):
    wide = np.linspace(x.min(), x.max() + np.ptp(x) / 2, 301)
    truth = evaluate(symgp.parse(law), ["x"], wide[None])
    return np.abs(model.predict({"x": wide}) - truth).max() / truth.std()


@pytest.mark.parametrize(
    ("law", "shown"),
    [
        ("10 + 100*exp(-(x - 1582)^2/18)", r"exp\(-0\.05\d*\*\(x - 158[12]\.\d+\)\*\*2\)"),
        ("10 + 900/((x - 1582)^2 + 9)", r"/\(\(x - 158[12]\.\d+\)\*\*2 \+ [89]\.\d+\)"),
        ("2 + 7*exp(-(x - 1560)/11)", r"[67]\.\d+\*exp\(-0\.0[89]\d*\*\(x - 1560\)\)"),
        ("80/(1 + exp(-(x - 1581)/4))", r"exp\(-0\.2\d*\*\(x - 1580\)\) \+ 1\)"),
    ],
)
def test_a_shape_far_from_zero_is_found_and_written_about_its_place(law, shown):
    x = np.linspace(1560, 1600, 90)
    model = fit(x, law)
    assert re.search(shown, text(model.sympy())), text(model.sympy())
    assert worst_miss(model, x, law) < 0.05
    assert all(c.standard_error < 0.1 * abs(c.value) for c in model.constants_)
    expr = model.sympy()
    assert pickle.loads(pickle.dumps(expr)) == expr.func(*expr.args) == expr
    np.testing.assert_allclose(
        evaluate(symgp.parse(text(expr)), ["x"], x[None]), model.predict({"x": x}), rtol=1e-10
    )


def test_without_the_table_the_shape_is_not_found_so_soon():
    x, law = np.linspace(1560, 1600, 90), "10 + 100*exp(-(x - 1582)^2/18)"
    model = fit(x, law, options=symgp.AutoOptions(evolution=False, shapes=False))
    assert worst_miss(model, x, law) > 0.2


def test_shapes_are_joined_to_each_other():
    x, law = np.linspace(0, 10, 150), "3*exp(-2*(x - 3)^2) + 1/((x - 7)^2 + 0.5)"
    assert worst_miss(fit(x, law), x, law) < 0.05


@pytest.mark.parametrize(
    ("law", "head"),
    [("max(0, 1.7*(x - 4.2))", sympy.Max), ("3 + 1.5*sign(x - 6.13) + 0.2*x", sympy.sign)],
)
def test_kinks_and_steps_are_found_unasked_but_not_beyond_given_primitives(law, head):
    x = np.linspace(0, 10, 301)
    model = fit(x, law, 0.02)
    assert model.sympy().has(head) and model.result_.best.size <= 11
    assert np.abs(model.predict({"x": x}) - evaluate(symgp.parse(law), ["x"], x[None])).max() < 0.05
    assert not fit(x, law, 0.02, primitives=["+", "*", "/", "exp"]).sympy().has(head)


def test_a_smooth_curve_gets_no_kink():
    model = fit(np.linspace(0.2, 10, 100), "2*x/(1.5 + x)", 0.02)
    assert not model.sympy().has(sympy.Max, sympy.Abs, sympy.sign)


def test_a_centred_problem_gives_formulas_back_and_takes_them_in():
    columns = np.array([np.linspace(100, 110, 9), np.linspace(0, 1, 9)])
    whole = Reformulation.identity(Dataset.of(["a", "b"], columns, columns.sum(axis=0)))
    problem, builder = whole.centred(), symgp.algebra.canonical.Builder()
    assert (problem.data.columns[0].min(), problem.data.columns[1].min()) == (-5, 0)
    formula = symgp.parse("b*(a - 103.5)^2")
    assert problem.express(formula, builder) == symgp.parse("b*(a + 1.5)^2")
    assert problem.restore(problem.express(formula, builder), builder).expr == formula
    assert problem.centred() is None


def test_the_manual_names_every_shape():
    manual = (Path(__file__).parents[2] / "docs" / "shapes.md").read_text()
    assert [shape.name for shape in SHAPES if f"| {shape.name} |" not in manual] == []


def test_an_unasked_kink_takes_only_a_short_rational_argument():
    x = np.linspace(0, 10, 40)
    law = "max(0, 1.7*x - 4.2)"
    assert fit(x, law, prior=symgp.Prior([law]), max_evaluations=1).sympy().has(sympy.Max)
    with pytest.raises(ValueError, match="guess"):
        fit(x, law, prior=symgp.Prior(["abs(sin(x)^2 - log(x + 1))"]))


def test_a_wave_far_from_zero_keeps_its_phase_and_a_trend_is_no_slow_wave():
    x, law = np.linspace(2000, 2012, 140), "0.05*(x - 1990)^2 + 3*sin(6.2832*(x - 2000.21))"
    model = fit(x, law, 0.02)
    (wave,) = model.sympy().atoms(sympy.sin, sympy.cos)
    assert re.search(r"\(6\.28\d*\*\(x - (1999|2000)\.\d+\)\)", text(wave)), wave
    assert "\\left(x - " in symgp.algebra.printing.latex(wave)


def test_a_decay_in_unix_time_is_found_and_can_be_read_back():
    x, law = 1.7e9 + np.arange(80) * 30.0, "295 + 61*exp(-0.0011*(x - 1700000000))"
    model = fit(x, law)
    assert "(x - 1700000000)" in text(model.sympy())
    assert symgp.parse(text(model.sympy())) == model.sympy()
    assert all(c.standard_error < 0.02 * abs(c.value) for c in model.constants_)


@pytest.mark.parametrize("seed", range(3))
def test_a_line_stays_a_line_against_years_and_when_read_to_whole_units(seed):
    rng, model = (
        np.random.default_rng(seed),
        symgp.SymbolicRegressor(max_evaluations=1200, random_state=0),
    )
    years, loads = np.arange(1993.0, 2024), np.arange(0.0, 501, 50)
    for x, y in [
        (years, np.round(3.3 * (years - 1993) + 3 * rng.normal(size=31), 1)),
        (loads, np.round(rng.uniform(0.03, 0.2) * loads + rng.uniform(100, 130))),
    ]:
        assert model.fit({"x": x}, y).sympy().diff(sympy.Symbol("x")).is_number


def test_an_exponential_has_one_form_about_any_origin():
    near, far = (symgp.parse(law) for law in ("2.9*exp(0.4*(x - 373))", "3.1e-5*exp(0.4*x)"))
    assert form_of(near) == form_of(far) != form_of(far + 1.5)


def test_a_clean_law_with_short_constants_stays_about_its_own_zero():
    law = "sin(2.37*x + 0.413)"
    assert fit(np.linspace(100, 110, 80), law, noise=0).sympy() == symgp.parse(law)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_jump_between_two_rows_is_a_step_and_no_steep_sigmoid(noise):
    assert fit(np.linspace(0, 10, 51), "2 + sign(x - 4.25)", noise).sympy().has(sympy.sign)


def test_a_shape_takes_the_place_of_a_patched_function_of_a_group():
    rng = np.random.default_rng(0)
    data = Dataset.of("abxy", rng.uniform(1, 3, (4, 300)), np.zeros(300))
    law, patched = symgp.parse("a*exp(-b/(x*y))"), symgp.parse("a/(0.3*b/(x*y) + 1)^4")
    data = data.with_target(evaluate(law, data.names, data.columns))
    language, budget = Settings().language(data), Budget()
    patched = language.builder.canonical(patched).expr
    parts = problems_of_one_argument(patched, data, language, budget)
    proposed = [e for part in parts for e in ShapeStage(language, part, budget).in_place()]
    assert (
        min(np.abs(evaluate(e, data.names, data.columns) - data.target).max() for e in proposed)
        < 1e-9
    )
    line = language.builder.canonical(symgp.parse("a + b*x*y")).expr
    assert not problems_of_one_argument(line, data, language, budget)
