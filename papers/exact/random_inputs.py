"""Numbers and sequences that follow no law, of the kinds that most tempt a guesser."""

import math
import random
from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate

Terms = list[int] | list[Fraction]


def _digits(rng: random.Random, count: int) -> str:
    return "".join(rng.choices("0123456789", k=count))


def _leading(rng: random.Random) -> int:
    return rng.randint(1, 9)


NUMBERS: dict[str, Callable[[random.Random, int], str]] = {
    "between 1 and 10": lambda rng, d: f"{_leading(rng)}.{_digits(rng, d - 1)}",
    "below 1": lambda rng, d: f"0.{_leading(rng)}{_digits(rng, d - 1)}",
    "either sign, 1e-12 to 1e12": lambda rng, d: (
        f"{rng.choice('+-')}{_leading(rng)}.{_digits(rng, d - 1)}e{rng.randint(-12, 12)}"
    ),
    "near a simple number": lambda rng, d: (
        rng.choice(["1.0000", "0.99999", "2.000", "0.5000", "0.33333", "3.1415"]) + _digits(rng, d)
    ),
}


def _draws(rng: random.Random, count: int, low: int, high: int) -> list[int]:
    return [rng.randint(low, high) for _ in range(count)]


def _noisy(trend: Callable[[int], int]) -> Callable[[random.Random, int], Terms]:
    return lambda rng, count: [
        trend(n) + noise for n, noise in enumerate(_draws(rng, count, 0, rng.choice([1, 3, 20])))
    ]


def _random_fibonacci(rng: random.Random, count: int) -> Terms:
    terms = [1, 2]
    while len(terms) < count:
        terms.append(rng.randint(1, 2) * terms[-1] + rng.choice([-1, 1]) * terms[-2])
    return terms


def _sparse(rng: random.Random, count: int) -> Terms:
    terms = [0] * count
    for place in rng.sample(range(count), max(2, count // 7)):
        terms[place] = _leading(rng)
    return terms


SEQUENCES: dict[str, Callable[[random.Random, int], Terms]] = {
    "0 or 1": lambda rng, count: _draws(rng, count, 0, 1),
    "-2 to 2": lambda rng, count: _draws(rng, count, -2, 2),
    "digits": lambda rng, count: _draws(rng, count, 0, 9),
    "large": lambda rng, count: _draws(rng, count, -(top := 10 ** rng.randint(2, 12)), top),
    "mostly zero": _sparse,
    "even places only": lambda rng, count: [rng.randint(1, 99) * (1 - n % 2) for n in range(count)],
    "sorted": lambda rng, count: sorted(_draws(rng, count, 0, count * rng.choice([1, 3, 30]))),
    "walk": lambda rng, count: list(accumulate(_draws(rng, count, -1, 1), initial=1000))[1:],
    "summed twice": lambda rng, count: list(accumulate(accumulate(_draws(rng, count, 1, 4)))),
    "products": lambda rng, count: list(accumulate(_draws(rng, count, 1, 4), lambda a, b: a * b)),
    "growing": lambda rng, count: [rng.randint(2**n, 2 ** (n + 1)) for n in range(count)],
    "squares and noise": _noisy(lambda n: n * n),
    "powers and noise": _noisy(lambda n: 2**n),
    "random recurrence": _random_fibonacci,
    "fractions": lambda rng, count: [
        Fraction(rng.randint(-9, 9), _leading(rng)) for _ in range(count)
    ],
    "digits over n!": lambda rng, count: [
        Fraction(_leading(rng), math.factorial(n)) for n in range(count)
    ],
}


def random_number(seed: int) -> tuple[str, str]:
    """The kind, which take turns, and 6 to 100 digits."""
    rng, kind = random.Random(seed), list(NUMBERS)[seed % len(NUMBERS)]
    return kind, NUMBERS[kind](rng, rng.choice([6, 8, 10, 12, 15, 18, 20, 25, 30, 40, 50, 100]))


def random_sequence(seed: int) -> tuple[str, Terms]:
    """The kind, which take turns, and 8 to 100 terms."""
    rng, kind = random.Random(seed), list(SEQUENCES)[seed % len(SEQUENCES)]
    return kind, SEQUENCES[kind](rng, rng.choice([8, 10, 12, 14, 16, 20, 25, 30, 40, 60, 100]))
