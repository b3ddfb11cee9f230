import math

import numpy as np
import pytest

from symgp.operators.selection import Tournament, proportional, uniform
from symgp.semantics.individual import Individual


@pytest.mark.parametrize(
    ("select", "errors", "shares"),
    [
        (uniform, [1, 0, math.inf], [1 / 3, 1 / 3, 1 / 3]),
        (Tournament(2), [1, 0, math.inf], [3 / 9, 5 / 9, 1 / 9]),
        (proportional, [1, 0, math.inf], [1 / 3, 2 / 3, 0]),
        (proportional, [math.inf, math.inf], [1 / 2, 1 / 2]),
    ],
)
def test_parents_are_drawn_with_the_expected_odds(select, errors, shares):
    population = [Individual((), error, 1) for error in errors]
    chosen = select(population, 6000, np.random.default_rng(0))
    assert [chosen.count(member) / 6000 for member in population] == pytest.approx(
        shares, abs=0.025
    )
