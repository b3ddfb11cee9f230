"""Evolution finds what the linear algebra cannot, and each move does its own part of that."""

import math
from collections import Counter

import pytest

import symgp
from symgp import AutoOptions
from symgp.engine.budget import Budget
from symgp.inputs.precision import Precision
from symgp.methods.regression import search
from symgp.methods.settings import Settings
from symgp.operators.reproduction import reproduction
from symgp.search.episode import Episode
from symgp.search.evolution import moves
from symgp.taylor.reformulation import Reformulation
from tests.strategies import NAMES, sample

COPYING = tuple(move._replace(operator=reproduction) for move in moves.MOVES)


def formula(text):
    return symgp.parse(text, NAMES)


def is_found(text, evaluations=3000, **options):
    settings = Settings(max_evaluations=evaluations, options=AutoOptions(**options))
    return search(sample(formula(text), rows=100), settings, seed=0).evidence.level == "exact"


@pytest.mark.parametrize(
    "text",
    [
        "x*sin(2.3*y) + exp(-0.7*z)",
        "exp(-0.6*x)*cos(3.1*y)",
        "x/(1.3 + y*exp(-0.8*z))",
        "sin(1.9*x + 0.6*y)*z",
        "2.5*x^1.37 + y/(z + 0.9)",
    ],
)
def test_the_search_needs_its_moves(text, monkeypatch):
    assert is_found(text, shapes=False)
    monkeypatch.setattr(moves, "MOVES", COPYING)
    assert not is_found(text, shapes=False)


def test_the_search_needs_its_linear_algebra():
    text = "(1.7*x^2*y - 0.6*z^3 + 2.2*x*z + 0.9)/(y^2 + 0.8*x*z + 1.9*z)"
    assert is_found(text, 200)
    assert not is_found(text, 200, linear_algebra=False)


def test_the_search_needs_its_symmetries():
    text = "log(1 + (x - y)^2)/(1 + (x - y)^2)"
    assert is_found(text, evolution=False, shapes=False)
    assert not is_found(text, evolution=False, shapes=False, symmetries=False)


def is_reached(parent, truth):
    """Whether one short episode gets from the parent to an exact formula."""
    data = sample(formula(truth), rows=60)
    episode = Episode(
        data=data,
        precision=Precision.of(data),
        settings=Settings(),
        problem=Reformulation.identity(data),
        seed=0,
        limits=Budget(max_evaluations=400),
        rows=len(data),
        ceiling=22,
        founders=(formula(parent),),
        length_to_beat=math.inf,
    )
    return any(candidate.is_exact for candidate in episode.run()[0])


# For each move, a parent and a true formula that is one such move away. The parent is fitted and
# pruned first, so it must already explain much of the target.
STEPS = {
    "add": ("x*y", "x*y + 0.7*log(z)"),
    "scale": ("x*y", "x*y*exp(0.8*z)"),
    "vary exponent": ("y^1.2", "y^(0.6*z)"),
    "replace": ("x*exp(0.5*z) + y", "x*exp(0.5*z) + log(y)"),
    "reshape": ("z*exp(0.2*x*y)", "z*log(x*y)"),
    "free powers": ("sin(0.3*x)", "sin(0.3*x*y/z)"),
    "free sum": ("exp(0.5*x)", "exp(0.5*x + 0.3*y - 0.2*z)"),
    "free factors": ("x*y*z", "(x + 0.7)*y*z"),
    "saturate": ("0.3*x*y", "x*y/(2.4 + x*y)"),
    "change exponent": ("y*x^0.05 - y", "y*log(x)"),
    "trim": ("x*exp(y/z)", "x*exp(0.5*y)"),
    "collapse": ("z*(x + 0.1*x^3 - 0.5*x^2)", "z*sin(1.3*x)"),
}


def test_every_move_has_a_case():
    assert {move.name for move in moves.MOVES} == set(STEPS)


@pytest.mark.parametrize("name", STEPS)
def test_a_move_takes_the_step_that_fitting_alone_cannot(name, monkeypatch):
    (move,) = (move for move in moves.MOVES if move.name == name)
    seen = Counter()

    def watched(parents, context, rng):
        seen.update(parents)
        return move.operator(parents, context, rng)

    monkeypatch.setattr(moves, "MOVES", [move._replace(operator=watched)])
    assert is_reached(*STEPS[name]), f"its commonest parents were {seen.most_common(3)}"
    monkeypatch.setattr(moves, "MOVES", COPYING)
    assert not is_reached(*STEPS[name])
