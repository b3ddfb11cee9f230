import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from symgp.experiments.problems import typed
from symgp.experiments.runner import TimedRun

BENCHMARKS = Path(__file__).parents[2] / "papers" / "benchmarks"


@pytest.fixture
def curves(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("curves")


@pytest.fixture
def cooling(curves):
    """The curve 2 + 3 exp(-(x - 60)/2) on 60 to 64, with row 7 slipped."""
    family = next(f for f in curves.load_families("development") if f.name == "cooling")
    x = np.linspace(60, 64, 40)
    y = 2 + 3 * np.exp(-(x - 60) / 2) + 0.02 * np.random.default_rng(0).standard_normal(40)
    y[7] += 2
    truth = {"constants": np.array([2, 3, 0.5]), "x_unit": 1, "y_unit": 1, "origin": 60}
    return curves.Case("cooling", x[:, None], y, family=family, deviation=0.02, outlier=7, **truth)


def test_the_two_sets_of_families_are_disjoint_and_mixed(curves):
    sets = [curves.load_families(which) for which in curves.FAMILY_FILES]
    assert not {f.text for f in sets[0]} & {f.text for f in sets[1]}
    for families in sets:
        assert len(families) >= 24
        assert 0.5 <= np.mean([family.usual for family in families]) <= 0.6


def test_cases_follow_the_protocol(curves):
    cases = curves.make_cases("development", range(6))
    assert 3 * sum(case.outlier is not None for case in cases) == len(cases)
    assert 2 * sum(c.origin != 0 for c in cases) == sum(c.family.any_origin for c in cases)
    for case in cases:
        assert 12 <= len(case.y) <= 200
        assert np.array_equal(case.y, typed(case.y, 5))
        far = np.flatnonzero(np.abs(case.y - case.curve(case.x)) > 6 * case.deviation)
        assert far.tolist() == ([] if case.outlier is None else [case.outlier])


@pytest.mark.parametrize("which", ["development", "held-out"])
def test_the_yardstick_is_sound_and_a_constant_is_not(curves, which):
    cases = curves.make_cases(which, [0])
    assert all(case.judge(case.yardstick).sound for case in cases)
    assert not any(case.judge_text(repr(float(case.y.mean()))).sound for case in cases)


def test_a_miss_is_measured_inside_and_beyond(cooling):
    law = "2 + 3*exp(30 - x0/2)"
    assert cooling.judge_text(law).factor < 1e-9
    assert cooling.judge_text(f"{law} + 0.12").inside == pytest.approx(2)
    assert not cooling.judge_text(f"{law} + 0.001/(x0 - 60.718)").sound
    wild = cooling.judge_text(f"{law} + exp(10*(x0 - 65))")
    assert wild.inside < 1 < wild.beyond
    assert not cooling.judge_text(f"{law} + 1e-9*sqrt(64.5 - x0)").sound
    assert not cooling.judge_text(None).sound


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("2.01 + 2.98*exp(-0.51*(x0 - 60))", True),
        ("2.01 + 3.2e13*exp(-x0/2)", True),
        ("1.99 + 3.1e13*0.6065**x0", True),
        ("4.7*exp(-0.2*(x0 - 60))", False),
        ("2.01 + 2.98*exp(-0.51*(x0 - 60)) + 0.001*x0", False),
        ("2 + 3*(60/x0)**31", False),
    ],
)
def test_the_true_form_has_no_constant_spare_or_lacking(cooling, text, true):
    assert cooling.has_true_form(text) == true


def test_bands_rivals_and_outliers_are_tabulated(cooling):
    script = importlib.import_module("bench_top")
    law = "2 + 3*exp(30 - x0/2)"
    truth = cooling.curve(script.band_points(cooling.x))
    low = truth - np.where(np.arange(len(truth)) < 7, -0.1, 0.1)
    details = {"outliers": [7], "band": [low, truth + 1], "rivals": [["x0", 0.7], [law, 0.3]]}
    run = TimedRun("m", "cooling", 0, "", 10.0, 1.0, 1.0, law, None, details)
    late = replace(run, error="late", details={"outliers": [3], "rivals": [["x0", 1.0]]})
    results = {"m": [script.judged(cooling, run), script.judged(cooling, late)]}
    sound, stated, rivals = script.make_tables("curves", results)
    assert sound.rows[0][1:4] == ["1/2 (50.0%)", "-", "1/2 (50.0%)"]
    assert stated.rows == [["m", "14/21 (66.7%)", "-", "1/2 (50.0%)", "1/2 (50.0%)"]]
    assert [row[2] for row in rivals.rows] == ["-", "-", "1/1 (100.0%)", "0/1 (0.0%)", "-", "-"]
