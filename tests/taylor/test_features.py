import numpy as np
import pytest
import sympy

from symgp.algebra.parsing import parse
from symgp.semantics.values import evaluate
from symgp.taylor.features import Features
from tests.taylor.samples import dataset


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(
    ("formula", "side"), [("sin(x*y) + z^2", (-1, 1)), ("-x/sqrt(y + z)", (1, 5)), ("x/y", (-1, 1))]
)
def test_the_gradient_is_within_its_error(formula, side, noise):
    fit = Features(dataset(formula, *side, rows=1000, noise=noise * (formula != "x/y"))).fit
    data, (slopes, errors) = fit.data, fit.gradient()
    truth = [
        evaluate(sympy.diff(parse(formula), s), data.names, data.columns) for s in data.symbols
    ]
    assert np.mean(np.abs(slopes - truth) < 3 * errors) > 0.95
    assert np.median(errors) < (0.1 if noise else 0.01) * np.median(np.abs(truth))


@pytest.mark.parametrize(
    ("kind", "join", "formula", "first"),
    [
        ("additive", np.sum, "sin(x*z) + exp(y)", "sin(x*z)"),
        ("multiplicative", np.prod, "(x + z^2)*sin(y)", "x + z^2"),
    ],
)
def test_each_part_has_its_own_target_and_they_reassemble(kind, join, formula, first):
    features = Features(dataset(formula, -1, 1))
    split = features.split(kind)
    part, targets = split.parts[0], [part.target for part in split.parts]
    assert [part.names for part in split.parts] == [("x", "z"), ("y",)]
    assert (
        abs(np.corrcoef(part.target, evaluate(parse(first), part.names, part.columns))[0, 1])
        > 0.99999
    )
    whole = join([np.full(len(part), split.constant), *targets], axis=0)
    assert whole == pytest.approx(features.fit.data.target, abs=1e-4)


def test_there_is_no_split_of_what_does_not_separate():
    features = Features(dataset("sin(x*y)"))
    assert features.split("additive") is None and features.split("multiplicative") is None


def test_the_papers_example_has_an_odd_bounded_part():
    split = Features(dataset("1.1*x + 0.2*x^2 + 1.5*sin(y) - 3.7")).split("additive")
    wave = Features(split.parts[1])
    assert wave.parity[0].value == "odd" and wave.bounds.value == pytest.approx((-1.5, 1.5), 1e-3)


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
def test_noise_does_not_widen_the_range_that_is_surely_reached(noise):
    low, high = Features(dataset("sin(x)", -3, 3, noise=noise)).reached
    assert -1 <= low < -0.5 and 0.5 < high <= 1
