"""Seeded random formulas, for testing on problems that nobody has tuned to."""

import itertools

import numpy as np
import sympy

from symgp.experiments.numerics import Array, column_symbols, count_nodes, evaluate
from symgp.experiments.problems import Problem, Variable

MIN_NODES, MAX_NODES = 12, 22
MIN_VARIABLES, MAX_VARIABLES = 2, 5
FUNCTIONS = (sympy.sin, sympy.cos, sympy.exp, sympy.log, sympy.sqrt)
PROBE_ROWS = 400
MIN_EFFECT = 0.03  # of the target's deviation, for every variable and every term
MAX_OUTLIER = 40  # interquartile ranges from the median
MAX_PHASE_SPAN = 40  # radians; much more cannot be resolved by 1,000 rows in several variables


def random_problems(seed: int, count: int) -> list[Problem]:
    """The first `count` problems of a seed."""
    return [random_problem(seed, index) for index in range(count)]


def random_problem(seed: int, index: int) -> Problem:
    """A random tree over + - * /, squares, cubes, sin, cos, exp, log and sqrt, with its ranges.

    It has 12 to 22 SymPy nodes, 2 to 5 variables, and exact two-digit constants, at least one
    inside a function and one outside. It is finite on its ranges, and every variable and every
    term matters there. It depends on `seed` and `index` alone.

    >>> problem = random_problem(seed=1, index=0)
    >>> 12 <= count_nodes(problem.formula) <= 22
    True
    """
    rng = np.random.default_rng([seed, index])
    # Both are drawn before any rejection, which would otherwise favour small formulas.
    symbols = column_symbols(int(rng.integers(MIN_VARIABLES, MAX_VARIABLES + 1)))
    size = int(rng.integers(max(MIN_NODES, 2 * len(symbols) + 4), MAX_NODES + 1))
    while True:
        repeats = rng.integers(
            len(symbols), size=rng.integers(max(1, size // 4 + 2 - len(symbols)))
        )
        leaves = [*symbols, *(symbols[i] for i in repeats)]
        formula = _grow([leaves[i] for i in rng.permutation(len(leaves))], rng)
        if not (_has_shape(formula, size) and formula.free_symbols == set(symbols)):
            continue
        for _ in range(4):
            variables = tuple(_random_range(symbol.name, rng) for symbol in symbols)
            if _is_well_posed(formula, _probe(variables, rng), rng):
                return Problem(f"random-{seed}-{index}", formula, variables)


def _constant(rng: np.random.Generator) -> sympy.Rational:
    digits = 10 * int(rng.integers(1, 10)) + int(rng.integers(1, 10))
    small = rng.random() < (0.2 if digits < 50 else 0.6)
    return sympy.Rational(digits, 100 if small else 10)


def _grow(leaves: list[sympy.Symbol], rng: np.random.Generator) -> sympy.Expr:
    """Join the leaves by a random binary tree, wrapping any node in a power or a function."""
    if len(leaves) == 1:
        tree = leaves[0]
    else:
        cut = int(rng.integers(1, len(leaves)))
        left, right = _grow(leaves[:cut], rng), _grow(leaves[cut:], rng)
        operation = rng.choice(["+", "-", "*", "/"], p=[0.27, 0.15, 0.36, 0.22])
        if operation in "+-":
            tree = _scaled(left, rng) + (1 if operation == "+" else -1) * _scaled(right, rng)
        else:
            tree = left * right if operation == "*" else left / right
    if rng.random() < 0.12:
        tree = _shifted(tree, rng, 0.4) ** int(rng.choice([2, 2, 3]))
    while rng.random() < (0.08 if tree.is_Function else 0.28):
        function = FUNCTIONS[rng.integers(len(FUNCTIONS))]
        sign = -1 if function is sympy.exp and rng.random() < 0.6 else 1
        shift_chance = 0.8 if function in (sympy.log, sympy.sqrt) else 0.4
        argument = sign * _scaled(tree, rng)
        if function is not sympy.exp:  # there a shift is only a factor
            argument = _shifted(argument, rng, shift_chance)
        tree = function(argument)
    return _shifted(tree, rng, 0.1) if rng.random() < 0.85 else _constant(rng) * tree


def _scaled(tree: sympy.Expr, rng: np.random.Generator) -> sympy.Expr:
    bare = not tree.is_Add and tree.as_coeff_Mul()[0] == 1
    return _constant(rng) * tree if bare and rng.random() < 0.6 else tree


def _shifted(tree: sympy.Expr, rng: np.random.Generator, chance: float) -> sympy.Expr:
    if rng.random() >= chance:
        return tree
    return tree + (1 if rng.random() < 0.75 else -1) * _constant(rng)


def _is_function(part: sympy.Expr) -> bool:
    return bool(part.is_Function or (part.is_Pow and not part.exp.is_Integer))


def _constants(part: sympy.Expr, inside: bool = False) -> list[tuple[sympy.Expr, bool]]:
    """The numbers other than signs and exponents, each with whether a function encloses it."""
    if part.is_number:
        return [] if part == -1 else [(part, inside)]
    children = [part.base] if part.is_Pow else part.args
    return [
        found for child in children for found in _constants(child, inside or _is_function(part))
    ]


def _has_shape(formula: sympy.Expr, size: int) -> bool:
    """Check the formula as SymPy left it, since construction merges constants and powers."""
    if not max(MIN_NODES, size - 1) <= count_nodes(formula) <= min(MAX_NODES, size + 1):
        return False
    constants = _constants(formula)
    return (
        {inside for _, inside in constants} == {True, False}
        and all(
            number.is_Rational and any(abs(number) * k in range(10, 100) for k in (10, 100))
            for number, _ in constants
        )
        and all(2 * abs(power.exp) in (1, 2, 3, 4, 6) for power in formula.atoms(sympy.Pow))
    )


def _random_range(name: str, rng: np.random.Generator) -> Variable:
    if rng.random() < 0.2:
        return Variable(name, -float(rng.choice([1, 2, 3])), float(rng.choice([1, 2, 3, 4])))
    low = float(rng.choice([0.1, 0.2, 0.5, 1, 1, 2]))
    return Variable(name, low, low + float(rng.choice([1, 2, 3, 4, 5, 8])))


def _probe(variables: tuple[Variable, ...], rng: np.random.Generator) -> Array:
    """Random rows, then the corners and zeros of the box, where formulas tend to blow up."""
    inner = np.column_stack([v.at(rng.random(PROBE_ROWS), rng) for v in variables])
    edges = [(v.low, 0.0, v.high) if v.low < 0 else (v.low, v.high) for v in variables]
    return np.vstack([inner, list(itertools.product(*edges))])


def _is_well_posed(formula: sympy.Expr, X: Array, rng: np.random.Generator) -> bool:
    y = evaluate(formula, X)
    if not np.all(np.abs(y) < 1e6):
        return False
    lower, median, upper = np.percentile(y, [25, 50, 75])
    if np.max(np.abs(y - median)) >= MAX_OUTLIER * (upper - lower):
        return False
    parts = [part for part in sympy.preorder_traversal(formula) if not part.is_Atom]
    if not all(_is_regular(part, X) for part in parts):
        return False
    X, y = X[:PROBE_ROWS], y[:PROBE_ROWS]

    def matters(changed: Array) -> bool:
        return not np.std(changed - y) < MIN_EFFECT * np.std(y)

    columns = np.arange(X.shape[1])
    shuffled = X[rng.permutation(len(X))]
    return all(
        matters(evaluate(formula, np.where(columns == column, shuffled, X))) for column in columns
    ) and all(
        matters(evaluate(formula.xreplace({part: part - term}), X))
        for part in parts
        if part.is_Add
        for term in part.args
        if not term.is_number
    )


def _is_regular(part: sympy.Expr, X: Array) -> bool:
    """Whether a power or a function stays clear of its singularity and is seen to bend."""
    if part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer and part.exp > 0):
        return True
    argument = evaluate(part.args[0], X)
    if isinstance(part, sympy.sin | sympy.cos):
        return bool(1 < np.ptp(argument) < MAX_PHASE_SPAN)
    if isinstance(part, sympy.exp):
        return bool(0.5 < np.ptp(argument) < 15)
    if isinstance(part, sympy.log) and part.args[0].as_coeff_Mul()[1].func is sympy.exp:
        return False  # a linear function in disguise
    nearest, farthest = np.min(np.abs(argument)), np.max(np.abs(argument))
    one_sign = np.all(argument > 0) or np.all(argument < 0)
    return bool(one_sign and nearest > 0.02 and farthest > 1.3 * nearest)
