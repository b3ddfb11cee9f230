import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.experiments.significance import friedman, holm, rank_sum, wilson
from symgp.experiments.standings import Comparison
from symgp.experiments.trial import EXACT, Trial


def comparison(errors, problems=1, seeds=10):
    """`errors` gives each method's error as a function of the seed."""
    return Comparison(
        tuple(
            Trial(name, f"p_{p}", seed, 0.1, 100, error(seed), error(seed), history=((10, 2.0),))
            for name, error in errors.items()
            for p in range(problems)
            for seed in range(seeds)
        )
    )


ERRORS = {
    "base": lambda seed: 1 + seed,
    "better": lambda seed: EXACT,
    "same": lambda seed: 10 - seed,
    "undefined": lambda seed: math.inf,
}


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.001, 0.5))
def test_holm_rejects_what_the_step_down_procedure_does(p_values, level):
    rejected = 0
    for p in sorted(p_values):
        if p * (len(p_values) - rejected) > level:
            break
        rejected += 1
    adjusted = holm(p_values)
    assert sum(p <= level for p in adjusted) == rejected
    assert all(raw <= p <= 1 for raw, p in zip(p_values, adjusted, strict=True))


@given(st.integers(0, 50), st.integers(1, 50))
def test_wilsons_bounds_are_where_the_score_is_critical(successes, failures):
    runs = successes + failures
    for rate in filter(None, wilson(successes, runs)):
        score = abs(successes - runs * rate) / math.sqrt(runs * rate * (1 - rate))
        assert score == pytest.approx(1.959964, rel=1e-5)


def test_all_ties_show_nothing():
    assert rank_sum([math.inf] * 3, [math.inf] * 3) == (0.5, 1.0)
    assert friedman(np.ones((4, 3))) == ([2, 2, 2], 1.0)


def test_differences_are_found_in_the_right_direction():
    result = comparison(ERRORS, problems=8)
    expected = {("better", 1), ("same", 0), ("undefined", -1)}
    assert {(c.method, c.sign) for c in result.contrasts()} == expected
    assert {(c.method, c.sign) for c in result.overall()} == expected
    ranks, p_value = result.ranks()
    assert ranks == {"base": 2.5, "better": 1, "same": 2.5, "undefined": 4}
    assert p_value < 0.001
    assert {c.sign for c in result.contrasts(baseline="better")} == {-1}
    assert result.table().rows[0] == ["p_0", "5.5", "exact (+)", "5.5", "inf (\N{MINUS SIGN})"]
    assert [row[4] for row in result.summary().rows] == ["-", "8:0", "0:0", "0:8"]


def test_the_correction_covers_the_whole_table():
    errors = {"base": lambda seed: 10 + seed, "other": lambda seed: 1 + seed}
    assert [c.sign for c in comparison(errors, 1, seeds=5).contrasts()] == [1]
    assert {c.sign for c in comparison(errors, 10, seeds=5).contrasts()} == {0}


def test_names_stay_text_in_tables_json_and_plots(tmp_path):
    result = comparison({"50% $\\oops$": ERRORS["base"], "_b": ERRORS["undefined"]}, 2, 3)
    assert r"50\%" in result.latex() and r"\oops" not in result.latex()
    assert json.loads(json.dumps(result.as_dict(), allow_nan=False))["medians"]["_b"]["p_0"] is None
    figure = result.plot(tmp_path / "curves.svg")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == list(result.methods)
    counts, errors = figure.axes[0].lines[0].get_data()
    assert list(errors) == [2.0 if count >= 10 else math.inf for count in counts]


def test_an_unknown_name_is_refused():
    result = comparison(ERRORS)
    for call in (lambda: result.table("speed"), lambda: result.summary(baseline="absent")):
        with pytest.raises(ValueError, match="there is no"):
            call()


def test_a_negative_measure_is_tested_across_problems():
    result = comparison({"base": lambda seed: 1, "more": lambda seed: 2}, problems=8)
    (contrast,) = result.overall(lambda trial: -trial.test)
    assert contrast.sign == 1
