from pathlib import Path

import numpy as np
import pytest
import scipy

import symgp
from symgp.algebra.interning import InternTable
from symgp.cli.main import main
from symgp.inference.noise_models import LOSSES, Additive, Poisson, Relative, Robust
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

RNG = np.random.default_rng(0)
X = 10 ** RNG.uniform(0, 2, 2000)
# Each model, with data for y = x under its own kind of noise.
TARGETS = {
    Additive(): X + 0.1 * RNG.normal(size=len(X)),
    Relative(knee=0.01, asked=True): X * np.exp(0.05 * RNG.normal(size=len(X))),
    Robust(): X + 0.01 * RNG.standard_cauchy(size=len(X)),
    Poisson(asked=True): RNG.poisson(X).astype(float),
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


def test_the_poisson_likelihood_is_the_probability_of_the_counts():
    truth = fitted(TARGETS[Poisson(asked=True)])
    nats = -scipy.stats.poisson.logpmf(truth.data.target, truth.values).sum()
    left_out = len(X) * np.log(truth.data.spread * np.sqrt(2 * np.pi * np.e))
    assert Poisson().negative_log_likelihood(truth)[0] == pytest.approx(nats - left_out, abs=2)


@pytest.mark.parametrize(
    ("model", "target", "deviation", "text"),
    [
        (Additive(), TARGETS[Additive()], 0.1, "additive, with a standard deviation of 0.1"),
        (Relative(0.01), X * (1 + 0.02 * RNG.normal(size=len(X))), 1, "relative, 2% of the value"),
        (Poisson(), 4.0 * RNG.poisson(X / 4), 200**0.5, "Poisson, with 4"),
    ],
)
def test_an_estimate_gives_the_size_of_the_noise(model, target, deviation, text):
    estimate = model.estimate(fitted(target))
    assert estimate.deviations(np.array(50.0)) == pytest.approx(deviation, rel=0.1)
    assert str(estimate).startswith(text)


def test_the_poisson_loss_refuses_what_cannot_be_counts():
    with pytest.raises(ValueError, match=r"needs counts.* holds 2\.5"):
        symgp.SymbolicRegressor(loss="poisson").fit({"x": [1, 2, 3]}, [1, 2.5, 4])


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


@pytest.mark.parametrize("model", [Poisson(), Relative(2.0, asked=True)], ids=repr)
def test_merging_repeated_rows_leaves_the_odds_between_models(model):
    x = np.repeat(np.arange(1.0, 9), 50)
    y = np.random.default_rng(0).poisson(0.5 * x)

    def nats_over_additive(column):
        data = Dataset.of(["x"], column[None], y)
        truth = Fitted.of(InternTable().intern(symgp.parse("x/2")), data)
        own, additive = (m.negative_log_likelihood(truth)[0] for m in (model, Additive()))
        return data.repeats * (own - additive)

    assert nats_over_additive(x) == pytest.approx(nats_over_additive(x + 1e-12 * np.arange(400)))


@pytest.mark.parametrize("unit", [1e200, 1e-200])
@pytest.mark.parametrize("x_error", [None, 0.02])
def test_stated_errors_work_where_their_squares_are_beyond_doubles(unit, x_error):
    x = np.linspace(1, 5, 40)
    y = 2.3 * x + 1 + 0.1 * np.random.default_rng(0).normal(size=40)

    def bands(unit):
        errors = {"y_error": 0.1 * unit, "X_error": x_error}
        search = symgp.SymbolicRegressor(max_evaluations=30, random_state=0)
        own = symgp.fit_formula("a*x + b", {"x": x}, y * unit, **errors)
        models = own, search.fit({"x": x}, y * unit, **errors)
        return np.array([model.predict_interval({"x": [3]}) for model in models]) / unit

    assert bands(unit) == pytest.approx(bands(1.0), rel=1e-3)
