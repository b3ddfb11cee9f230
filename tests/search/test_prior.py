import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import symgp
from symgp import Limits, Prior, SymbolicRegressor, parse
from symgp.algebra.interning import InternTable
from symgp.inputs.units import Dimensions, dimension_of
from symgp.semantics.dataset import Dataset
from symgp.taylor.declared_shape import DeclaredShape
from symgp.taylor.dimensionless import dimensionless_problems
from symgp.taylor.reformulation import Reformulation

x, y = sympy.symbols("x y")


def columns(names, rows=120, low=1, high=3):
    rng = np.random.default_rng(1)
    return {name: rng.uniform(low, high, rows) for name in names.split()}


def noisy(values, level):
    return values + level * np.std(values) * np.random.default_rng(2).normal(size=len(values))


def fit(X, target, evaluations=1500, limits=None, primitives=None, **prior):
    options = {"max_evaluations": evaluations, "limits": limits, "primitives": primitives}
    return SymbolicRegressor(prior=Prior(**prior), random_state=0, **options).fit(X, target)


def test_a_guess_is_refitted_and_made_exact():
    X = columns("x y")
    target = np.sin(7 * X["x"] * np.exp(np.cos(X["y"] * X["x"]))) / 3
    model = fit(X, target, 3, guesses=["0.3*sin(7.05*x*exp(cos(x*y)))"])
    assert model.sympy() == parse("sin(7*x*exp(cos(x*y)))/3")


def test_guesses_may_use_any_column_name():
    names = ["E", "I", "S", "gamma", "lambda", "flow rate", "flow_rate", "cost_%", "温度"]
    X = dict(zip(names, columns("a b c d e f g h i").values(), strict=True))
    truth = parse("E*I + S/gamma - lambda*`flow rate`/flow_rate + `cost_%`*温度", names)
    target = symgp.impact(truth, X)[0].outputs
    for guess in (truth, symgp.text(truth)):
        assert fit(X, target, 1, guesses=[guess]).sympy() == truth


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"guesses": ["9**9**9**9 + x"]}, "beyond the limit"),
        ({"guesses": ["sin(" * 300 + "x" + ")" * 300]}, "nested deeper"),
        ({"guesses": ['__import__("os")']}, "unknown function"),
        ({"guesses": ["x + z"]}, "unknown name 'z'"),
        ({"guesses": ["erf(x)"]}, "needs more than the primitives"),
        ({"guesses": ["log(x - 2)"]}, "undefined on some rows"),
        ({"guesses": ["x + y"], "units": {"x": "m", "y": "s"}, "target_unit": "m"}, "units"),
        ({"units": {"x": "m"}, "target_unit": "m"}, "no unit is given for 'y'"),
        ({"units": {"x": "m", "y": "s"}}, "go together"),
        ({"parity": {"z": "odd"}}, "parity names 'z'"),
        ({"parity": {"x": "strange"}}, "must be 'odd' or 'even'"),
        ({"bounds": (1, 0)}, "must run upwards"),
        ({"constants": {"x": 1}}, "both a column and a named constant"),
        ({"template": "a*X + y"}, "the column is 'x'"),
        ({"template": "f(x) + f(y)"}, "two sets of arguments"),
        ({"template": "f(a*x)"}, "must not hold unknowns"),
        ({"template": "sine(x)"}, "unknown function 'sine'"),
        ({"template": "a*x", "start": {"b": 1}}, "start names 'b'"),
        ({"template": "a*log(x - 5)"}, "undefined on some rows"),
    ],
)
def test_bad_knowledge_is_refused_with_its_cause(prior, message):
    X = columns("x y")
    with pytest.raises(ValueError, match=message):
        fit(X, X["x"], **prior)


def test_limits_hold_for_guesses_and_for_the_whole_front():
    X, limits = columns("x", low=0, high=1), Limits(12, nesting={"exp": {"exp": 0}})
    target = np.exp(np.exp(X["x"]))
    with pytest.raises(ValueError, match="nests exp in exp"):
        fit(X, target, limits=limits, guesses=["exp(exp(x))"])
    assert fit(X, target).sympy() == parse("exp(exp(x))")
    for formula in fit(X, target, limits=limits).front_:
        assert formula.size <= 12
        assert not any(call.args[0].has(sympy.exp) for call in formula.expression.atoms(sympy.exp))


@pytest.mark.parametrize(
    ("template", "formula"),
    [
        ("exp(-t)*f(x)", "exp(-t)*(x^2 + log(x))"),
        ("f(x - t)", "(x - t)^3"),
        ("sinh(f(x)) + t", "sinh(1/x) + t"),
        ("f(x) + g(t)", "sqrt(x) + 2*sin(t)"),
        ("exp(-t/a)*f(x)", "exp(-t/4)/x"),
    ],
)
def test_a_template_gives_one_ordinary_expression(template, formula):
    X, truth = columns("t x"), parse(formula)
    model = fit(X, symgp.impact(truth, X)[0].outputs, 12_000, template=template)
    assert sympy.simplify(model.sympy() - truth) == 0
    assert model.evidence_.level == "exact"


def test_a_template_binds_even_where_it_is_wrong():
    X = columns("t x")
    for formula in fit(X, X["t"] * X["x"], 500, template="exp(-t)*f(x)").front_:
        assert sympy.simplify(formula.expression * parse("exp(t)")).free_symbols <= {x}


def test_units_find_a_law_through_heavy_noise():
    X = columns("L g m", 60)
    period = noisy(2 * np.pi * np.sqrt(X["L"] / X["g"]), 0.3)
    model = fit(X, period, 300, units={"L": "cm", "g": "m/s^2", "m": "kg"}, target_unit="s")
    assert (model.sympy() ** 2 / parse("L/g")).is_number
    assert "proved" in model.claims_[0]


def test_units_bind_even_where_they_are_wrong():
    X = columns("x y t")
    model = fit(X, X["x"] + X["t"], units={"x": "m", "y": "m", "t": "s"}, target_unit="m")
    for index in range(len(model.front_)):
        rescaled = {"x": 7 * X["x"], "y": 7 * X["y"], "t": 3 * X["t"]}
        assert np.allclose(model.predict(rescaled, index), 7 * model.predict(X, index))


@pytest.mark.parametrize("units", [{}, {"m": "kg", "v": "m/s", "c": "m/s"}])
def test_a_named_constant_appears_by_name(units):
    X = {"m": columns("m")["m"], "v": np.linspace(1e7, 2.5e8, 120)}
    c = 299792458.0
    energy = X["m"] * c**2 + X["m"] * X["v"] ** 2 / 2
    model = fit(X, energy, constants={"c": c}, units=units, target_unit="J" if units else None)
    assert sympy.expand(model.sympy() - parse("m*c^2 + m*v^2/2")) == 0
    assert np.allclose(model.predict(X), energy, rtol=1e-13)


def test_a_named_constant_is_not_forced_on_another_number():
    X = columns("x")
    assert fit(X, 4.73829 * X["x"], constants={"g": 9.81}).sympy().free_symbols == {x}


def test_a_declared_shape_holds_for_the_whole_front():
    X = columns("x", 40, 0.1, 2)
    prior = {"parity": {"x": "odd"}, "monotonic": {"x": "increasing"}, "bounds": (None, 1.2)}
    model = fit(X, noisy(np.tanh(X["x"]) + 0.1, 0.1), 500, ranges={"x": (0, 50)}, **prior)
    grid = np.linspace(1e-3, 50, 999)
    for index in range(len(model.front_)):
        values = model.predict({"x": grid}, index)
        assert np.allclose(model.predict({"x": -grid}, index), -values)
        assert np.diff(values).min() >= -1e-12
        assert values.max() <= 1.2
    assert model.score(X, np.tanh(X["x"]) + 0.1) > 0.9
    assert len(model.claims_) == 3


@pytest.mark.parametrize(
    ("formula", "declared", "verdict"),
    [
        ("x*y + sin(x)", {"parity": {x: "odd"}}, "proved from"),
        ("exp(x) + exp(-x)", {"parity": {x: "even"}}, "proved from"),
        ("log((3 + x)/(3 - x))", {"parity": {x: "odd"}}, "only sampled"),
        ("x + 1e-6", {"parity": {x: "odd"}}, None),
        ("x^3 + x*y", {"direction": {x: "increasing"}}, "proved by intervals"),
        ("x - y*sin(x)", {"direction": {x: "increasing"}}, None),
        ("-1/x", {"direction": {x: "increasing"}}, None),
        ("x^2 - x", {"bounds": (-0.3, 3)}, "proved by intervals"),
        ("x^2 - x", {"bounds": (-0.25, 3)}, "only sampled"),
        ("x^2 - x", {"bounds": (-0.2, 3)}, None),
    ],
)
def test_a_claim_says_how_it_is_known(formula, declared, verdict):
    nothing = {"parity": {}, "direction": {}, "bounds": (-np.inf, np.inf), "intervals": "mpmath"}
    shape = DeclaredShape({x: (-1.0, 2.0), y: (1.0, 2.0)}, **nothing | declared)
    assert shape.seems_kept(InternTable().intern(parse(formula))) == (verdict is not None)
    if verdict:
        assert verdict in next(shape.claims(parse(formula)))


@pytest.mark.parametrize("unit", ["kg m/s^2", "N", "kN", "J/m", "kg·m·s⁻²", "(W*s)/ft", "N*rad"])
def test_units_are_read_as_people_write_them(unit):
    assert dimension_of(unit) == {"mass": 1, "length": 1, "time": -2}


@pytest.mark.parametrize(
    "unit", ["m**9**9**9", "9^99", "m^1e999", "metersss", "m +", "m/(s", "os.system"]
)
def test_bad_units_are_refused(unit):
    with pytest.raises(ValueError, match="cannot read the unit"):
        dimension_of(unit)


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=2, max_size=5))
def test_any_function_of_the_groups_suits_the_units(powers):
    *units, target = (f"m^{a}*s^{b}" for a, b in powers)
    X = columns(" ".join("abcd"[: len(units)]), 10)
    data = Dataset.of(list(X), np.array(list(X.values())), np.arange(1.0, 11))
    dimensions = Dimensions(dict(zip(data.symbols, units, strict=True)), target)
    if dimensions.can_reach_target():
        problems = dimensionless_problems(Reformulation.identity(data), dimensions)
        builder = symgp.algebra.canonical.Builder()
        assert problems
        for problem in problems:
            assert dimensions.suit(
                problem.restore(2 + sympy.sin(sum(problem.data.symbols)), builder)
            )


@pytest.mark.parametrize("template", ["a*exp(exp(x))", "exp(exp(x))*f(y)"])
def test_a_template_past_the_limits_is_refused(template):
    X = columns("x y")
    for limits, message in ((Limits(3), "nodes"), (Limits(nesting={"exp": {"exp": 0}}), "nests")):
        with pytest.raises(ValueError, match=message):
            fit(X, X["x"], 1, limits, template=template)


def test_units_guide_the_search_for_a_templates_function():
    X, units = columns("m v c"), {"m": "kg", "v": "m/s", "c": "m/s"}
    known = {"units": units, "target_unit": "J"}
    energy = X["m"] * X["v"] ** 2 * (1 + X["v"] / X["c"]) / 2
    model = fit(X, noisy(energy, 0.01), 300, template="m*f(v, c)", **known)
    ratio = sympy.cancel(model.sympy() / parse("m*v^2*(1 + v/c)"))
    assert float(ratio) == pytest.approx(0.5, rel=0.01)
    with pytest.raises(ValueError, match="arguments of f"):
        fit(X, energy, template="f(v, c)", **known)


def test_a_named_constant_may_be_declared_positive():
    X = columns("x")
    model = SymbolicRegressor(prior=Prior(constants={"g": 9.81}), positive=["g"], random_state=0)
    assert model.fit(X, 9.81 * X["x"]).sympy() == parse("g*x")
    assert model.predict({"x": [2]}) == pytest.approx([19.62])
