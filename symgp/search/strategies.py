"""The strategies that episodes follow, and the share of the episodes that each one gets.

No one strategy suits all problems. A hint that was read from the data gets a share of the episodes
and never all of them, so a wrong one costs time and not the answer.
"""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np


class Form(Enum):
    """The form of the problem that an episode works on."""

    WHOLE = auto()  # The columns and the target as they were given.
    HINTED = auto()  # The fewer variables that units or symmetries give, if they give any.
    REGROUPED = auto()  # The same in equivalent groups, such as x*y and x/z for x*y and y*z.


class Start(Enum):
    """What an episode's first generation holds, besides a constant."""

    FRESH = auto()  # Nothing, so that it is not drawn to the approximations found so far.
    FINALISTS = auto()  # The best formulas so far, and the user's guesses.
    FROZEN = auto()  # The same with one or two variables fixed, to seek their part afresh.
    REFINE = auto()  # The best formulas so far, on many rows and with room to grow.
    GROW = auto()  # Nothing, but the episode is long and has room for a large formula.


class Strategy(NamedTuple):
    """A strategy is a form of the problem and a start.

    With `peel`, the episode seeks what stands inside an outer power or exponential. Where the
    finalists cannot be written in the form's variables, any start is a fresh one.
    """

    form: Form
    start: Start
    peel: bool = False


class Prospect(Enum):
    """What the best formula so far suggests about the data."""

    CLOSE = auto()  # It is early, or the fit is close: there may well be an exact law.
    STRUCTURED = auto()  # The fit is rough, but its residuals are smooth and have all their digits.
    NOISY = auto()  # The fit is rough, and that may be all that the data allows.


# The first episodes try the hint and then the whole, each from what the linear algebra found.
OPENING = (Strategy(Form.HINTED, Start.FINALISTS), Strategy(Form.WHOLE, Start.FINALISTS))

# The later ones explore, in these shares out of 100. Two thirds follow the hints.
EXPLORING = {
    Strategy(Form.WHOLE, Start.FRESH): 14,
    Strategy(Form.HINTED, Start.FRESH): 11,
    Strategy(Form.REGROUPED, Start.FRESH): 17,
    Strategy(Form.WHOLE, Start.FINALISTS): 4,
    Strategy(Form.HINTED, Start.FINALISTS): 3,
    Strategy(Form.REGROUPED, Start.FINALISTS): 4,
    Strategy(Form.WHOLE, Start.FROZEN): 6,
    Strategy(Form.HINTED, Start.FROZEN): 4,
    Strategy(Form.REGROUPED, Start.FROZEN): 7,
    Strategy(Form.WHOLE, Start.FRESH, peel=True): 10,
    Strategy(Form.HINTED, Start.FRESH, peel=True): 8,
    Strategy(Form.REGROUPED, Start.FRESH, peel=True): 12,
}

# Refining joins them with a share of its own: about a quarter or two thirds of all episodes.
REFINING = Strategy(Form.WHOLE, Start.REFINE)
REFINING_SHARE = {Prospect.CLOSE: 0, Prospect.STRUCTURED: 35, Prospect.NOISY: 185}

# Growing takes as long as several other episodes, so it has turns of its own.
GROWING = Strategy(Form.WHOLE, Start.GROW)

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def strategy_for(episode: int, prospect: Prospect) -> Strategy:
    """The strategy of the episode with this number.

    Multiples of the golden ratio spread evenly modulo 1, so even a short search gives each strategy
    about its share, which random draws would not.
    """
    if episode < len(OPENING):
        return OPENING[episode]
    shares = EXPLORING | {REFINING: REFINING_SHARE[prospect]}
    ends = np.cumsum(list(shares.values()))
    position = episode * _GOLDEN_RATIO % 1 * ends[-1]
    return list(shares)[np.searchsorted(ends, position, "right")]
