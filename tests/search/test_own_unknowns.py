"""What `fit_formula` says of its unknowns, and the ways to constrain them."""

import json
import math

import numpy as np
import pytest
import sympy
from scipy import optimize, stats

import symgp
from symgp import Prior, SymbolicRegressor, fit_formula
from symgp.cli.main import main
from symgp.report.equations import Typesetter
from symgp.report.printed import as_text

X = np.linspace(0, 10, 30)
NOISE = np.random.default_rng(0).normal(size=30)
RISE = 3 * (1 - np.exp(-X / 2)) ** 1.5 + 0.02 * NOISE


def values(model):
    return {name: constant.value for name, constant in model.parameters_.items()}


def statuses(model):
    return {name: c.status for name, c in model.parameters_.items() if c.status != "fitted"}


@pytest.mark.parametrize(
    ("formula", "lost", "known"),
    [
        ("(a/c)*(1 - exp(-c*x/b))^d", "abc", {"a/c", "c/b"}),
        ("a*b*x + c + d", "abcd", {"a*b", "c + d"}),
        ("a*x/(b + c*x)", "abc", {"a/b", "a/c"}),
        ("d - a*exp(b*x + c)", "ac", {"a*exp(c)"}),
        ("a*(x - b) + c", "bc", {"-a*b + c"}),
        ("a*(1 - exp(-x/b))^d", "", set()),
    ],
)
def test_redundant_unknowns_are_named_with_what_is_determined(formula, lost, known):
    model = fit_formula(formula, {"x": X}, RISE)
    assert statuses(model) == dict.fromkeys(lost, "not determined")
    assert set(model.combinations_) == known
    for name, constant in model.parameters_.items():
        assert math.isinf(constant.standard_error) == (name in lost)


def test_combinations_have_the_errors_of_a_formula_without_the_redundancy(tmp_path):
    plain = fit_formula("p*(1 - exp(-q*x))^d", {"x": X}, RISE).parameters_
    fit_formula("(a/c)*(1 - exp(-c*x/b))^d", {"x": X}, RISE).save(tmp_path / "model.json")
    model = symgp.load(tmp_path / "model.json")
    found = model.combinations_ | model.parameters_
    for ours, theirs in (("a/c", "p"), ("c/b", "q"), ("d", "d")):
        assert found[ours].interval() == pytest.approx(plain[theirs].interval(), rel=1e-6)
    assert found["a"].interval() == (-math.inf, math.inf)
    assert "only a/c and c/b are determined" in as_text(model.run_)
    table = Typesetter(model.run_).constants_table()
    assert table.count("not determined") == 3 and r"\frac{a}{c}" in table


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("top/(1 + exp(-(c + d*x)))", {"c": "only bounded above", "d": "only bounded below"}),
        ("top*exp(d*(x - m))/(1 + exp(d*(x - m)))", {"d": "only bounded below"}),
        ("top*(1 + tanh((x - m)/w))/2", {"w": "only bounded above"}),
    ],
)
def test_a_step_between_two_rows_bounds_its_steepness_on_one_side(formula, expected, noise):
    y = 3.1 * (X > 4.3)
    model = fit_formula(formula, {"x": X}, y + noise * NOISE)
    assert model.predict({"x": X}) == pytest.approx(y, abs=3 * noise + 1e-9)
    assert statuses(model) == expected
    for name, status in expected.items():
        assert model.parameters_[name].standard_error == math.inf
        assert f"{name} is {status}" in as_text(model.run_)
    if "m" in model.parameters_:
        assert model.parameters_["m"].interval() == pytest.approx((X[12], X[13]), abs=0.06)


def test_a_lopsided_interval_is_that_of_the_profile_likelihood(tmp_path):
    x = np.arange(1.0, 9)
    y = 5 * x / (12 + x) + 0.08 * NOISE[:8]
    fit_formula("a*x/(b + x)", {"x": x}, y).save(tmp_path / "model.json")
    model = symgp.load(tmp_path / "model.json")
    b = model.parameters_["b"]

    def squares(held):
        return np.linalg.lstsq((x / (held + x))[:, None], y)[1][0]

    for level in (0.68, 0.95, 0.99):
        allowed = squares(b.value) * (1 + stats.f.ppf(level, 1, 6) / 6)
        ends = [
            optimize.brentq(lambda v, most=allowed: squares(v) - most, b.value, end)
            for end in (0.1, 1e4)
        ]
        assert b.interval(level) == pytest.approx(ends, rel=0.06)
    assert "profile likelihood" in as_text(model.run_)
    assert r"95\% interval" in Typesetter(model.run_).constants_table()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_profile_is_followed_through_infinity(sign, tmp_path):
    y = 0.3 * X + 0.1 * sign * NOISE
    fit_formula("V*x/(K + x)", {"x": X}, y).save(tmp_path / "model.json")
    model = symgp.load(tmp_path / "model.json")
    found = model.parameters_["K"]

    def squares(held):
        return np.linalg.lstsq((X / (held + X))[:, None], y)[1][0]

    allowed = squares(found.value) * (1 + stats.f.ppf(0.95, 1, 28) / 28)
    ends = [optimize.brentq(lambda v: squares(v) - allowed, 15 * s, 1e9 * s) for s in (-1, 1)]
    assert (found.status, found.interval()) == ("not determined", (-math.inf, math.inf))
    assert found.gap == pytest.approx(ends, rel=0.15)
    assert "K is not determined, not even in sign" in as_text(model.run_)
    bounded = fit_formula("V*x/(K + x)", {"x": X}, y, within={"K": (0, None)}).parameters_["K"]
    assert bounded.interval()[1] == math.inf and bounded.gap is None


def test_overflow_and_cancellation_bound_nothing():
    x, noise = np.arange(20.0), np.random.default_rng(0).normal(0, 0.1, (3, 20))
    for row, name in ((1, "k"), (2, "k"), (2, "c")):
        model = fit_formula("a*exp(-k*x) + c", {"x": x}, 3 + noise[row])
        assert model.parameters_[name].interval()[0] == -math.inf


def test_a_fit_at_the_edge_of_overflow_still_has_its_errors():
    x = np.array([2005.21, 2005.25, 2005.65, 2006.69, 2006.76])
    y = np.array([-0.1, 0.41, 0.77, 3.5, 2.84])
    model = fit_formula("a*x^k + c", {"x": x}, y, y_error=np.full(5, 0.1))
    assert model.predict({"x": x}) == pytest.approx(y, abs=0.5)


def test_a_profile_passes_zero_where_the_formula_only_nears_a_line():
    model = fit_formula("a*exp(-k*x) + c", {"x": np.arange(4.0)}, [5, 3, 2.2, 1.7])
    assert model.parameters_["k"].interval()[0] < -0.05


def test_rounding_is_not_taken_for_noise_that_grows():
    model = fit_formula("a*Heaviside(x - m)", {"x": X}, 5 * (X > 4.3))
    assert model.result_.noise.kind != "proportional"


def test_a_sharp_fit_needs_no_profile():
    model = fit_formula("a*(1 - exp(-x/b))^d", {"x": X}, RISE)
    assert not any(constant.profile for constant in model.parameters_.values())
    assert "Unknowns" not in as_text(model.run_)


def test_bounds_choose_between_equal_fits():
    y = 5 * (np.exp(-0.1 * X) - np.exp(-1.5 * X))
    formula = "A*(exp(-ke*x) - exp(-ka*x))"
    usual = fit_formula(formula, {"x": X}, y)
    assert values(usual) == pytest.approx({"A": 5, "ke": 0.1, "ka": 1.5})
    swapped = fit_formula(formula, {"x": X}, y, within={"ka": (0, 1)})
    assert values(swapped) == pytest.approx({"A": -5, "ke": 1.5, "ka": 0.1})


@pytest.mark.parametrize(
    ("name", "ends", "status"),
    [("a", (None, 2.5), "on its upper bound"), ("b", (2.6, 9), "on its lower bound")],
)
def test_an_unknown_on_its_bound_is_reported_and_the_others_are_at_their_best(name, ends, status):
    formula, bound = "a*(1 - exp(-x/b))^d", ends[status == "on its upper bound"]
    bounded = fit_formula(formula, {"x": X}, RISE, within={name: ends})
    fixed = fit_formula(formula, {"x": X}, RISE, fixed={name: bound})
    assert values(bounded) == pytest.approx(values(fixed), rel=1e-6)
    assert (statuses(bounded), statuses(fixed)) == ({name: status}, {name: "fixed"})
    assert bound in bounded.parameters_[name].interval()
    assert f"{name} ended {status}" in as_text(bounded.run_)


def test_a_fixed_unknown_is_as_if_its_value_were_written():
    x = X[::4]
    fixed = fit_formula("a*x^n/(b + x^n)", {"x": x}, RISE[::4], fixed={"n": 2})
    written = fit_formula("a*x^2/(b + x^2)", {"x": x}, RISE[::4])
    assert fixed.parameters_["n"].interval() == (2, 2)
    assert fixed.parameters_["b"].interval() == pytest.approx(written.parameters_["b"].interval())
    assert np.allclose(fixed.predict_interval({"x": X}), written.predict_interval({"x": X}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": {"z": (0, 1)}}, "within names 'z'.*its unknowns are: a, b"),
        ({"fixed": {"x": 1}}, "fixed names 'x'"),
        ({"within": {"a": (2, 1)}}, "must run upwards"),
        ({"within": {"a": (2, 2)}}, "give that in fixed"),
        ({"within": {"a": 2}}, "must be a pair"),
        ({"within": {"a": (0, 1)}, "start": {"a": 2}}, "outside within"),
        ({"fixed": {"a": 1}, "start": {"a": 2}}, "no starting value"),
        ({"fixed": {"a": math.nan}}, "finite number"),
    ],
)
def test_bad_constraints_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit_formula("a*x + b", {"x": X}, RISE, **options)


def test_a_search_does_not_ignore_constraints():
    with pytest.raises(ValueError, match="no unknown function"):
        SymbolicRegressor(prior=Prior(template="a*f(x)", fixed={"a": 2})).fit({"x": X}, RISE)


def test_the_command_line_bounds_and_fixes(tmp_path, capsys):
    np.savetxt(tmp_path / "rise.csv", np.c_[X, RISE], delimiter=",", header="x,y", comments="")
    options = ["--formula", "a*(1 - exp(-x/b))^d", "--within", "a=:2.5,b=0:", "--fixed", "d=1.5"]
    main(["fit", str(tmp_path / "rise.csv"), *options, "--json"])
    a, b, d = json.loads(capsys.readouterr().out)["constants"]
    assert (a["status"], b["status"], d["status"]) == ("on its upper bound", "fitted", "fixed")
    assert a["interval"][1] == 2.5


@pytest.mark.parametrize("formula", ["a*x + b", "a*sin(w*x + p) + c", "a*exp(-(x - m)^2/v) + c"])
def test_a_fit_that_explains_nothing_says_so(formula):
    assert "explains nothing" in str(fit_formula(formula, {"x": X}, NOISE).evidence_)
    y = NOISE + 6 * np.exp(-((X - 9) ** 2) / 9)
    assert fit_formula(formula, {"x": X}, y).evidence_.level == "approximate"


def test_e_is_eulers_number_as_a_base_and_otherwise_openly_an_unknown():
    y = 1 + 2 / (1 + np.exp(4 - X))
    logistic = fit_formula("a + b/(1 + e^(-k*(x - m)))", {"x": X}, y)
    assert values(logistic) == pytest.approx({"a": 1, "b": 2, "k": 1, "m": 4})
    quartic = fit_formula("a + b*x + c*x^2 + d*x^3 + e*x^4", {"x": X}, 5 * X**4)
    assert values(quartic)["e"] == pytest.approx(5)
    assert "e was fitted as an unknown" in as_text(quartic.run_)
    assert values(fit_formula("e^x", {"x": X}, 2**X, {"e": 3})) == pytest.approx({"e": 2})
    assert values(fit_formula("e^k", {"e": X}, X**2)) == pytest.approx({"k": 2})
    with pytest.raises(ValueError, match="e both as the base"):
        fit_formula("e*x + e^(k*x)", {"x": X}, y)


@pytest.mark.parametrize("read", [str, symgp.parse])
def test_decimals_are_refitted_where_there_is_nothing_else_to_fit(read):
    y = 1 + 3 * np.exp(-X / 2) + X**2 / 4
    model = fit_formula(read("1.1 + 2.9*exp(-0.4*x) + x^2/4"), {"x": X}, y)
    assert sorted(values(model).values()) == pytest.approx([0.5, 1, 3])
    assert model.sympy().has(sympy.Rational(1, 4))
    assert values(fit_formula(read("2.5"), {"x": X}, y)) == pytest.approx({"c1": y.mean()})
    assert list(values(fit_formula(read("0.5*a*x"), {"x": X}, X)).items()) == [
        ("a", pytest.approx(2))
    ]


@pytest.mark.parametrize(
    ("formula", "limit", "function"),
    [
        ("a*sin(k*x)/x", 2.6, lambda x: 2 * np.sin(1.3 * x) / x),
        ("a*x*log(x) + k", 1.3, lambda x: 2 * x * np.log(x) + 1.3),
        ("a*x^3/(exp(x/k) - 1)", 0, lambda x: 2 * x**3 / np.expm1(x / 1.3)),
        ("a*(1 - cos(k*x))/x^2", 1.69, lambda x: 2 * (1 - np.cos(1.3 * x)) / x**2),
        ("a/(1 + exp(k*log(x)))", 2, lambda x: 2 / (1 + x**1.3)),
    ],
)
def test_a_row_with_a_finite_limit_is_fitted_and_predicted(formula, limit, function):
    model = fit_formula(formula, {"x": X}, np.r_[limit, function(X[1:])])
    assert values(model) == pytest.approx({"a": 2, "k": 1.3}, rel=1e-6)
    assert model.predict({"x": [0.0]}) == pytest.approx([limit], abs=1e-6)
    assert np.allclose(model.predict_interval({"x": [0.0]}), limit, atol=1e-4)
    assert "takes no limit" in model.export()


@pytest.mark.parametrize("formula", ["a/x + b", "a*log(x) + b", "a*sin(1/x)", "a*abs(x)/x"])
def test_a_row_with_no_limit_is_named(formula):
    with pytest.raises(ValueError, match="undefined on some rows, such as row 0"):
        fit_formula(formula, {"x": X}, RISE)


def test_overflow_inside_the_formula_is_harmless():
    x = np.linspace(0, 3000, 300) ** 2 / 3000
    model = fit_formula("a*log(1 + exp(k*(x - m)))", {"x": x}, 2 * np.logaddexp(0, 0.9 * (x - 20)))
    assert values(model) == pytest.approx({"a": 2, "k": 0.9, "m": 20})


def test_a_band_allows_for_the_unknowns_where_the_formula_overflows():
    y = 3.1 / (1 + np.exp(8 - 2 * X)) + 0.05 * NOISE
    model = fit_formula("top*exp(d*(x - m))/(1 + exp(d*(x - m)))", {"x": X}, y)
    low, high = model.predict_interval({"x": [50, 250, 1000]}, noise=False)
    assert np.allclose(np.c_[low, high], model.parameters_["top"].interval(), rtol=1e-6)
