import math

from hypothesis import given
from hypothesis import strategies as st

from symgp.engine.front import Front
from symgp.semantics.individual import Individual

SCORES = st.tuples(st.integers(1, 6), st.sampled_from([0.0, 0.1, 0.5, 2.0, math.inf, math.nan]))


@given(st.lists(SCORES))
def test_the_front_is_exactly_what_nothing_dominates(scores):
    front = Front()
    for size, error in scores:
        front.offer(Individual((), error, size))
    valid = {score for score in scores if math.isfinite(score[1])}
    wanted = [a for a in valid if not any(b[0] <= a[0] and b[1] <= a[1] for b in valid - {a})]
    assert [(member.size, member.error) for member in front.members()] == sorted(wanted)
    assert (front.best and front.best.error) == min((error for _, error in valid), default=None)
