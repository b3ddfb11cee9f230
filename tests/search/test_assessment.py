import mpmath
import numpy as np
import pytest
import sympy
from scipy import special

from symgp import Limits, Prior, SymbolicRegressor, fit_formula
from symgp.constants.diagnostics import Diagnostics
from symgp.constants.evidence import Evidence
from symgp.inference.noise_models import Relative
from symgp.inference.uncertainty import fitted_constants
from symgp.semantics.dataset import Dataset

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
