import json
from dataclasses import asdict

import pytest

from symgp.constants.evidence import Evidence, Level


def test_an_exact_fit_is_called_a_conjecture():
    evidence = Evidence("exact", 1200, 15.3)
    assert evidence.level is Level.EXACT
    assert str(evidence).startswith("Conjecture: fits to the data's precision (15 digits) on 1,200")
    assert evidence.latex().startswith(r"\emph{Conjecture}: fits")


def test_says_what_was_not_checked_or_found():
    assert "1 digit on the rows that it was fitted to" in str(Evidence(Level.APPROXIMATE, 0, 1.2))
    assert "less than one digit on 1 row " in str(Evidence(Level.APPROXIMATE, 1, 0.4))
    assert str(Evidence(Level.NONE)).startswith("No law found")


@pytest.mark.parametrize(
    "fields",
    [
        ("exact", 0, 15),
        ("proved", 5, 1),
        ("sure", 5, 1),
        ("none", -1, 0),
        ("none", 1, float("nan")),
    ],
)
def test_refuses_what_makes_no_sense(fields):
    with pytest.raises(ValueError, match=r"row|Level|domain"):
        Evidence(*fields)


def test_only_a_proof_is_not_called_a_conjecture_and_it_names_its_domain():
    points = Evidence.confirmed(8, "point", 40)
    assert str(points) == "Conjecture: confirmed to 40 digits on 8 unused points."
    proof = Evidence.proved("x < pi", r"x < \pi")
    assert str(proof) == "Proved: satisfies the given equation for x < pi."
    assert proof.latex().endswith(r"for $x < \pi$.")
    assert Evidence(**json.loads(json.dumps(asdict(proof)))) == proof
