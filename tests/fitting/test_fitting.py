import numpy as np
import pytest
import sympy
from hypothesis import example, given
from sympy import Max, Min, cos, exp, log, sin

from symgp.algebra.meter import Event, Meter
from symgp.algebra.primitives import BUILT_IN, DEFAULT_NAMES, PROTECTED, primitive_of
from symgp.algebra.sites import walk
from symgp.fitting.fitter import Fitter, fit_constants
from symgp.fitting.plan import LoosePlan, StrictPlan
from symgp.report.impact import impact
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate
from tests.strategies import NAMES, SYMBOLS, UNUSUAL, formulas, language_of, sample, stable_value

x, y, z = SYMBOLS
FEW_ROWS = sample(x + y, rows=4, low=0.1, high=0.9)


def is_stable(expr):
    return all(stable_value(expr, point) is not None for point in FEW_ROWS.columns.T)


@given((formulas() | formulas(UNUSUAL)).filter(is_stable))
@example(1.5 * Max(x, 0.7 * y, z) + Min(x, y, 1.2 * z, 0.4))
@example(sympy.atan(0.7 * x) + 1.3 * x ** (0.6 * y))
@example(sympy.tan(0.3 * x) * sympy.sinh(y) ** 1.5 / sympy.cosh(0.2 * z))
def test_kernels_agree_with_numpy_on_outputs_and_slopes(expr):
    language, fitter = language_of((*DEFAULT_NAMES, *UNUSUAL)), Fitter(FEW_ROWS)
    root = language.builder.intern(expr)
    strict, loose = StrictPlan(root, language.positions), LoosePlan(root, language)
    wanted = pytest.approx(evaluate(expr, NAMES, FEW_ROWS.columns), rel=1e-8, abs=1e-11)
    assert fitter.linearise(strict).outputs[0] == wanted
    assert fitter.linearise(loose).outputs[0] == wanted
    assert evaluate(loose.fitted().expr, NAMES, FEW_ROWS.columns) == wanted

    assert set(strict.paths.values()) == {path for path, node in walk(root) if node.expr.is_Float}
    sites = {
        site.path: site for site in impact(expr, dict(zip(NAMES, FEW_ROWS.columns, strict=True)))
    }
    slopes = fitter.linearise(strict).jacobian / fitter.scale
    for index, path in strict.paths.items():
        if np.isfinite(sites[path].per_row).all():
            assert slopes[index] == pytest.approx(sites[path].per_row, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize(
    "form",
    [
        lambda a, b, c: a * sin(b * x + c),
        lambda a, b, c: a * x**b / (y + c),
        lambda a, b, c: a * sympy.gamma(b * x) + sympy.erf(c * y),
        lambda a, b, c: Max(a * x, b * y, (c + 1) * z),
        lambda a, b, c: 1e-30 * a * exp(-b * x) + 1e-30 * c * y / 7,
    ],
)
def test_constants_are_recovered_from_a_nearby_start(form):
    truth = form(1.7, 1.3, 0.4)
    data = sample(truth)
    fit = fit_constants(form(1.5, 1.2, 0.5), data)
    assert fit.loss < 1e-22 * data.spread**2
    np.testing.assert_allclose(evaluate(fit.expression, NAMES, data.columns), data.target, 1e-9)


def test_exact_numbers_stay():
    fit = fit_constants(x**2 / 3 + 0.5 * y, sample(x**2 + y))
    assert fit.expression.coeff(x**2) == sympy.Rational(1, 3)
    assert fit.expression.coeff(y) > 1


def test_a_weighted_line_matches_numpy():
    rng = np.random.default_rng(0)
    column, weights = rng.uniform(0.5, 4, (2, 30))
    target = 2 * column + 1 + rng.normal(size=30)
    line = np.polyfit(column, target, 1, w=np.sqrt(weights))
    fit = fit_constants(0.5 + 0.3 * x, Dataset.of(["x"], column[None], target, weights))
    np.testing.assert_allclose(
        np.array(sympy.Poly(fit.expression).all_coeffs(), float), line, rtol=1e-6
    )
    assert fit.loss == pytest.approx(
        np.average((np.polyval(line, column) - target) ** 2, weights=weights)
    )


def test_a_formula_undefined_on_some_row_has_infinite_loss():
    assert fit_constants(1.5 * log(x - 2), sample(x)).loss == np.inf


def pruned(start, data):
    language = language_of()
    plan = LoosePlan(language.builder.intern(start), language)
    Fitter(data).fit(plan, allowance=0.15, floor=1e-27)
    return plan.fitted().expr


@pytest.mark.parametrize("noise", [0, 0.01])
def test_pruning_removes_idle_terms_and_offsets(noise):
    expr = pruned(x * y + log(z) + x, sample(2.5 * x * y, noise=noise))
    assert float(expr / (x * y)) == pytest.approx(2.5, rel=1e-2)


def test_pruning_keeps_a_faint_term_that_the_data_shows():
    assert float(pruned(x + z, sample(x + 1e-8 * z)).coeff(z)) == pytest.approx(1e-8, rel=1e-4)


def test_pruning_rounds_exponents_and_phases():
    expr = pruned(x**1.4 * sin(1.3 * y + 1.4), sample(x**1.5 * cos(1.25 * y)))
    assert not expr.has(sin, sympy.Add)
    assert expr.has(cos) and expr.has(x ** sympy.Rational(3, 2))


@pytest.mark.parametrize("name", [name for name in BUILT_IN | PROTECTED if name != "gamma"])
def test_built_in_functions_are_compiled_and_agree_with_their_records(name):
    language = language_of(("add", "mul", name))
    primitive = language.primitives[-1]
    arguments = (1.0 * x, 1.0 * y, 1.0 * z, 0.5 * x)[: primitive.arity]
    expr = (primitive.head or primitive.form)(*arguments)
    columns = np.array([[-0.7, 0.0, 0.4, 0.9, 0.3], [0.2, 0.5, 0.0, -0.3, 0.3], [1, 2, 3, 4, 5]])
    plan = StrictPlan(language.builder.intern(expr), language.positions)
    data = Dataset.of(NAMES, columns, columns[2])
    outputs, wanted = Fitter(data).linearise(plan).outputs[0], evaluate(expr, NAMES, data.columns)
    assert outputs[np.isfinite(wanted)] == pytest.approx(wanted[np.isfinite(wanted)])
    assert plan.numpy_calls == 0


@pytest.mark.parametrize("name", BUILT_IN | PROTECTED)
def test_the_slopes_of_built_in_functions_agree_with_differences(name):
    language = language_of(("add", "mul", name))
    primitive = language.primitives[-1]
    expr = (primitive.head or primitive.form)(
        *(0.9 * x, 0.8 * y, 0.7 * z, 0.6 * x)[: primitive.arity]
    )
    plan, fitter = StrictPlan(language.builder.intern(expr), language.positions), Fitter(FEW_ROWS)
    values = fitter.linearise(plan)
    for place in plan.places:
        plan.numbers[place] += 1e-7
        difference = (fitter.linearise(plan).outputs[0] - values.outputs[0]) / 1e-7
        plan.numbers[place] -= 1e-7
        assert values.jacobian[place] / fitter.scale == pytest.approx(difference, 1e-4, 1e-6)


@pytest.mark.parametrize("extreme", [Min, Max])
def test_an_extreme_of_an_undefined_value_is_undefined(extreme):
    assert fit_constants(1.5 * extreme(log(x - 2), y), sample(x)).loss == np.inf


def test_a_budget_is_charged_for_each_call_back_to_numpy(monkeypatch):
    class Tally(Meter):
        calls = 0

        def count(self, event, items=0, values=0):
            self.calls += items if event is Event.NUMPY_CALL else 0

    softplus = sympy.Lambda(x, log(1 + exp(x)))
    language, tally, callbacks = language_of(("add", "mul", softplus)), Tally(), []
    call = language.primitives[-1].head
    plan = LoosePlan(language.builder.intern(call(1.2 * x) + y), language)
    primitive = primitive_of(call, 1)
    evaluator = primitive.evaluate
    monkeypatch.setitem(vars(primitive), "evaluate", lambda u: callbacks.append(u) or evaluator(u))
    error = Fitter(sample(softplus(1.7 * x - 3)), tally).fit(plan, allowance=0.1)
    assert error < 1e-20
    # A pass leaves out the call if its argument is as it was.
    assert tally.calls / 2 < len(callbacks) < tally.calls
