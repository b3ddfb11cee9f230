"""Units in a fit: temperatures with an offset, those of constants, and columns with their own."""

import io
import json

import numpy as np
import pandas as pd
import pint
import pytest
import sympy
from uncertainties import correlated_values, ufloat, unumpy

import symgp
from symgp import Prior, SymbolicRegressor, fit_formula, parse
from symgp.cli.main import main
from symgp.inputs.column_units import column_units
from symgp.inputs.number_units import NumberUnits
from symgp.report.equations import Typesetter
from symgp.report.sections import sections

RNG = np.random.default_rng(3)
N, T, V, T2 = (RNG.uniform(*ends, 60) for ends in ((1, 3), (5, 200), (10, 50), (0, 60)))
NOISE = RNG.normal(1, 0.01, 60)
P = 8.314 * N * (T + 273.15) / V
GAS = {"n": "mol", "V": "L", "R": "J/mol K"}
ZERO = sympy.Float(273.15)
X = np.linspace(1, 9, 60)
RATE = 3 * X / (2 + X) * NOISE
SATURATION = "V*x/(K + x)"
REGISTRY = pint.UnitRegistry()
REGISTRY.define("USD = [money]")
Q = REGISTRY.Quantity


def search(X, y, evaluations=60, **prior):
    model = SymbolicRegressor(prior=Prior(**prior), max_evaluations=evaluations, random_state=0)
    return model.fit(X, y)


def units_of(model):
    return {name: constant.unit for name, constant in model.parameters_.items()}


def estimates(model):
    return np.array([(c.value, c.standard_error) for c in model.constants_])


def test_the_ideal_gas_in_celsius_is_in_the_absolute_temperature():
    known = {"units": GAS | {"T": "degC"}, "target_unit": "kPa", "constants": {"R": 8.314}}
    model = search({"n": N, "T": T, "V": V}, P * NOISE, **known)
    assert model.sympy() == parse("R*n/V") * (parse("T") + ZERO)
    assert model.constants_ == ()
    assert model.predict({"n": N, "T": T, "V": V}) == pytest.approx(P)


def test_fahrenheit_has_its_own_zero():
    known = {"units": GAS | {"T": "°F"}, "target_unit": "kPa", "constants": {"R": 8.314}}
    model = search({"n": N, "T": 1.8 * T + 32, "V": V}, P, **known)
    assert symgp.text(model.sympy()) == "5*R*n*(T + 459.67)/(9*V)"


def test_a_target_in_celsius():
    known = {"units": GAS | {"P": "kPa"}, "target_unit": "°C", "constants": {"R": 8.314}}
    model = search({"n": N, "P": P, "V": V}, T + 100 * (NOISE - 1), **known)
    assert model.sympy() == parse("P*V/(R*n)") - ZERO


@pytest.mark.parametrize("source", ["names", "quantities", "stated"])
def test_the_zero_is_not_fitted_wherever_the_units_come_from(source):
    units, columns, y, known = {"n": "mol", "T": "°C", "V": "L"}, (N, T, V), P * NOISE, {}
    X = dict(zip(units, columns, strict=True))
    if source == "names":
        X, y = {f"{name} ({units[name]})": column for name, column in X.items()}, {"P (kPa)": y}
    elif source == "quantities":
        X, y = {name: Q(column, units[name]) for name, column in X.items()}, Q(y, "kPa")
    else:
        known = {"units": units, "target_unit": "kPa"}
    model = search(X, y, **known)
    (constant,) = model.constants_
    assert model.sympy().has(ZERO) and constant.unit == "L kPa/(mol K)"
    # With a fitted offset, the error is eight times as large.
    assert constant.value == pytest.approx(8.314, abs=0.04) and constant.standard_error < 0.02
    assert any("did not restrict" in claim for claim in model.claims_) == (source == "stated")


def test_a_file_with_a_row_of_units(tmp_path, capsys):
    def write(name, header, *columns):
        np.savetxt(tmp_path / name, np.transpose(columns), "%.9g", ",", header=header, comments="")
        return str(tmp_path / name)

    path, saved = write("a.csv", "n,T,V,P\nmol,degC,L,kPa", N, T, V, P * NOISE), tmp_path / "m"
    assert main(["fit", path, "--max-evaluations", "60", "--json", "--save", str(saved)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert "T + 273.15" in result["formula"] and result["units"]["T"] == "°C"
    assert result["constants"][0]["unit"] == "L kPa/(mol K)"
    other = write("b.csv", "n,T,V\nmol,K,mL", N, T + 273.15, 1000 * V)
    assert main(["predict", str(saved), other]) == 0
    assert np.array(capsys.readouterr().out.split()[1:], float) == pytest.approx(P, rel=0.01)


@pytest.mark.parametrize(
    ("law", "units", "target_unit"),
    [
        ("h*(T - T2)", {"h": "W/K", "T2": "°C"}, "W"),
        ("h*T", {"h": "J/K", "T2": "s"}, "J"),
        ("h*T + h*T2", {"h": "J/K", "T2": "K"}, "J"),
    ],
)
def test_a_law_in_differences_gets_no_offset(law, units, target_unit):
    X = {"h": N, "T": T, "T2": T2}
    y = sympy.lambdify(sympy.symbols("h T T2"), parse(law))(*X.values())
    model = search(X, y * NOISE, units=units | {"T": "°C"}, target_unit=target_unit)
    assert sympy.expand(model.sympy() - parse(law)) == 0


def test_a_linear_expansion_keeps_its_named_coefficient():
    known = {"units": {"L": "m", "T": "°C", "a": "1/K"}, "target_unit": "m"}
    y = N * (1 + 0.004 * T) * NOISE
    model = search({"L": N, "T": T}, y, constants={"a": 0.004}, **known)
    assert sympy.expand(model.sympy() - parse("L*(1 + a*T)")) == 0


def test_a_multiple_of_an_absolute_temperature_suits_the_units():
    model = search({"T": T}, 1.37 * (T + 273.15) - 273.15, units={"T": "°C"}, target_unit="°C")
    assert model.predict({"T": [-273.15]}) == pytest.approx([-273.15])


def test_an_offset_that_is_not_the_absolute_zero_is_fitted():
    model = search({"n": N, "T (°C)": T, "V": V}, N * (T + 230) / V * NOISE)
    assert not model.sympy().has(ZERO)
    assert any(constant.value == pytest.approx(230, abs=8) for constant in model.constants_)


def test_a_templates_function_gets_the_absolute_temperature():
    known = {"units": GAS | {"T": "°C"}, "target_unit": "kPa", "constants": {"R": 8.314}}
    model = search({"n": N, "T": T, "V": V}, P * NOISE, template="n*f(T, R)/V", **known)
    assert model.predict({"n": N, "T": T, "V": V}) == pytest.approx(P, rel=0.005)


def test_a_templates_unknown_may_have_a_unit():
    known = {"units": {"t": "s", "x": "m"}, "target_unit": "m^2"}
    model = search(
        {"t": X, "x": N}, np.exp(-0.37 * X) * N**2 * NOISE, template="exp(-k*t)*f(x)", **known
    )
    assert "1/s" in [constant.unit for constant in model.constants_]


def test_choosing_keeps_the_units_and_the_zero():
    model = search({"n (mol)": N, "T (°C)": T, "V (L)": V}, {"P (kPa)": P * NOISE})
    best = model.sympy()
    assert model.choose("2.0*`n (mol)`/`V (L)`").constants_[0].unit == "L kPa/mol"
    assert model.choose(best).sympy().has(ZERO) and len(model.constants_) == 1


@pytest.mark.parametrize(
    ("formula", "unit", "expected", "remark"),
    [
        (SATURATION, "mM", {"V": "m", "K": "mM"}, ""),
        ("V*x^n/(K^n + x^n)", "mM", {"V": "m", "n": "1", "K": "mM"}, ""),
        ("a*x^b", "s", {"a": "m/s^b", "b": "1"}, ""),
        ("a*sin(w*x)", "deg", {"a": "m", "w": "1/deg"}, ""),
        ("a*x", "cm", {"a": "m/cm"}, ""),
        ("a*x", "J/N", {"a": "1"}, ""),
        ("a*exp(-E/(x + 273.15))", "°C", {"a": "m", "E": "K"}, ""),
        ("a*exp(-E/x)", "°C", {"a": "m", "E": "K"}, "x + 273.15"),
        ("a + b*log(x)", "s", {"a": "m", "b": "m"}, "is in 1/s"),
        ("a + x^2/50", "s", {"a": "m"}, "is in m/s^2"),
        ("a*b*x + c", "s", {"a": None, "b": None, "c": "m"}, "No unit follows"),
        ("a*x + x^2", "s", {"a": None}, "not consistent"),
        ("a + x", "cm", {"a": None}, "not consistent"),
        ("a*sin(x)", "deg", {"a": None}, "differ by deg"),
    ],
)
def test_unknowns_get_the_units_that_follow_and_no_others(formula, unit, expected, remark):
    model = fit_formula(formula, {"x": X}, RATE, units={"x": unit}, target_unit="m")
    assert units_of(model) == expected
    remarks = " ".join(model.result_.units.remarks)
    assert remark in remarks and bool(remark) == bool(remarks)


def test_without_units_nothing_is_said_of_them():
    model = fit_formula(SATURATION, {"x": X}, RATE)
    assert units_of(model) == {"V": None, "K": None}
    assert "Unit" not in str(model) + model.latex_constants()


def test_an_exact_number_of_a_search_gets_its_unit_in_a_remark():
    assert "the factor 1 of `a (au)`**(3/2) is in yr/au^(3/2)" in str(
        search({"a (au)": X}, {"T (yr)": X**1.5})
    )


def test_units_are_shown_everywhere_as_text_and_are_saved(tmp_path):
    model = fit_formula(SATURATION, {"x": X}, RATE, units={"x": "%"}, target_unit="[a_b]/m2")
    report = str(list(sections(Typesetter(model.run_), {"summary": "figure"})))
    assert "(percent)" in report and "a\\\\_b" in report
    model.save(tmp_path / "model")
    for each in (model, symgp.load(tmp_path / "model")):
        assert " [a_b]/m^2, K = " in str(each) and "x in % (percent)" in str(each)
        assert r"& [a\_b]/m$^{2}$ &" in each.latex_constants()
        assert r"& \% &" in each.latex_constants() and "[a_b]/m^2" in each._repr_html_()


def test_quantities_of_every_shape_bring_their_units():
    pytest.importorskip("pint_pandas")
    frame = pd.DataFrame(
        {"x0": pd.Series(X, dtype="pint[mM]"), "v": pd.Series(RATE, dtype="pint[mM/min]")}
    )
    plain = estimates(fit_formula("V*x0/(K + x0)", X[:, None], RATE))
    for inputs, y in [
        ({"x0": Q(X, "mM")}, Q(RATE, "mM/min")),
        (Q(X[:, None], "mM"), {"v": Q(RATE, "mM/min")}),
        ([[Q(x, "mM")] for x in X[:-1]] + [[Q(9000, "uM")]], [Q(v, "mM/min") for v in RATE]),
        (frame[["x0"]], frame["v"]),
    ]:
        model = fit_formula("V*x0/(K + x0)", inputs, y)
        assert units_of(model) == {"V": "mM/min", "K": "mM"}
        assert estimates(model) == pytest.approx(plain)


def test_predict_converts_quantities_or_refuses_them(tmp_path):
    fit_formula(SATURATION, {"x": Q(X, "degC")}, Q(RATE, "USD/kg")).save(tmp_path / "model")
    model = symgp.load(tmp_path / "model")
    assert units_of(model)["V"] == "USD/kg"
    for unit in ("K", "degF"):
        converted = {"x": Q(X, "degC").to(unit)}
        assert model.predict(converted) == pytest.approx(model.predict({"x": X}))
    assert model.score(converted, Q(RATE / 1000, "USD/g")) > 0.99
    for unit in ("s", "delta_degC"):
        with pytest.raises(ValueError, match="cannot be converted"):
            model.predict({"x": Q(X, unit)})
    with pytest.raises(ValueError, match="unit is not known"):
        fit_formula(SATURATION, {"x": X}, RATE).predict({"x": Q(X, "m")})


def test_a_classifier_converts_quantities_too():
    model = symgp.SymbolicClassifier(max_evaluations=30, random_state=0)
    model.fit({"x": Q(X, "m")}, X > 5)
    assert model.predict({"x": Q([200.0, 800.0], "cm")}).tolist() == [False, True]


def test_errors_may_be_quantities_or_come_with_the_numbers():
    def fitted(x, y, **errors):
        return estimates(fit_formula(SATURATION, {"x": x}, y, **errors))

    stated = pytest.approx(fitted(X, RATE, y_error=0.05, X_error=0.1), rel=1e-4)
    assert fitted(unumpy.uarray(X, 0.1), Q(unumpy.uarray(RATE, 0.05), "m")) == stated
    assert fitted(Q(X, "degC"), Q(RATE, "m"), y_error=Q(5, "cm"), X_error=Q(0.1, "K")) == stated
    covariance = 0.05**2 * (np.eye(len(X)) + 0.5)
    correlated = fitted(X, correlated_values(RATE, covariance))
    assert correlated == pytest.approx(fitted(X, RATE, y_error=covariance), rel=1e-4)
    assert correlated != pytest.approx(fitted(X, RATE, y_error=0.05 * 1.5**0.5), rel=0.05)


def test_a_band_says_that_it_leaves_out_the_errors_of_new_inputs():
    with pytest.warns(UserWarning, match="nominal"):
        fit_formula(SATURATION, {"x": X}, RATE).predict_interval({"x": [ufloat(2, 1)]})


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (Q(X, "mM"), RATE, {"units": {"x": "M"}}, "came in mM"),
        (X, Q(RATE, "K"), {"target_unit": "°C"}, "came in K"),
        (X, Q(RATE, "m"), {"y_error": Q(1, "s")}, "cannot be converted"),
        (X, RATE, {"y_error": Q(1, "s")}, "unit is not known"),
        (X, RATE, {"sample_weight": Q(X, "m")}, "would be lost"),
        ([Q(1, "m"), *X[1:]], RATE, {}, "mixes quantities"),
        (X, unumpy.uarray(RATE, 0.1), {"y_error": 0.1}, "its own uncertainties"),
        (unumpy.uarray(X, 0.1), RATE, {"y_error": 1, "X_error": 1}, "their own uncertainties"),
        (X * ufloat(1, 0.1), RATE, {"y_error": 1}, "correlated"),
    ],
)
def test_nothing_is_stripped_and_conflicts_are_errors(x, y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_formula(SATURATION, {"x": x}, y, **options)


def table(text):
    with pytest.warns(symgp.TableWarning):
        return symgp.read_table(io.BytesIO(text.encode()))


def test_a_table_with_dates_and_units_is_fitted_saved_and_converted(tmp_path):
    rows = "".join(f"2024-03-1{day},{10 * day**2},{day + 20 * day**2}\n" for day in range(6))
    data = table(f"day,T,p\n,°C,kPa\n{rows}")
    y = {"p": data.pop("p")}
    fit_formula("a*day + b*T", data, y).save(tmp_path / "run.json")
    model = symgp.load(tmp_path / "run.json")
    assert units_of(model) == {"a": "kPa/d", "b": "kPa/°C"}
    new = table("T,day\nK,(local)\n283.15,2024-03-13\n293.15,2024-03-10\n")
    assert model.predict(new) == pytest.approx([23, 40])
    in_pascals = table("p,z\nPa,m\n23000,0\n40000,0\n")
    del in_pascals["z"]
    assert model.score(new, in_pascals) == pytest.approx(1)


def test_a_new_unit_that_cannot_be_read_is_not_taken_for_the_fitted_one():
    data = table("T,z\nC,mm\n1,0\n2,0\n4,0\n")
    model = fit_formula("a*T", data, [2, 4, 8], units={"T": "°C"})
    assert model.predict(data) == pytest.approx([2, 4, 8])
    with pytest.raises(ValueError, match="fitted in °C, but cannot read the unit 'F'"):
        model.predict(table("T,z\nF,mm\n50,0\n"))


def test_a_learner_converts_a_row_of_units():
    data = table("x,z\nkm,s\n" + "".join(f"{x},{x % 2}\n" for x in range(1, 21)))
    model = symgp.SymbolicClassifier(max_evaluations=40, random_state=0).fit(data, data["x"] > 10)
    assert model.predict(table("x,z\nm,s\n2000,0\n19000,0\n")).tolist() == [False, True]


def test_a_pure_number_may_depend_on_columns_that_form_no_pure_number():
    model = search({"c": X}, 0.3 * X * NOISE, units={"c": "mM"}, target_unit="1")
    assert model.predict({"c": [10.0]}) == pytest.approx(3, rel=0.01)
    assert "did not restrict" in model.claims_[0]


@pytest.mark.parametrize("header", ["x,dy,y\ns,{},m", "x,dy ({}),y (m)"])
def test_a_column_of_errors_is_converted_to_its_columns_unit(header, tmp_path, capsys):
    def fit(unit):
        top = header.format(unit)
        (tmp_path / "a.csv").write_text(f"{top}\n3,50,6.02\n4,50,7.99\n")
        _, source, name = top.split("\n")[0].split(",")
        options = ["--error", f"{name}={source}", "--formula", "a*x", "--json"]
        return main(["fit", str(tmp_path / "a.csv"), *options]), capsys.readouterr()

    constants = json.loads(fit("mm")[1].out)["constants"]
    assert constants[0]["standard_error"] == pytest.approx(0.05 / 5)
    assert "% cannot be converted to m" in fit("%")[1].err


@pytest.mark.filterwarnings("ignore::symgp.TableWarning")
@pytest.mark.parametrize("top", ["h,m", "h,m\n%,g"])
def test_a_model_of_percentages_predicts_at_any_share(top):
    data = table(f"{top}\n10%,1.2\n20%,1.4\n40%,1.8\n80%,2.6\n")
    y = data.pop("m")
    model = fit_formula("a + b*h", data, y)
    for new in ({"h": Q([50.0], "percent")}, table("h,m\n50%,1\n"), table("h,m\n%,g\n50,1\n")):
        assert model.predict(new) == pytest.approx([2])


@pytest.mark.filterwarnings("error::pint.UnitStrippedWarning")
def test_a_quantity_of_uncertain_numbers_is_not_stripped():
    x, y = Q(unumpy.uarray(X, 0.01), "degC"), Q(unumpy.uarray(RATE, 0.02), "ohm")
    assert units_of(fit_formula("a + b*x", {"x": x}, y))["b"] == "Ω/°C"


def test_a_typed_absolute_zero_stays_exact():
    rate = 2e3 * np.exp(-900 / (T + 273.15)) * NOISE
    typed, columns = "1800.0*exp(-850.0/(T + 273.15))", {"T": T}
    known = {"units": {"T": "°C"}, "target_unit": "1/s"}
    chosen = search(columns, rate, 5, **known).choose(typed)
    assert chosen.sympy().has(ZERO)
    for model in (chosen, fit_formula(typed, columns, rate, **known)):
        assert sorted(constant.unit for constant in model.constants_) == ["1/s", "K"]


@pytest.mark.parametrize(
    ("formula", "target", "expected"),
    [
        ("a + b*exp(-t/c)", "°C", ["°C", "K", "s"]),
        ("a + (b - a)*exp(-t/c)", "°F", ["°F", "°F", "s"]),
        ("b*exp(-t/c) + a*(1 - exp(-t/c))", "°C", ["°C", "°C", "s"]),
        ("a*exp(-t/b)", "°C", ["°C", "s"]),
        ("T + a + b*t", "°C", ["K", "°C/s"]),
        ("a*exp(-((T - b)/c)^2)", "m", ["m", "°C", "K"]),
        ("a*Max(T, b)", "m", ["m/°C", "°C"]),
        ("a*exp(-b/(T + c))", "m", ["m", "K", "K"]),
        ("a*(T + 273.15 - b)", "m", ["m/K", "K"]),
        ("a*((T + 273.15)^4 - b*T - c)", "W", ["W/K^4", "K^3", "K^4"]),
        ("1.5*exp(-2.5/(T - 3.5))", "m", ["m", "K", "°C"]),
    ],
)
def test_only_a_temperature_on_the_scale_is_in_its_degrees(formula, target, expected):
    expr = parse(formula)
    fitted = sorted(expr.free_symbols - set(sympy.symbols("t T")), key=str)
    fitted = fitted or [sympy.Float(value) for value in (1.5, -2.5, 3.5)]
    units = column_units(["t", "T"], "y", {}, {"t": "s", "T": "°C", "y": target})
    assert list(map(NumberUnits(expr, fitted, units).of, fitted)) == expected
