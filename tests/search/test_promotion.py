import numpy as np
import pytest
import sympy

from symgp.algebra.parsing import parse
from symgp.algebra.skeleton import Skeletons
from symgp.engine.budget import Budget
from symgp.inference.appraisal import Appraiser
from symgp.inputs.precision import Precision
from symgp.methods.settings import Settings
from symgp.search.promotion import Promoter
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate


def promoter(data):
    appraiser = Appraiser(Settings().language(data), data, Precision.of(data), "auto")
    return Promoter(appraiser, Budget())


def test_a_wave_disguised_as_a_square_comes_back_plain():
    x, column = sympy.Symbol("x"), np.random.default_rng(0).uniform(1, 4, 50)
    data = Dataset.of(["x"], column[None], 1.7 * np.sin(1.4 * column))
    found = promoter(data).promote(1.7 - 3.4 * sympy.cos(0.7 * x + sympy.pi / 4) ** 2)
    assert found.fits_doubles and not found.genome.has(sympy.Pow, sympy.Add)


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("1 - 2*cos(x)**2", "cos(2*x)"),
        ("1.3*cos(x)**2 - 1.3*sin(y)**2", "cos(2*x) + cos(2*y)"),
        ("1.3*y*sin(x)*cos(x)", "y*sin(2*x)"),
        ("sin(x)*cos(y) + cos(x)*sin(y)", "sin(x + y)"),
        ("1.3*log(x) - 1.3*log(x + y)", "log(x/(x + y))"),
        ("log(2.5*x**3)*sqrt((y - 5)**2)", "(log(x) + 1)*(y - 5)"),
        ("y*sin(x)**2", "y*sin(x)**2"),
    ],
)
def test_an_exact_fit_comes_back_in_its_least_complex_form(disguised, plain):
    columns = np.random.default_rng(0).uniform(1, 4, (2, 50))
    data = Dataset.of("xy", columns, evaluate(parse(disguised), "xy", columns))
    language = Settings().language(data)
    found = promoter(data).promote(parse(disguised))
    assert found.fits_doubles
    assert found.complexity == Skeletons().complexity(language.builder.canonical(parse(plain)))


def promoted_robustly(formula, column, target):
    data = Dataset.of(["x"], column[None], target)
    appraiser = Appraiser(Settings().language(data), data, Precision.of(data), "robust")
    return Promoter(appraiser, Budget()).promote(formula).genome


def test_a_spike_through_an_outlier_is_dropped_but_a_pole_that_many_rows_show_is_not():
    x, column = sympy.Symbol("x"), np.linspace(1, 4, 100)
    line = 2.3 * column + 0.01 * np.random.default_rng(0).normal(size=100)
    spike = 3 * sympy.exp(-5000 * (x - column[40]) ** 2)
    assert not promoted_robustly(2.3 * x + spike, column, line + 3 * (column == column[40])).has(
        sympy.exp
    )
    pole = 0.1 / (x - 0.999)
    assert promoted_robustly(2.3 * x + pole, column, line + 0.1 / (column - 0.999)).has(sympy.Pow)


@pytest.mark.parametrize("is_even", [True, False])
def test_a_noisy_wave_skips_no_turn_between_even_rows_but_may_between_uneven_ones(is_even):
    rng, fast = np.random.default_rng(0), 0.008 + 2 * np.pi / 25
    levels = 210 + 25 * np.arange(13) + (0 if is_even else rng.uniform(-9, 9, 13))
    columns = np.array([rng.choice(levels, 200), rng.uniform(0, 2, 200)])
    formula = parse(f"3.0*cos({fast}*T + 1.2*u)")
    target = evaluate(formula, ["T", "u"], columns) + 0.01 * rng.normal(size=200)
    found = promoter(Dataset.of(["T", "u"], columns, target)).promote(formula)
    (wave,) = found.genome.atoms(sympy.cos, sympy.sin)
    rate = abs(wave.args[0].coeff(sympy.Symbol("T")))
    assert found.error < 1e-4 and rate == pytest.approx(0.008 if is_even else fast, rel=0.01)


def test_bursts_of_even_rows_still_show_a_fast_wave():
    x = np.concatenate([np.arange(40) + start for start in (0, 6000.5, 15000.25)])
    target = 2 * np.sin(5 * x) + 0.01 * np.random.default_rng(0).normal(size=len(x))
    assert (
        promoter(Dataset.of(["x"], x[None], target)).promote(parse("2.0*sin(5.0*x)")).error < 1e-4
    )
