"""Seeded formulas that are too large to be found in one piece: assembled ones, and deep ones."""

import numpy as np
import sympy
from sympy import cos, exp, log, sin, sqrt, tanh

from symgp.experiments.numerics import Array, column_symbols, count_nodes, evaluate
from symgp.experiments.problems import Problem
from symgp.experiments.random_formulas import is_well_posed, probe, random_range, random_tree

PARTS, ASSEMBLED_VARIABLES = (4, 7), (4, 10)
DEEP_NODES, DEEP_VARIABLES = (25, 45), (1, 8)
LAYOUTS = ("sum", "product", "sum of products")
MIN_EFFECT = 0.02  # of the target's deviation, for every variable and every term
PART_TRIES = 30

_x, _y, _a, _b = sympy.symbols("x y a b")
# These lists and chances define the suite: with others, every seed would give other problems.
_OF_ONE = (
    *(_x, _x**2, _x**3, 1 / (_x + _a), sqrt(_x + _a), log(_x + _a), _x**_a),
    *(sin(_a * _x), cos(_a * _x + _b), exp(-_a * _x), exp(_a * _x / 4), tanh(_a * _x / 2)),
    *(exp(-_a * _x**2 / 4), 1 / (_x**2 + _a), _x / (_x + _a), _x * exp(-_a * _x)),
)
_OF_TWO = (
    *(_x * _y, _x / _y, _x**2 * _y, _x / (_y + _a), _x * sin(_a * _y), _x * exp(-_a * _y)),
    *(_x * log(_y + _a), sin(_a * _x * _y / 4), cos(_a * _x + _b * _y), exp(-_a * _x / _y)),
    *(sqrt(_x**2 + _a * _y**2), log(_x + _a * _y), 1 / (_x + _a * _y), (_x - _a * _y) ** 2),
)
_TWO_VARIABLES, _SHIFTED_FACTOR = 0.45, 0.5


def assembled_problem(seed: int, index: int) -> Problem:
    """A sum, a product or a sum of products of 4 to 7 small parts, each in one or two variables.

    The three layouts take turns. Parts may share variables, and constants have three digits.

    >>> 4 <= len(assembled_problem(seed=1, index=0).variables) <= 10
    True
    """
    rng = np.random.default_rng([seed, index, 1])
    count = int(rng.integers(*PARTS, endpoint=True))
    columns = int(
        rng.integers(ASSEMBLED_VARIABLES[0], min(ASSEMBLED_VARIABLES[1], 2 * count - 2) + 1)
    )
    symbols = column_symbols(columns)
    while True:
        variables = tuple(random_range(symbol.name, rng) for symbol in symbols)
        X = probe(variables, rng)
        parts = [_part(arguments, X, rng) for arguments in _arguments(symbols, count, rng)]
        if None in parts:
            continue
        groups = _groups(parts, LAYOUTS[index % len(LAYOUTS)], rng)
        formula = sympy.Add(*(_term(group, X, rng) for group in groups))
        if is_well_posed(formula, X, rng, MIN_EFFECT):
            return Problem(f"assembled-{seed}-{index}", formula, variables)


def deep_problem(seed: int, index: int) -> Problem:
    """A random tree of 25 to 45 nodes in 1 to 8 variables, with a function inside a function.

    >>> 25 <= count_nodes(deep_problem(seed=1, index=0).formula) <= 45
    True
    """
    rng = np.random.default_rng([seed, index, 2])
    symbols = column_symbols(int(rng.integers(*DEEP_VARIABLES, endpoint=True)))
    size = int(rng.integers(*DEEP_NODES, endpoint=True))
    while True:
        repeats = rng.integers(
            len(symbols), size=rng.integers(max(1, size // 4 + 1 - len(symbols)))
        )
        leaves = [*symbols, *(symbols[i] for i in repeats)]
        formula = random_tree([leaves[i] for i in rng.permutation(len(leaves))], rng, digits=3)
        nodes = count_nodes(formula)
        is_sized = DEEP_NODES[0] <= nodes <= DEEP_NODES[1] and abs(nodes - size) <= 4
        if not (is_sized and _nesting(formula) == 2 and formula.free_symbols == set(symbols)):
            continue
        for _ in range(PART_TRIES // 5):
            variables = tuple(random_range(symbol.name, rng) for symbol in symbols)
            if is_well_posed(formula, probe(variables, rng), rng, MIN_EFFECT):
                return Problem(f"deep-{seed}-{index}", formula, variables)


def _nesting(part: sympy.Expr) -> int:
    """The most functions and roots that stand one inside another."""
    is_function = part.is_Function or (part.is_Pow and not part.exp.is_Integer)
    return bool(is_function) + max(map(_nesting, part.args), default=0)


def _three_digits(value: float) -> sympy.Rational:
    return sympy.Rational(f"{value:.3g}")


def _arguments(
    symbols: tuple[sympy.Symbol, ...], count: int, rng: np.random.Generator
) -> list[list[sympy.Symbol]]:
    """The variables of each part, such that every variable is in some part."""
    while True:
        sizes = 1 + (rng.random(count) < _TWO_VARIABLES)
        if sizes.sum() >= len(symbols):
            slots = np.r_[
                : len(symbols), rng.integers(len(symbols), size=sizes.sum() - len(symbols))
            ]
            shares = np.split(rng.permutation(slots), np.cumsum(sizes)[:-1])
            if all(len(set(share)) == len(share) for share in shares):
                return [[symbols[i] for i in share] for share in shares]


def _part(arguments: list[sympy.Symbol], X: Array, rng: np.random.Generator) -> sympy.Expr | None:
    """A small function of these variables that is regular on the rows, if one turns up."""
    forms = _OF_ONE if len(arguments) == 1 else _OF_TWO
    for _ in range(PART_TRIES):
        constants = {c: _three_digits(rng.uniform(0.3, 3)) for c in (_a, _b)}
        part = forms[rng.integers(len(forms))].xreplace(
            dict(zip((_x, _y), arguments, strict=False)) | constants
        )
        if is_well_posed(part, X, rng, 0.0):
            return part
    return None


def _groups(
    parts: list[sympy.Expr], layout: str, rng: np.random.Generator
) -> list[list[sympy.Expr]]:
    """The parts, divided among the terms."""
    if layout == "sum":
        return [[part] for part in parts]
    terms = 1 if layout == "product" else int(rng.integers(2, min(3, len(parts) // 2) + 1))
    return [parts[start::terms] for start in range(terms)]


def _term(parts: list[sympy.Expr], X: Array, rng: np.random.Generator) -> sympy.Expr:
    """The product of the parts, some with an offset, scaled to vary about as much as others."""
    factors = []
    for part in parts:
        is_shifted = len(parts) > 1 and rng.random() < _SHIFTED_FACTOR
        shift = _three_digits(evaluate(part, X).std() * rng.uniform(1, 4)) if is_shifted else 0
        factors.append(part + shift)
    product = sympy.Mul(*factors)
    size = rng.choice([-1, 1]) * rng.uniform(0.5, 3) / evaluate(product, X).std()
    return _three_digits(size) * product
