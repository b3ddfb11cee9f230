from dataclasses import replace

import numpy as np
import pytest
import sympy

from symgp.experiments.numerics import column_symbols, evaluate
from symgp.experiments.problems import Problem, Variable, load_measured, load_suite

x0, x1 = column_symbols(2)
HEADER = "name,formula,variables,rows,sampling\n"


@pytest.fixture
def suite(tmp_path):
    def load(text, **options):
        path = tmp_path / "suite.csv"
        path.write_text(text, encoding="utf-8")
        return load_suite(path, **options)

    return load


def test_names_become_columns_and_decimals_stay_exact(suite):
    first, second = suite(
        HEADER + "a,0.3*I/E**gamma,E:1:2 I:1:2 gamma:1:2\n\nb,x1-x0,x1:1:2 x0:1:2,7"
    )
    assert first.formula == 3 * x1 / 10 / x0 ** sympy.Symbol("x2")
    assert second.formula == x0 - x1
    assert (first.rows, second.rows) == (1000, 7)
    assert suite(HEADER + "b,x,x:1:2,7", rows=20)[0].rows == 20


def test_published_tables_give_the_same_problems(suite):
    published = suite(
        "\ufeffFilename,Formula,# variables,v1_name,v1_low,v1_high,v2_name,v2_low,v2_high,v3_name\n"
        "snell,arcsin(n*t),1,n,0,1,t,0,0.5,\n,,,,,,,,,\n"
    )
    assert published == suite(HEADER + "snell,asin(n*t),n:0:1 t:0:0.5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,x,x:2:1", "line 2.*low < high"),
        (HEADER + "a,x,x:1", "name:low:high"),
        (HEADER + "a,x,x:0:1:log", "positive"),
        (HEADER + "a,x,x:0:1:odd", "'odd'"),
        (HEADER + "a,x*q,x:0:1", "q"),
        (HEADER + "a,x,x:0:1,5,sobol", "sobol"),
        (HEADER + "a,x,x:0:1 x:1:2", "twice"),
        (HEADER + "a,x,x:0:1\na,x,x:0:2", "line 3.*twice"),
        ("name,formula\na,x", "no column 'variables'"),
    ],
)
def test_a_bad_suite_is_refused_with_the_cause(suite, text, message):
    with pytest.raises(ValueError, match=message):
        suite(text)


def test_flags_shape_the_columns(suite):
    (problem,) = suite(HEADER + "p,a*b*c,a:1e-4:1e4:log:pm b:1:3:int c:2:3:neg")
    a, b, c = problem.sample()[0].T
    assert 0.4 < np.mean(a < 0) < 0.6
    assert 0.4 < np.mean(np.abs(a) < 1) < 0.6
    assert set(b) == {1, 2, 3}
    assert np.all((c >= -3) & (c <= -2))


def test_rows_outside_the_domain_are_redrawn():
    problem = Problem("root", sympy.sqrt(x0), (Variable("x", -3, 1),), rows=100)
    X, y = problem.sample()
    assert len(y) == 100
    assert np.array_equal(y, np.sqrt(X[:, 0]))
    with pytest.raises(ValueError, match="finite"):
        replace(problem, variables=(Variable("x", -3, -1),)).sample()


def test_a_grid_is_even_and_has_the_stated_rows():
    problem = Problem("grid", x0 + x1, (Variable("a", 0, 2), Variable("b", 1, 3)), 9, "grid")
    assert problem.sample()[0].tolist() == [[a, b] for a in (0, 1, 2) for b in (1, 2, 3)]
    assert len(np.unique(replace(problem, rows=13).sample()[0], axis=0)) == 13


def test_noise_is_seeded_and_a_share_of_the_rms():
    clean = Problem("big", 10**200 * x0, (Variable("x", 1, 2),), rows=4000)
    noisy = replace(clean, noise=0.1)
    y, noisy_y = clean.sample(3)[1] / 1e200, noisy.sample(3)[1] / 1e200
    assert np.std(noisy_y - y) == pytest.approx(0.1 * np.sqrt(np.mean(y**2)), rel=0.05)
    assert np.array_equal(noisy.sample(3)[1], noisy.sample(3)[1])
    assert not np.array_equal(noisy.sample(3)[1], noisy.sample(4)[1])


@pytest.mark.parametrize("seed", range(4))
def test_irrelevant_columns_leave_the_law_on_its_own_variables(seed):
    problem = Problem("ohm", x0 / x1, (Variable("U", 1, 2), Variable("R", 5, 6)), rows=20)
    wider = problem.with_irrelevant(3, seed)
    X, y = wider.sample()
    columns = {variable.name: X[:, i] for i, variable in enumerate(wider.variables)}
    assert len(columns) == 5
    assert np.allclose(y, columns["U"] / columns["R"])


def test_measured_rows_are_split_without_overlap(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,target\n" + "".join(f"{i},{2 * i}\n" for i in range(40)))
    problem = load_measured(path)
    (X, y), (_, test_y) = problem.sample(1), problem.held_out(1)
    assert np.array_equal(y, 2 * X[:, 0])
    assert len(y) == 30
    assert sorted([*y, *test_y]) == list(range(0, 80, 2))
    assert set(test_y) != set(problem.held_out(2)[1])


def test_constants_keep_all_their_digits():
    X = np.ones((2, 1))
    assert evaluate(sympy.Float(0.1 + 0.2) * x0, X).tolist() == [0.1 + 0.2] * 2
    assert evaluate(sympy.pi, X).tolist() == [np.pi] * 2
