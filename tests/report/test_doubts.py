"""Outliers, noise, rivals and bands, in each way that a result is shown."""

import io
import json
import pickle
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import sympy

import symgp
from symgp.cli.output import as_json
from symgp.constants.diagnostics import Diagnostics
from symgp.constants.evidence import Evidence, Level
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models import Additive
from symgp.inference.rivals import NextMeasurement, Rival
from symgp.inference.uncertainty import fitted_constants
from symgp.report import notebook, tex
from symgp.report.document import write_report
from symgp.report.findings import findings, where_to_measure
from symgp.report.plots import plot
from symgp.report.printed import as_text, front_of, rivals_of
from tests.report.runs import run_of

NAME = r"<b>$\x 50%"


def doubtful(name="x", slip=1000.0, **changes):
    """A run of 3x with a rival, in which row 7 is off by `slip`."""
    x = sympy.Symbol(name)
    noise = NoiseEstimate("additive", 29, additive=0.06)
    rivals = tuple(
        Rival(expr, 3, 0.004, 10.0, CurveError(expr, noise=noise), probability)
        for expr, probability in ((3.0 * x, 0.7), (2.9 * x**1.04, 0.3))
    )
    diagnostics = Diagnostics(noise=f"additive; correlated along {name}", structure_p_value=0.4)
    fields = {
        "evidence": Evidence(Level.APPROXIMATE, 3, 2.0, outliers=1, diagnostics=diagnostics),
        "noise": noise,
        "outliers": (7,),
        "rivals": rivals,
        "next_measurement": NextMeasurement({name: 3.5, "idle": 2.0}, (10.5, 10.671), 0.05),
    }
    run = run_of(3.0 * x, [name, "idle"], others=[sympy.Float(6)], **fields | changes)
    return replace(run, sample=run.sample.with_target(run.sample.target + slip * run.is_outlier))


def labelled(ax, label):
    return next(part for part in (*ax.lines, *ax.collections) if part.get_label() == label)


def test_the_printed_result_has_the_index_outliers_noise_and_rivals():
    lines = [" ".join(line.split()) for line in as_text(doubtful()).splitlines()]
    assert lines[0] == "index size loss formula"
    assert lines[1].startswith("0 1 ") and lines[2].startswith("* 1 3 ")
    assert {
        "Outliers Row 7, counted from 0, was set aside.",
        "Noise Additive; correlated along x.",
        "0 0.70 10.50 3.0*x",
        "1 0.30 10.67 2.9*x**1.04",
        "A measurement at x = 3.5 would best separate the rivals; the noise there is about 0.05.",
    } <= set(lines)


def test_a_result_without_doubts_states_none():
    printed = as_text(run_of(3 * sympy.Symbol("x")))
    assert not any(word in printed for word in ("Outliers", "Rivals", "measurement", "Choice"))


def test_suspect_rows_are_not_said_to_be_set_aside():
    evidence = Evidence(Level.APPROXIMATE, 3, 2.0, diagnostics=Diagnostics(suspects=2))
    _, (label, sentence) = findings(doubtful(evidence=evidence, outliers=(7, 9)))
    assert label == "Suspects" and sentence.startswith("Rows 7 and 9, counted from 0, were fitted")


def test_advice_says_when_one_measurement_will_not_do():
    advice = NextMeasurement({"x": 3.5}, (10.5, 10.6), 0.05)
    assert "several" in where_to_measure(doubtful(next_measurement=advice))


def test_json_has_every_outlier_and_no_infinity():
    rows = tuple(range(0, 60, 2))
    run = doubtful(outliers=rows, noise=NoiseEstimate("additive", np.inf, additive=0.06))
    assert "and 20 more" in as_text(run)
    document = json.loads(as_json([run]), parse_constant=pytest.fail)
    assert document["outliers"] == list(rows)
    assert [rival["probability"] for rival in document["rivals"]] == [0.7, 0.3]
    assert document["next_measurement"]["point"]["x"] == 3.5
    assert document["noise"]["additive"] == 0.06


def test_the_front_and_the_rivals_are_tuples_that_print_as_tables():
    run = doubtful()
    front = front_of(run)
    assert isinstance(front, tuple) and front == run.result.front
    assert str(front) == repr(front) and as_text(run).startswith(str(front))
    assert "0.30" in str(rivals_of(run))
    assert type(pickle.loads(pickle.dumps(front))) is type(front[:1]) is tuple


def test_a_model_prints_its_result_once_it_has_one():
    assert str(symgp.SymbolicRegressor(max_time=3)) == "SymbolicRegressor(max_time=3)"
    model = symgp.fit_formula("a*x", {"x": [1.0, 2, 3, 4]}, [2.1, 3.9, 6.2, 7.8])
    assert str(model).startswith(str(model.front_)) and "Evidence" in str(model)
    assert repr(model).startswith("SymbolicRegressor(")
    assert "> 0.99" in model.latex_rivals()


def test_names_stay_text_in_a_notebook_and_a_report(tmp_path):
    run = doubtful(NAME)
    html = notebook.as_html(run)
    assert "<b>$" not in html and "Row 7" in html and "0.30" in html
    assert "<code>A measurement at" in html
    source, *figures = write_report([run], tmp_path / "report.tex")
    for part in ("Row 7", "all rows but the outliers", "$0.30$ & $10.67$", "A measurement at"):
        assert part in source.read_text()
    assert tmp_path / "report-rivals.pdf" in figures
    tex.compile_pdf(source)


@pytest.mark.parametrize("kind", ["fit", "residuals", "rivals"])
@pytest.mark.parametrize(("slip", "marker"), [(1e6, "^"), (-1e6, "v")])
def test_a_far_outlier_is_marked_at_the_frame_and_leaves_the_axis_alone(kind, slip, marker):
    ax = plot(doubtful(slip=slip), kind).axes[0]
    assert np.ptp(ax.get_ylim()) < (12 if kind == "fit" else 1)
    assert labelled(ax, "far outlier").get_marker() == marker
    assert [text.get_text() for text in ax.texts] == ["7"]


def test_a_near_outlier_is_drawn_where_it_is():
    run = doubtful(slip=3.0)
    ax = plot(run, "fit").axes[0]
    (height,) = labelled(ax, "outlier").get_ydata()
    assert height == run.sample.target[run.is_outlier] < ax.get_ylim()[1]


def test_the_bands_are_those_of_the_chosen_formula():
    run = doubtful()
    ax = plot(run, "fit").axes[0]
    end = run.sample.columns[0].max()
    for label, noise in (("95% for the curve", False), ("95% of data", True)):
        x, y = labelled(ax, label).get_paths()[0].vertices.T
        expected = run.interval(np.array([[end], [2.0]]), noise=noise)
        assert np.allclose([y[x == end].min(), y[x == end].max()], np.ravel(expected))
    assert not plot(run, "fit", 0).axes[0].collections
    exact = doubtful(evidence=Evidence(Level.EXACT, 3, 16.0))
    assert not plot(exact, "fit").axes[0].collections


def test_residuals_under_relative_noise_are_in_units_of_it():
    run = doubtful(slip=0.0, outliers=(), noise=NoiseEstimate("relative", 30, relative=0.01))
    ax = plot(run, "residuals").axes[0]
    ratios = run.sample.target / (3 * run.sample.columns[0])
    assert np.allclose(ax.lines[0].get_ydata(), (ratios - 1) / 0.01)
    assert ax.get_ylabel().endswith("/ noise")


def test_rivals_are_drawn_less_the_chosen_formula_out_to_the_next_measurement():
    ax = plot(doubtful(), "rivals").axes[0]
    x, difference = labelled(ax, "0.30: 2.9*x**1.04").get_xydata().T
    assert np.allclose(difference, 2.9 * x**1.04 - 3 * x) and x[-1] >= 3.5
    assert labelled(ax, "next measurement").get_xdata()[0] == 3.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["summary", "rivals"])
def test_rivals_in_other_columns_can_be_drawn(kind):
    run = doubtful(NAME)
    other = sympy.Symbol(NAME) * sympy.log(sympy.Symbol("idle") - 2)
    rivals = (run.rivals[0], replace(run.rivals[1], expression=other, error=CurveError(other)))
    plot(doubtful(NAME, rivals=rivals), kind).savefig(io.BytesIO(), dpi=30)


@np.errstate(all="ignore")
def test_constants_are_listed_as_they_stand_in_the_formula():
    x = sympy.Symbol("2.5 cm")
    run = run_of(0.7 * x - 1.25 + 29.4 / ((x - 2.5) ** 2 + 36.7), [x.name])
    constants, covariance = fitted_constants(run.formula(), run.sample, Additive())
    printed = as_text(
        replace(run, result=replace(run.result, constants=constants, covariance=covariance))
    )
    assert "y = 0.7*`2.5 cm` - 1.25 + 29.4/((`2.5 cm` - 2.5)**2 + 36.7)" in printed
    assert re.findall(r"(\S+) \+-", printed) == ["0.7", "-1.25", "29.4", "2.5", "36.7"]


@pytest.mark.parametrize("years", [(1990, 2010), (2019, 2022), (1790, 1970)])
@pytest.mark.parametrize("kind", ["fit", "summary"])
def test_labels_of_years_do_not_overlap(years, kind):
    run = run_of(3.0 * sympy.Symbol("x"))
    sample = replace(run.sample, columns=np.linspace(*years, 30)[None])
    figure = plot(replace(run, sample=sample), kind)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) > 3 and all(left.x1 + 3 < right.x0 for left, right in pairwise(boxes))
