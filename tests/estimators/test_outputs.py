import numpy as np
import pandas as pd
import pytest

import symgp
from symgp import SymbolicRegressor, parse

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (60, 2)), columns=["r", "h"])
Y = pd.DataFrame({"area": 2 * np.pi * X.r * X.h, "volume": np.pi * X.r**2 * X.h})


def test_each_target_gets_its_own_formula(tmp_path):
    SymbolicRegressor(random_state=0).fit(X, Y).save(tmp_path / "run.json")
    model = symgp.load(tmp_path / "run.json")
    assert model.sympy() == (parse("2*pi*r*h"), parse("pi*r^2*h"))
    assert model.sympy(output="volume") == model.sympy(output=1)
    assert [evidence.level for evidence in model.evidence_] == ["exact", "exact"]
    assert np.allclose(model.predict(X), Y)
    assert "volume" in model.latex_equation(output="volume")
    with pytest.raises(ValueError, match="one of 'area', 'volume'"):
        model.latex_equation()


def test_the_targets_share_the_budget():
    noise = np.random.default_rng(1).normal(size=(60, 3))
    assert SymbolicRegressor("gp", max_evaluations=300).fit(X, noise).n_evaluations_ == 300


def test_gep_shares_its_definitions():
    model = SymbolicRegressor("gep", max_evaluations=500, random_state=0).fit(X, Y.to_numpy())
    assert model.predict(X).shape == (60, 2)
    first, second = (dict(result.program.definitions) for result in model.result_)
    assert first
    assert all(second.get(name, body) == body for name, body in first.items())


def test_a_bad_value_is_named_by_target_and_row():
    with pytest.raises(
        ValueError, match=r"the target 'volume' has a missing value \(NaN\) in row 7"
    ):
        SymbolicRegressor().fit(X, Y.assign(volume=Y.volume.mask(Y.index == 7)))
