"""The information in a law's unused terms says how unlikely it is to predict them by chance.

A large term is hard to hit, unless the sequence is a random walk or takes few values. So the terms
are coded in several ways (as they are, as differences, as ratios; by size and by frequency), and
the cheapest code is taken as the information in them.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from flint import fmpq

from symgp.exact.sequences.laws import Guess

MARGIN = -math.log2(1e-4)
"""The bits by which the unused terms must exceed the choice of the law's shape."""

# Later terms add nothing to evidence that is overwhelming by then.
_MOST_TERMS = 400
# A value that has not occurred before is as likely as one that has occurred so many times.
_NOVELTY = 2
# A stream is periodic if so many of its values repeat those of a period earlier.
_REPEATS = 11
_MOST_EXCEPTIONS = 3


class TermInformation:
    """The information in a sequence is the length in bits of each term, in several codes.

    >>> squares = TermInformation([fmpq(n * n) for n in range(12)])
    >>> coin = TermInformation([fmpq(int(digit)) for digit in "110100011011"])
    >>> round(sum(squares.after(3))), round(sum(coin.after(3)))
    (51, 12)
    """

    def __init__(self, values: Sequence[fmpq]) -> None:
        self._count, values = len(values), values[:_MOST_TERMS]
        self._plain = [[_size(value) for value in values]]
        if not _is_regular(values, 0):
            self._plain.append(_by_frequency(values))
        steps = [b - a for a, b in pairwise(values)]
        self._plain += _codes(steps, len(values))
        if all(values[_MOST_EXCEPTIONS:-1]):
            self._plain += _codes([b / a for a, b in pairwise(values) if a], len(values))
        self._detrended = [
            code for s in _residuals(values, steps) for code in _codes(s, len(values))
        ]

    def after(self, used: int) -> list[float]:
        """The bits in each term after the first `used`, in the code that is shortest for them.

        If those are fewer than the used terms, codes that remove a trend compete too.
        """
        codes = self._plain + (self._detrended if self._count < 2 * used else [])
        return min((code[used:] for code in codes), key=sum)

    def could_confirm_a_law(self) -> bool:
        """Whether the terms hold enough bits for even the simplest law to be accepted."""
        return any(sum(self.after(used)) >= MARGIN for used in range(self._count - 1))

    def surplus(self, guess: Guess) -> float:
        """The bits that a guess has to spare. One with a negative surplus is refused."""
        if self._count - guess.used < max(2, guess.used / 8):
            return -math.inf
        return sum(self.after(guess.used)) - guess.bits - MARGIN

    def unused(self, guess: Guess) -> int:
        """The number of terms that neither fixed a constant nor were needed to choose the shape."""
        choosing = sum(total <= guess.bits for total in accumulate(self.after(guess.used)))
        return self._count - guess.used - choosing


def _residuals(values: Sequence[fmpq], steps: list[fmpq]) -> Iterator[list[fmpq]]:
    """Yield what is left of the terms by each of the trends that noise often rides on."""
    yield [b - a for a, b in pairwise(steps)]
    if len(values) > 1 and values[-2]:
        ratio = values[-1] / values[-2]
        if 10 * abs(ratio - (whole := ratio.round())) < abs(ratio):
            yield [b - whole * a for a, b in pairwise(values)]
    if any(value.q != 1 for value in values):
        yield [value * math.factorial(n) for n, value in enumerate(values)]


def _codes(stream: list[fmpq], length: int) -> list[list[float]]:
    """The codes of a stream by size and by frequency, padded in front to this length.

    A stream with nothing random in it is no model of chance, and has none.
    """
    if _is_regular(stream, _MOST_EXCEPTIONS):
        return []
    padding = [0.0] * (length - len(stream))
    return [padding + [_size(value) for value in stream], padding + _by_frequency(stream)]


def _is_regular(stream: Sequence[fmpq], exceptions: int) -> bool:
    """Whether a stream is constant, or periodic after at most so many exceptions."""
    if all(a == b for a, b in pairwise(stream)):
        return True
    for period in range(1, len(stream) // 3 + 1):
        tail = stream[exceptions if len(stream) >= exceptions + period + _REPEATS else 0 :]
        if len(tail) >= period + _REPEATS and tail[period:] == tail[:-period]:
            return True
    return False


def _size(value: fmpq) -> float:
    """The bits that it takes to write a number out."""
    return max(2, 1 + math.log2(2 * abs(int(value.p)) + 1) + math.log2(int(value.q)))


def _by_frequency(stream: Sequence[fmpq]) -> list[float]:
    """The bits in each value, predicted from how often the others take it or else by its size."""
    keys = [(int(value.p), int(value.q)) for value in stream]
    counts, total = Counter(keys), math.log2(len(stream) - 1 + _NOVELTY)
    return [
        total - (math.log2(counts[key] - 1) if counts[key] > 1 else 1 - _size(value))
        for key, value in zip(keys, stream, strict=True)
    ]
