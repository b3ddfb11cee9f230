from pathlib import Path

import numpy as np
import pytest

import symgp
from symgp.algebra.interning import InternTable
from symgp.cli.main import main
from symgp.inference.noise_models import LOSSES, Additive, Relative, Robust
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

RNG = np.random.default_rng(0)
X = 10 ** RNG.uniform(0, 2, 2000)
# Each model, with data for y = x under its own kind of noise.
TARGETS = {
    Additive(): X + 0.1 * RNG.normal(size=len(X)),
    Relative(knee=0.01, asked=True): X * np.exp(0.05 * RNG.normal(size=len(X))),
    Robust(): X + 0.01 * RNG.standard_cauchy(size=len(X)),
}


def fitted(target, formula="x"):
    return Fitted.of(InternTable().intern(symgp.parse(formula)), Dataset.of(["x"], X[None], target))


@pytest.mark.parametrize("model", TARGETS, ids=lambda model: type(model).__name__)
def test_a_model_is_the_likeliest_on_its_own_noise(model):
    truth = fitted(TARGETS[model])
    assert min(TARGETS, key=lambda other: other.negative_log_likelihood(truth)[0]) == model


@pytest.mark.parametrize("model", TARGETS, ids=lambda model: type(model).__name__)
def test_reweighted_least_squares_improves_the_likelihood(model):
    start = fitted(TARGETS[model], "1.1*x")
    rows = model.least_squares_rows(start.data, start)
    weighted = rows.weights * rows.columns[0]
    slope = float(weighted @ rows.target / (weighted @ rows.columns[0]))
    better = fitted(TARGETS[model], f"{slope!r}*x")
    assert model.negative_log_likelihood(better)[0] < model.negative_log_likelihood(start)[0] - 100


@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_finds_a_law_through_mild_noise(name):
    x = np.linspace(1, 4, 120)
    y = (2.3e4 * x + 1.7e4 / x) * (1 + 0.002 * np.random.default_rng(1).normal(size=len(x)))
    y = y.round()
    model = symgp.SymbolicRegressor(loss=name, max_evaluations=300, random_state=0).fit({"x": x}, y)
    assert {*map(str, model.sympy().expand().as_coefficients_dict())} == {"x", "1/x"}


@pytest.mark.parametrize("name", LOSSES)
def test_users_are_told_of_every_loss(name, capsys, pytestconfig):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    loss_help = capsys.readouterr().out.rsplit("--loss NAME", 1)[1].split("--")[0]
    assert name in loss_help
    assert f'"{name}"' in symgp.SymbolicRegressor.__doc__.split("loss :")[1].split(" : ")[0]
    assert f'| `"{name}"` |' in Path(pytestconfig.rootpath, "docs/noise.md").read_text("utf-8")
