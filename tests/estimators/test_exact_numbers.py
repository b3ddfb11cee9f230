from fractions import Fraction

import mpmath
import pytest

import symgp
from symgp import SymbolicRegressor, parse


def test_python_integers_are_fitted_and_predicted_without_loss(tmp_path):
    model = SymbolicRegressor(integer=["n"]).fit({"n": range(61)}, [3**n + 1 for n in range(61)])
    model.save(tmp_path / "run.json")
    model = symgp.load(tmp_path / "run.json")
    assert model.sympy() == parse("3^n + 1")
    assert model.evidence_.is_lossless
    assert model.predict_exactly([[900], [-1]]).tolist() == [3**900 + 1, Fraction(4, 3)]
    with pytest.warns(RuntimeWarning, match="1 of 1 rows"):
        assert mpmath.isnan(model.predict_exactly({"n": [Fraction(1, 2)]})[0])
    with pytest.raises(ValueError, match="column 'n'"):
        model.predict_exactly({"m": [1]})


def test_each_of_several_targets_keeps_its_digits():
    rows = [[10**20 * n + 1, n * n] for n in range(12)]
    model = SymbolicRegressor().fit([[n] for n in range(12)], rows)
    assert model.sympy() == (parse("10^20*x0 + 1"), parse("x0^2"))
