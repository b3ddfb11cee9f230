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
MAX_TARGET = 1e6
RANGE_TRIES = 4  # boxes that a formula is tried on before another is drawn

# A function's argument must vary enough for it to be seen to bend.
MIN_PHASE_SPAN = 1
MIN_EXPONENT_SPAN, MAX_EXPONENT_SPAN = 0.5, 15
MIN_ARGUMENT_RATIO = 1.3  # of the largest to the smallest, for a root, a logarithm or a divisor
MIN_CLEARANCE = 0.02  # of such an argument from zero

# These chances define the suite: with others, every seed would give other problems.
_OPERATIONS = {"+": 0.27, "-": 0.15, "*": 0.36, "/": 0.22}
_POWER, _FUNCTION, _NESTED_FUNCTION = 0.12, 0.28, 0.08  # that a node is wrapped in one
_DECAY = 0.6  # that an exponential's argument is negated
_COEFFICIENT = 0.6  # that a term or an argument gets one
_NO_OUTER_FACTOR = 0.85
# That a constant is added to a node, to an argument, and to one of a root or a logarithm.
_NODE_SHIFT, _ARGUMENT_SHIFT, _DOMAIN_SHIFT = 0.1, 0.4, 0.8
_POSITIVE_SHIFT = 0.75
_BELOW_ONE, _BELOW_ONE_IF_HIGH = 0.2, 0.6  # that the digits ab give 0.ab; high ones are from 50
_RANGE_ACROSS_ZERO = 0.2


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
        formula = random_tree([leaves[i] for i in rng.permutation(len(leaves))], rng)
        if not (_has_shape(formula, size) and formula.free_symbols == set(symbols)):
            continue
        for _ in range(RANGE_TRIES):
            variables = tuple(random_range(symbol.name, rng) for symbol in symbols)
            if is_well_posed(formula, probe(variables, rng), rng):
                return Problem(f"random-{seed}-{index}", formula, variables)


def _constant(rng: np.random.Generator, digits: int) -> sympy.Rational:
    """A number from 0.11 to 9.99 with two or three digits, none of them zero."""
    first_two = 10 * int(rng.integers(1, 10)) + int(rng.integers(1, 10))
    small = rng.random() < (_BELOW_ONE if first_two < 50 else _BELOW_ONE_IF_HIGH)
    third = sympy.Rational(int(rng.integers(1, 10)), 10) if digits > 2 else 0
    return sympy.Rational(first_two + third, 100 if small else 10)


def random_tree(
    leaves: list[sympy.Symbol], rng: np.random.Generator, digits: int = 2
) -> sympy.Expr:
    """Join the leaves by a random binary tree, wrapping any node in a power or a function."""

    def scaled(tree: sympy.Expr) -> sympy.Expr:
        """The tree, perhaps times a constant if it is not a sum and has no coefficient yet."""
        bare = not tree.is_Add and tree.as_coeff_Mul()[0] == 1
        return _constant(rng, digits) * tree if bare and rng.random() < _COEFFICIENT else tree

    def shifted(tree: sympy.Expr, chance: float) -> sympy.Expr:
        """The tree, with that chance of a constant added or subtracted."""
        if rng.random() >= chance:
            return tree
        return tree + (1 if rng.random() < _POSITIVE_SHIFT else -1) * _constant(rng, digits)

    if len(leaves) == 1:
        tree = leaves[0]
    else:
        cut = int(rng.integers(1, len(leaves)))
        left, right = random_tree(leaves[:cut], rng, digits), random_tree(leaves[cut:], rng, digits)
        operation = rng.choice(list(_OPERATIONS), p=list(_OPERATIONS.values()))
        if operation in "+-":
            tree = scaled(left) + (1 if operation == "+" else -1) * scaled(right)
        else:
            tree = left * right if operation == "*" else left / right
    if rng.random() < _POWER:
        tree = shifted(tree, _ARGUMENT_SHIFT) ** int(rng.choice([2, 2, 3]))
    while rng.random() < (_NESTED_FUNCTION if tree.is_Function else _FUNCTION):
        function = FUNCTIONS[rng.integers(len(FUNCTIONS))]
        sign = -1 if function is sympy.exp and rng.random() < _DECAY else 1
        shift_chance = _DOMAIN_SHIFT if function in (sympy.log, sympy.sqrt) else _ARGUMENT_SHIFT
        argument = sign * scaled(tree)
        if function is not sympy.exp:  # there a shift is only a factor
            argument = shifted(argument, shift_chance)
        tree = function(argument)
    if rng.random() < _NO_OUTER_FACTOR:
        return shifted(tree, _NODE_SHIFT)
    return _constant(rng, digits) * tree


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
    """Whether the size, constants and powers are as promised after SymPy has merged some."""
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


def random_range(name: str, rng: np.random.Generator) -> Variable:
    if rng.random() < _RANGE_ACROSS_ZERO:
        return Variable(name, -float(rng.choice([1, 2, 3])), float(rng.choice([1, 2, 3, 4])))
    low = float(rng.choice([0.1, 0.2, 0.5, 1, 1, 2]))
    return Variable(name, low, low + float(rng.choice([1, 2, 3, 4, 5, 8])))


def probe(variables: tuple[Variable, ...], rng: np.random.Generator) -> Array:
    """Random rows, then the corners and zeros of the box, where formulas tend to blow up."""
    inner = np.column_stack([v.at(rng.random(PROBE_ROWS), rng) for v in variables])
    edges = [(v.low, 0.0, v.high) if v.low < 0 else (v.low, v.high) for v in variables]
    return np.vstack([inner, list(itertools.product(*edges))])


def is_well_posed(
    formula: sympy.Expr, X: Array, rng: np.random.Generator, min_effect: float = MIN_EFFECT
) -> bool:
    """Whether the formula is tame on the rows X, and each variable and term matters there."""
    y = evaluate(formula, X)
    if not np.all(np.abs(y) < MAX_TARGET):
        return False
    lower, median, upper = np.percentile(y, [25, 50, 75])
    if np.max(np.abs(y - median)) >= MAX_OUTLIER * (upper - lower):
        return False
    parts = [part for part in sympy.preorder_traversal(formula) if not part.is_Atom]
    if not all(_is_regular(part, X) for part in parts):
        return False
    X, y = X[:PROBE_ROWS], y[:PROBE_ROWS]

    def matters(changed: Array) -> bool:
        return not np.std(changed - y) < min_effect * np.std(y)

    columns = np.arange(X.shape[1])
    shuffled = X[rng.permutation(len(X))]
    for column in columns:
        if not matters(evaluate(formula, np.where(columns == column, shuffled, X))):
            return False
    terms = [(part, term) for part in parts if part.is_Add for term in part.args]
    return all(
        matters(evaluate(formula.xreplace({part: part - term}), X))
        for part, term in terms
        if not term.is_number
    )


def _is_regular(part: sympy.Expr, X: Array) -> bool:
    """Whether a power or a function stays clear of its singularity and is seen to bend."""
    if part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer and part.exp > 0):
        return True
    argument = evaluate(part.args[0], X)
    if isinstance(part, sympy.sin | sympy.cos):
        return bool(MIN_PHASE_SPAN < np.ptp(argument) < MAX_PHASE_SPAN)
    if isinstance(part, sympy.exp):
        return bool(MIN_EXPONENT_SPAN < np.ptp(argument) < MAX_EXPONENT_SPAN)
    if isinstance(part, sympy.log) and part.args[0].as_coeff_Mul()[1].func is sympy.exp:
        return False  # a linear function in disguise
    nearest, farthest = np.min(np.abs(argument)), np.max(np.abs(argument))
    one_sign = np.all(argument > 0) or np.all(argument < 0)
    return bool(one_sign and nearest > MIN_CLEARANCE and farthest > MIN_ARGUMENT_RATIO * nearest)
