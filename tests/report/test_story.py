"""How a formula was found: what searches record, and how that is told."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import sympy

import symgp
from symgp import Prior, SymbolicRegressor
from symgp.cli.main import main
from symgp.report import tex
from symgp.report.document import write_report
from symgp.report.story import story
from symgp.semantics.derivation import Advance, Derivation, Hint, Proposer, Route, unknown_part
from symgp.taylor.reformulation import ANSWER
from tests.report.runs import AWKWARD, run_of

x, z = sympy.symbols("x z")


def fitted(law, names, rows=300, **parameters):
    columns = np.random.default_rng(0).uniform(1, 4, (len(names.split()), rows))
    target = sympy.lambdify(names.split(), symgp.parse(law))(*columns)
    model = SymbolicRegressor(random_state=0, **{"max_evaluations": 20_000} | parameters)
    return model.fit(dict(zip(names.split(), columns, strict=True)), target)


@pytest.fixture(scope="module")
def model():
    return fitted("a*exp(-sqrt((p - q)**2 + (r - s)**2))", "a p q r s")


def test_a_symmetry_is_told_in_the_users_columns(model):
    symmetry, solution = model.derivation_
    assert "p, q, r and s act only as (p - q)**2 + (r - s)**2" in symmetry
    assert solution.startswith("Linear algebra")
    assert str(model.derivation_).splitlines() == [f"1. {symmetry}", f"2. {solution}"]


@pytest.mark.parametrize(
    ("law", "names", "parameters", "told"),
    [
        ("log(x**2 + 3*z + x*z)", "x z", {}, "the form y = log(g(x, z))"),
        ("1e120*log(x + z**2)", "x z", {}, "the form y = 1e+120*log(g(x, z))"),
        ("log(f**2 + 3*g + f*g)", "f g", {}, "the form y = log(G(f, g))"),
        ("sin(x) + log(z)", "x z", {"method": "taylor"}, "split the problem as f1(x) + f2(z)"),
        ("x*sin(2.1*z)", "x z", {"prior": Prior(["x*sin(2*z)"])}, "A guess"),
        (
            "2*pi*sqrt(L/g)",
            "L g M",
            {"prior": Prior(units={"L": "m", "g": "m/s^2", "M": "kg"}, target_unit="s")},
            "M plays no part",
        ),
    ],
)
def test_the_first_step_says_how_the_problem_was_approached(law, names, parameters, told):
    assert told in fitted(law, names, **parameters).derivation_[0]


def test_a_large_formula_shows_its_parts():
    model = fitted("sin(2*p)*log(q + 1) + exp(-s)*t**2 + sqrt(v + 1.5)*p", "p q s t v", 1000)
    advances = [a for a in model.result_.derivation.trail if a.proposer is Proposer.PARTS]
    groups = [term.free_symbols for term in advances[0].outline.args]
    assert all(term.free_symbols in groups for term in model.sympy().args)
    assert "The problem was split as f1(" in model.derivation_[0]


def test_a_record_survives_saving_and_pickling_but_not_another_choice(model, tmp_path):
    model.save(tmp_path / "run.json", data=True)
    opened = symgp.load(tmp_path / "run.json")
    assert opened.derivation_ == pickle.loads(pickle.dumps(model)).derivation_ == model.derivation_
    opened.choose(0)
    assert opened.derivation_ == ()
    assert "chose" in str(opened.derivation_)


def test_an_older_file_has_no_record():
    model = symgp.load(Path(__file__).parents[1] / "saving" / "saved" / "v2-regressor.json")
    assert model.derivation_ == ()
    assert "no record" in str(model.derivation_)


def test_the_formula_as_found_is_given_only_if_it_reads_otherwise():
    def last(as_found):
        derivation = Derivation((Advance(Proposer.SHAPE),), as_found)
        return story(run_of(x / (x + 1), derivation=derivation))[-1]

    assert "standard shapes" in last(1.0 * x / (1.0000000001 * x + 1.0))
    assert "turned 2.5*x/(2.5*x + 2.5) into" in last(2.5 * x / (2.5 * x + 2.5))


def test_steps_of_one_kind_are_told_once():
    waves = [Advance(Proposer.WAVE, evaluations=count) for count in (10, 1200)]
    derivation = Derivation((Advance(Proposer.WIDE_SUM), *waves))
    first, second = story(run_of(x, derivation=derivation))
    assert first.endswith("gave a first formula.")
    assert second.endswith("of that formula (2 times in a row, by evaluation 1,200).")


def test_a_part_has_another_letter_than_the_function_that_holds_it():
    bred = Advance(Proposer.FRESH_EPISODE, Route((Hint.SYMMETRIES,), (x, z), ANSWER), 1)
    reshaped = Advance(Proposer.SHAPE_IN_PLACE, outline=unknown_part(1, [x]))
    derivation = Derivation((bred, reshaped))
    first, _, last = story(run_of(x + z, ("x", "z", "w"), derivation=derivation))
    assert "y = f(x, z)" in first
    assert "a part g(x)" in last


def test_every_way_compiles_whatever_the_names(tmp_path):
    columns = list(map(sympy.Symbol, AWKWARD))
    groups = (columns[7] / columns[12], *columns[13:16], columns[5])
    route = Route(tuple(Hint), groups, columns[9] * ANSWER, sympy.exp(ANSWER), is_centred=True)
    outline = unknown_part(1, columns[12:16]) + unknown_part(2, columns[5:8])
    trail = tuple(Advance(proposer, route, 3, outline, 40) for proposer in Proposer)
    run = run_of(columns[7], AWKWARD, r"\bye 5%", 8, derivation=Derivation(trail, sum(columns)))
    assert len(story(run)) == len(Proposer) + 5
    source, *_ = write_report([run], tmp_path / "report.tex")
    section = source.read_text().partition("How it was found")[2].partition(r"\section")[0]
    assert r"\input{x}" not in section
    assert r"\bye" not in section
    assert "G_{1}" in section  # The flow rate is f, and the route has taken g and F.
    assert tex.compile_pdf(source).exists()


def test_the_commands_explain_on_request(tmp_path, monkeypatch, capsys):
    def printed(*arguments):
        assert main(arguments) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text(printed("example"))
    explained = printed("fit", "data.csv", "--explain", "--save", "run.json")
    assert printed("show", "run.json", "--explain") == explained
    assert "Found  " not in printed("show", "run.json")
    sentences = json.loads(printed("show", "run.json", "--json"))["derivation"]
    assert f"Found     1. {sentences[0]}" in explained
    assert main(["show", "data.csv"]) == 2


@pytest.mark.parametrize(
    ("factor", "variable", "claim"),
    [(x / (x + z), z, None), (x / (x + z), sympy.Symbol("w"), "x/(x + z)"), (x * z, z, "x")],
)
def test_the_target_is_proportional_only_to_what_the_rest_does_not_hold(factor, variable, claim):
    route = Route((Hint.SYMMETRIES,), (variable,), factor * ANSWER)
    derivation = Derivation((Advance(Proposer.LINEAR_ALGEBRA, route),))
    first, _ = story(run_of(x, ("x", "z", "w"), derivation=derivation))
    assert re.findall("proportional to (.*?)[;.]", first) == ([claim] if claim else [])


def test_the_constants_of_a_part_are_short():
    advance = Advance(Proposer.SHAPE_IN_PLACE, outline=unknown_part(1, [1.008364792249937 * x]))
    assert "a part f(1.00836*x) of" in story(run_of(x, derivation=Derivation((advance,))))[0]
