"""The rational numbers that are short to write, and scans that look for one.

A number's description length is the logarithm of how many numbers of its kind are at most as
long. For a decimal of `d` significant digits that count is `10**d`, times the number of decades
that lie as close to 1. For a fraction `p/q` it is four times the count of fractions with as small a
`p*q`, since people write fewer fractions than decimals. A number that is both takes the shorter.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache

import numpy as np

from symgp.constants.grammar import grammar
from symgp.constants.recognition import MAX_CHANCE, ROUNDING, TOLERANCE

# These bounds keep the table to about 50,000 numbers, which take milliseconds to sort.
_MAX_DIGITS = _MAX_PLACES = 4
_MAX_HEIGHT = 2_000
_FRACTION_SURCHARGE = 4
# A value has one try at the threshold for each count of decimal places, from 0 to 4, and the
# fractions of all denominators together add less than one more.
_TRIES = 6


class ShortNumbers:
    """A table of zero and the short positive numbers, in order of value.

    `lengths` holds their description lengths in nats, and `shortest_first` the places of the
    positive ones in that order. `densities` bounds the count, in an interval of length 1, of the
    numbers that have at most as many decimal places, or at most as large a denominator.

    >>> table = short_numbers()
    >>> [str(table.fraction(place)) for place in table.shortest_first[:4]]
    ['1', '9/10', '4/5', '1/2']
    """

    def __init__(self) -> None:
        zero = np.array([[0], [1], [1], [1]])
        tops, bottoms, counts, densities = np.hstack([zero, _decimals(), _fractions()])
        order = np.argsort(tops / bottoms)
        self.values, firsts = np.unique((tops / bottoms)[order], return_index=True)
        self._tops, self._bottoms = tops[order[firsts]], bottoms[order[firsts]]
        self.lengths = np.log(np.minimum.reduceat(counts[order], firsts))
        self.densities = np.minimum.reduceat(densities[order], firsts)
        self.shortest_first = 1 + np.argsort(self.lengths[1:], kind="stable")
        self._midpoints = (self.values[1:] + self.values[:-1]) / 2

    def fraction(self, place: int | np.integer) -> Fraction:
        return Fraction(int(self._tops[place]), int(self._bottoms[place]))

    def nearest(self, sizes: np.ndarray) -> np.ndarray:
        """The place of the nearest number to each size."""
        return np.searchsorted(self._midpoints, sizes)

    def lengths_of(self, sizes: np.ndarray) -> np.ndarray:
        """The description lengths of numbers that are exact but for rounding; infinite if long."""
        places = self.nearest(sizes)
        is_short = np.abs(self.values[places] - sizes) <= TOLERANCE * ROUNDING * sizes
        return np.where(is_short, self.lengths[places], np.inf)


@cache
def short_numbers() -> ShortNumbers:
    return ShortNumbers()


def _decimals() -> np.ndarray:
    """Rows of the numerators, denominators, counts and densities of the decimals."""
    tops = np.tile(np.arange(1, 10**_MAX_DIGITS), _MAX_PLACES + 1)
    bottoms = np.repeat(10 ** np.arange(_MAX_PLACES + 1), 10**_MAX_DIGITS - 1)
    powers = 10 ** np.arange(_MAX_DIGITS)[:, None]
    # The significant digits run from the first that is not zero to the last.
    digits = np.count_nonzero((tops >= powers) & (tops % (10 * powers) != 0), axis=0)
    decades = 1 + 2 * np.abs(np.log10(tops / bottoms))
    return np.array([tops, bottoms, 10**digits * decades, bottoms])


def _fractions() -> np.ndarray:
    """Rows of the numerators, denominators, counts and densities of the fractions."""
    known = grammar()
    is_short = known.tops * known.bottoms <= _MAX_HEIGHT
    tops, bottoms = known.tops[is_short], known.bottoms[is_short]
    counts = np.cumsum(np.bincount(tops * bottoms))[tops * bottoms]
    return np.array([tops, bottoms, _FRACTION_SURCHARGE * counts, _FRACTION_SURCHARGE * bottoms**2])


def find_short_number(
    values: np.ndarray, uncertainty: float | np.ndarray, lengths: np.ndarray | None = None
) -> tuple[int, Fraction] | None:
    """The place and form of the value that is a short number, unless chance could explain it.

    The values come in order of likelihood, or are ranked by the description `lengths` of the
    guesses that led to them. The chance of a coincidence is multiplied by a value's rank, and the
    match with the least chance is taken.

    >>> find_short_number(np.array([0.35840734641, 3.5]), 1e-11)
    (1, Fraction(7, 2))
    >>> print(find_short_number(np.array([0.35840734641, 3.5]), 1e-4))
    None
    """
    table, sizes = short_numbers(), np.abs(values)
    widths = np.maximum(uncertainty, ROUNDING * sizes)
    places = table.nearest(sizes)
    close = np.flatnonzero(np.abs(table.values[places] - sizes) <= TOLERANCE * widths)
    if not len(close):
        return None
    if lengths is None:
        ranks = close + 1
    else:
        ranks = np.searchsorted(np.sort(lengths), lengths[close], side="right")
    chances = 2 * widths[close] * table.densities[places[close]] * ranks * _TRIES
    if not chances.min() <= MAX_CHANCE:
        return None
    best = int(close[np.argmin(chances)])
    return best, (-1 if values[best] < 0 else 1) * table.fraction(places[best])
