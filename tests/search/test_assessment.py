import mpmath
import numpy as np
import pytest
import sympy
from scipy import special

from symgp import Limits, Prior, SymbolicRegressor, fit_formula
from symgp.algebra.interning import InternTable
from symgp.constants.diagnostics import Diagnostics
from symgp.constants.evidence import Evidence
from symgp.inference.noise_models import Additive, Relative
from symgp.inference.noise_models.correlated import Axis, Correlated
from symgp.inference.uncertainty import fitted_constants
from symgp.search.diagnosis.summary import diagnosed
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

X = np.linspace(1, 10, 30)
MISFIT = "the formula does not fit: the residuals have structure"


def searched(x, y, y_error=None, **settings):
    model = SymbolicRegressor(max_evaluations=60, random_state=0, **settings)
    return model.fit({"x": x}, y, y_error=y_error)


def noise(rows=30):
    return np.random.default_rng(0).normal(size=rows)


def test_an_approximation_to_every_digit_is_not_exact():
    x = np.linspace(1, 1.01, 50)
    evidence = searched(x, special.erf(x).round(8)).evidence_
    assert (evidence.level, evidence.digits > 7) == ("approximate", True)
    assert evidence.doubt and evidence.doubt in str(evidence)


def test_many_digit_numbers_do_not_make_an_approximation_exact():
    with mpmath.workdps(20):
        x = [1 + mpmath.mpf(k) / 10**9 for k in range(30)]
        assert searched(x, list(map(mpmath.erf, x))).evidence_.level != "exact"


@pytest.mark.parametrize("kind", [float, int])
def test_a_law_is_exact_beside_a_named_outlier(kind):
    y = [kind(3 * n + 20 * (n == 7)) for n in range(1, 31)]
    evidence = searched(list(map(kind, range(1, 31))), y).evidence_
    assert (evidence.level, evidence.outliers) == ("exact", 1)
    assert str(evidence).endswith("every other row but 1 outlier.")


def test_a_line_does_not_fit_a_parabola():
    y = (X - 3) ** 2 + 0.25 * noise()
    own = fit_formula("a*x + b", {"x": X}, y, y_error=0.25).evidence_
    assert MISFIT in str(own) and MISFIT in own.latex().replace("}", "")
    chi_squared = np.sum((y - np.polyval(np.polyfit(X, y, 1), X)) ** 2) / 0.25**2
    assert own.diagnostics.chi_squared == pytest.approx(chi_squared)
    assert own.diagnostics.degrees_of_freedom == 28
    line = {"limits": Limits(max_size=5), "prior": Prior(guesses=["2.5*x - 1.5"])}
    assert MISFIT in str(searched(X, y, 0.25, **line).evidence_)


def test_a_good_fit_answers_each_question():
    evidence = searched(X, 2.37 * X + 0.1 * noise(), 0.1).evidence_
    labels = [label for label, _ in evidence.lines()]
    assert labels == ["Evidence", "Noise", "Fit", "Residuals", "Error", "Form"]
    found = evidence.diagnostics
    assert not (found.has_structure or found.exceeds_errors)
    assert found.is_cross_validated and found.prediction_error == pytest.approx(0.1, rel=0.3)


def test_many_rows_are_judged_by_those_held_out():
    x = np.linspace(1, 10, 400)
    found = searched(x, 2.37 * x + noise(400)).evidence_.diagnostics
    assert (found.is_cross_validated, found.predicted_rows) == (False, 32)
    assert found.prediction_error == pytest.approx(1, rel=0.35)


def test_no_law_is_said_only_of_data_without_structure():
    assert str(searched(X, noise()).evidence_).startswith("No law found")
    for y in (99 - (X - 5.5) ** 2 + noise(), (X - 3) ** 2 + 0.25 * noise()):
        evidence = searched(X, y, limits=Limits(max_size=1)).evidence_
        assert str(evidence).startswith("No formula found: the data has structure")


@pytest.mark.parametrize(
    ("probability", "verdict"),
    [(0.99, "Clearly better"), (0.8, "Somewhat better"), (0.55, "The data cannot"), (0.1, "Worse")],
)
def test_the_standing_of_a_form_is_put_in_words(probability, verdict):
    found = Diagnostics(probability=probability, next_probability=1 - probability, rivals=1)
    assert dict(Evidence("approximate", diagnostics=found).lines())["Form"].startswith(verdict)


def test_errors_allow_for_a_rounded_exponent():
    data = Dataset.of(["x"], X[None], 3.028 * X**1.529 * (1 + 0.02 * noise()))
    shown = 3.16 * data.symbols[0] ** sympy.Rational(3, 2)
    ((factor,), _) = fitted_constants(shown, data, Relative(0.01))
    assert factor.standard_error < 0.2 and abs(factor.value - 3.028) < 2 * factor.standard_error


def test_an_own_formula_may_be_exact_and_names_suspects_that_it_still_fits():
    y = 3.3 * X / (2.1 + X)
    assert fit_formula("a*x/(b + x)", {"x": X}, y).evidence_.level == "exact"
    y = 2 * X + 0.1 * noise() + 9 * (np.arange(30) == 4)
    model = fit_formula("a*x", {"x": X}, y)
    assert model.result_.outliers == (4,) and model.evidence_.diagnostics.suspects == 1
    assert model.parameters_["a"].value == pytest.approx(X @ y / (X @ X))


@pytest.mark.parametrize("unit", [1, 0.7])
def test_an_own_formulas_errors_allow_for_uneven_counts(unit):
    shape = np.exp(-np.linspace(0, 5, 60))
    y = unit * np.random.default_rng(0).poisson(80 * shape)
    error = fit_formula("a*s", {"s": shape}, y).parameters_["a"].standard_error
    assert error == pytest.approx(unit * np.sqrt(80 * np.sum(shape**3)) / (shape @ shape), rel=0.2)


def test_named_outliers_beyond_the_sample_do_not_count_as_errors():
    x = np.random.default_rng(1).uniform(1, 5, 30_000)
    y = 2.3 * x + 1 + 0.01 * noise(len(x))
    y[::200] *= 5
    evidence = searched(x, y).evidence_
    assert evidence.outliers == 150 and evidence.digits > 2
    assert evidence.diagnostics.prediction_error == pytest.approx(0.01, rel=0.15)


def test_the_pull_of_a_suspect_is_no_structure_but_a_bend_beside_it_is():
    slip = 40 * (np.arange(30) == 27)
    line = fit_formula("a*x + b", {"x": X}, 2.3 * X + 1 + 0.1 * noise() + slip).evidence_
    assert line.diagnostics.suspects == 1 and not line.diagnostics.has_structure
    bent = fit_formula("a*x + b", {"x": X}, 2.3 * X + 0.05 * X**2 + 0.1 * noise() + slip).evidence_
    assert bent.diagnostics.suspects == 1 and MISFIT in str(bent)


def test_repeated_rows_are_counted_and_left_out_one_by_one():
    x = np.repeat(np.arange(1.0, 9), 50)
    y = np.round(2 * x + 0.6 * noise(400))
    merged, apart = (
        fit_formula("a*x + b", {"x": x + jitter * np.arange(400)}, y).evidence_.diagnostics
        for jitter in (0, 1e-12)
    )
    assert merged.prediction_error == pytest.approx(apart.prediction_error)
    assert merged.predicted_rows == searched(x, y).evidence_.diagnostics.predicted_rows == 400


def test_the_headline_of_a_noisy_fit_does_not_depend_on_the_targets_zero():
    y = 2.37 * X + 0.3 * noise()
    near, far = (fit_formula("a*x + b", {"x": X}, y + zero).evidence_ for zero in (0, 1e7))
    share = f"{100 * near.diagnostics.prediction_error / y.std():.2g}"
    claim = f"its error is {share}% of the target's spread on 30 rows left out in turn."
    assert str(near) == str(far) == f"Approximate: {claim}"
    assert rf"{share}\% of" in far.latex() and far.digits > 7


def test_under_relative_noise_the_error_is_a_share_of_the_value():
    x = np.geomspace(1, 1000, 60)
    evidence = searched(x, 2.37 * x * (1 + 0.03 * noise(60))).evidence_
    assert "% of the value on 60 rows" in str(evidence)
    assert evidence.diagnostics.error_share == pytest.approx(0.03, rel=0.2)


@pytest.mark.parametrize("method", ["auto", "taylor"])
def test_the_headline_never_rests_on_one_row(method):
    evidence = searched(X[::4], 2.37 * X[::4] + 0.3 * noise(8), method=method).evidence_
    assert evidence.unused_rows == 1 and "spread" in str(evidence) and "1 row" not in str(evidence)


def test_a_row_that_alone_fixes_a_constant_is_not_predicted():
    x = np.r_[np.ones(11), 9.0]
    found = fit_formula("a*x + b", {"x": x}, x + 0.1 * noise(12)).evidence_.diagnostics
    assert found.predicted_rows == 11 and found.prediction_error < 0.15
    assert dict(found.lines())["Error"].endswith("predict 1 more row, on which a constant rests.")


def test_p_values_are_put_in_honest_words():
    found = Diagnostics("", 15.7, 6, chi_squared_p_value=0.016, structure_p_value=1.0)
    fit, residuals = dict(found.lines()).values()
    assert "suspiciously large" in fit and residuals.endswith("(p > 0.5).")


def test_correlated_noise_is_named_even_beside_structure():
    data = Dataset.of(["x"], np.arange(200.0)[None], np.arange(200) / 4 + noise(200).cumsum())
    fitted = Fitted.of(InternTable().intern(sympy.Float(data.target.mean())), data)
    noise_model = Correlated(Additive(), Axis(0), length=3.0)
    found = diagnosed(fitted, noise_model, np.ones((1, 200)), cross_validates=False)
    assert found.has_structure and "independent rows" in found.noise


@pytest.mark.parametrize(("height", "gaps"), [(2.0, (0.28, 0.32)), (0.1, (1, 10))])
def test_a_steps_place_is_as_sure_as_the_gap_between_rows_or_less_if_it_is_faint(height, gaps):
    x = np.arange(61) / 6
    data = Dataset.of(["x"], x[None], 1.3 + height * (x > 4.25) + 0.1 * noise(61))
    step = 1.3 + height / 2 + height / 2 * sympy.sign(data.symbols[0] - 4.25)
    constants, covariance = fitted_constants(step, data, Additive())
    errors = {constant.value: constant.standard_error for constant in constants}
    assert gaps[0] < 6 * errors[-4.25] < gaps[1]
    assert np.sqrt(np.diagonal(covariance)) == pytest.approx(list(errors.values()))
    assert np.abs(covariance).max() < 1
