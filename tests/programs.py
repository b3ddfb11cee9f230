"""Random typed programs, bred by the real operators, and plain ways to judge them."""

import numpy as np
import sympy
from hypothesis import strategies as st
from sympy.logic.boolalg import BooleanFunction

from symgp.algebra.language import Limits
from symgp.algebra.programs.adf_branches import Architecture
from symgp.algebra.programs.vocabulary import Vocabulary
from symgp.operators.branches import BranchCrossover, BranchMutation, RandomBranches
from symgp.operators.initialisation import RandomTrees

a, b, c, x, y = sympy.symbols("a b c x y")
seeds = st.integers(0, 2**32)

VOCABULARIES = {
    "logic": Vocabulary.of(
        ["and", "or", "not", "nand", "nor", "xor", "if"], [a, b, c, True, False]
    ),
    "mixed": Vocabulary.of(
        ["+", "*", "sin", "<", ">=", "and", "or", "not", "xor", "if"],
        [x, y, a, 2, lambda rng: rng.uniform(-1, 1)],
        boolean=[a],
    ),
    "rule": Vocabulary.of(["-", "*", ">", "nand", "or"], [x, y, a, 1], boolean=[a]),
    "protected": Vocabulary.of(["+", "-", "*", "exp", "pdiv", "plog", "psqrt"], [x, y, 1]),
    "arithmetic": Vocabulary.of(["+", "-", "*", "/", "cos"], [x, y, 2]),
}


def bred(name, seed, arities=(), hierarchical=True, max_size=25):
    """An architecture, two founders, and their descendants by crossover and by mutation."""
    architecture = Architecture(VOCABULARIES[name], Limits(max_size), 300, arities, hierarchical)
    rng, trees = np.random.default_rng(seed), RandomTrees(depths=(1, 3))
    founders = [RandomBranches(architecture, trees)(None, rng) for _ in range(2)]
    children = BranchCrossover(architecture)(founders, None, rng)
    mutant = BranchMutation(architecture, trees)(children, None, rng)
    return architecture, [*founders, *children, *mutant]


def rebuilt(expr):
    return expr.func(*map(rebuilt, expr.args)) if expr.args else expr


def checked_kind(expr, booleans):
    """The kind of a genome's branch; fails if any argument is of the wrong kind."""
    if not expr.args:
        return bool if expr in (*booleans, sympy.true, sympy.false) else float
    name, kinds = type(expr).__name__, [checked_kind(arg, booleans) for arg in expr.args]
    gives = bool if isinstance(expr, BooleanFunction) else float
    wanted = {"if": [bool, float, float], **{r: [float, float] for r in ("lt", "ge", "gt")}}
    assert kinds == wanted.get(name, [gives] * len(kinds)), expr
    return gives


def interpreted(expr, point, bodies=()):
    """A genome's value, node by node, with SymPy's own functions on SymPy's numbers."""
    if not expr.args:
        return point.get(expr, expr)
    args = [interpreted(arg, point, bodies) for arg in expr.args]
    name = type(expr).__name__
    if name.startswith("ADF"):
        bound = dict(zip(sympy.symbols(f"ARG:{len(args)}"), args, strict=True))
        return interpreted(bodies[int(name[3:])], bound, bodies)
    return (getattr(expr, "definition", None) or expr.func)(*args)
