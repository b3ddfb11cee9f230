"""The default search's moves: the operators that make a child from one parent, and their shares.

A move need only get the form right. Every child's constants are then fitted and pruned, so a new
part may start with a coefficient that barely changes the formula's values.
"""

from __future__ import annotations

from typing import NamedTuple

from symgp.operators.context import Operator
from symgp.operators.exponent_change import change_exponent
from symgp.operators.graft import AddGraft, CollapseGraft, ExponentGraft, ReplaceGraft, ScaleGraft
from symgp.operators.loosening import free_factors, free_powers, free_sum, saturate
from symgp.operators.trimming import trim, unwrap
from symgp.search import tuning


class Move(NamedTuple):
    """A move is an operator with its share of the matings, and the parents that suit it.

    Shares are relative to their total. Parents may be `headroom` more complex
    than the episode's ceiling, and a lower `skew` makes complex ones likelier.
    """

    name: str
    operator: Operator
    share: float
    headroom: float = 0.0
    skew: float = tuning.PARENT_SKEW


MOVES = (
    # Grafts choose a donor by impact, and bring in new functions and variables.
    Move("add", AddGraft(), 20),
    Move("scale", ScaleGraft(), 14),
    Move("vary exponent", ExponentGraft(), 3),
    Move("replace", ReplaceGraft(), 6),
    Move("reshape", ReplaceGraft(reshape=True), 10),
    # Loosening adds constants, and leaves it to the fit to use or prune them.
    Move("free powers", free_powers, 6),
    Move("free sum", free_sum, 10),
    Move("free factors", free_factors, 15),
    Move("saturate", saturate, 8),
    # These keep a formula's size or lower it.
    Move("change exponent", change_exponent, 7),
    Move("trim", trim, 12),
    # Collapsing does best on the closest approximations, which are the most complex.
    Move("collapse", CollapseGraft(), 9, headroom=4, skew=0.3),
)

# An episode that grows a large formula has these too, since its parents gather needless functions.
GROWING_MOVES = (Move("unwrap", unwrap, 12, headroom=4, skew=0.3),)
