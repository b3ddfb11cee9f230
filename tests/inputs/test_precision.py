import numpy as np
import pytest

from symgp.inputs.precision import Precision, Recording
from symgp.semantics.dataset import Dataset


def typed(values, spec):
    return np.array([float(format(value, spec)) for value in values])


def readings(rows, scale=1.0):
    rng = np.random.default_rng(rows)
    return scale * rng.choice([-1, 1], rows) * np.exp(rng.uniform(-3, 5, rows))


@pytest.mark.parametrize("rows", [20, 3000])
@pytest.mark.parametrize(
    ("record", "scale"),
    [
        *((lambda v, s=s: typed(v, s), 1) for s in (".3g", ".6g", ".15g", ".0f", ".2f", ".13f")),
        *((lambda v: typed(v, ".4g"), scale) for scale in (1e-200, 1e9, 1e200)),
        (lambda v: v.astype(np.float32).astype(float), 1),
        (lambda v: np.array([float(str(x)) for x in v.astype(np.float32)]), 1),
        (lambda v: typed(v, ".4g").astype(np.float32).astype(float), 1),
    ],
)
def test_the_step_bounds_the_error_tightly(record, scale, rows):
    truth = readings(rows, scale)
    values = record(truth)
    error = np.abs(values - truth) / (Recording.of(values).step(values) + np.spacing(abs(truth)))
    assert 0.3 < error.max() <= 1.01


@pytest.mark.parametrize(
    "values", [readings(5), readings(5000, 1e250), np.linspace(0, 1, 101), np.zeros(3)]
)
def test_doubles_are_not_rounded(values):
    data = Dataset.of(["x"], values[None], values)
    precision = Precision.of(data)
    assert not precision.is_rounded
    assert not precision.target_step(data).any()


def test_chosen_inputs_are_exact_and_measured_ones_are_not():
    rng = np.random.default_rng(0)
    columns = [
        rng.integers(0, 500, 200),
        typed(np.arange(200) / 10, ".1f"),
        rng.choice([0.5, 1.0, 2.5], 200),
        typed(rng.uniform(1, 5, 200), ".2f"),
    ]
    data = Dataset.of("abcd", np.array(columns), rng.normal(size=200))
    steps = Precision.of(data).column_steps(data.rows(slice(7)))
    assert steps.tolist() == [[0.0] * 7] * 3 + [[0.01] * 7]
