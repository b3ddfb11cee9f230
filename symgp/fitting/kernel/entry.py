"""The kernel's one entry point from Python."""

from __future__ import annotations

import math

import numpy as np

from symgp.fitting.kernel.levenberg_marquardt import Convergence, DescentSpace, TargetRows, descend
from symgp.fitting.kernel.normal_equations import NormalEquations
from symgp.fitting.kernel.passes import backward, complete_impacts, forward, load_leaves
from symgp.fitting.kernel.pruning import PruningRules, PruningSpace, normalise_scales, prune
from symgp.fitting.nodes import EXPONENT, FIXED, Nodes, NodeValues


def workspace(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `marks`, `vectors` and `squares` in which `run` works on a plan of this many nodes."""
    return np.empty((4, size), np.int64), np.empty((9, size)), np.empty((4, size, size))


def _fix_powers_of_negatives(nodes: Nodes, values: NodeValues) -> int:
    """Fix the exponent of a base that is negative on some row, since no nearby power is real.

    Return the number of forward passes that this took.
    """
    passes = 0
    for node in range(len(nodes.roles)):
        if nodes.roles[node] == EXPONENT:
            if passes == 0:
                forward(nodes, values)
                passes = 1
            for base in values.outputs[node]:
                if base < 0.0:
                    nodes.roles[node] = FIXED
    return passes


def run(
    links: np.ndarray,
    numbers: np.ndarray,
    layers: np.ndarray,
    columns: np.ndarray,
    row_table: np.ndarray,
    marks: np.ndarray,
    vectors: np.ndarray,
    squares: np.ndarray,
    goal: float,
    tolerance: float,
    floor: float,
    max_steps: int,
    allowance: float,
    must_round: bool,
) -> tuple[float, int]:
    """Fit the numbers in place. Return the sum of squared residuals, and the forward passes made.

    With no steps allowed it only fills in the node values, and with a negative allowance it does
    not prune. Arrays arrive stacked, and get their names here: passing them one by one from Python
    takes a fifth as long as a small fit.
    """
    nodes = Nodes(links[0], links[1], links[2], links[3], numbers, vectors[8])
    values = NodeValues(layers[0], layers[1], layers[2], layers[3], layers[4])
    rows = TargetRows(row_table[0], row_table[1], row_table[2], row_table[3:])
    load_leaves(nodes, values, columns)
    if max_steps == 0:
        forward(nodes, values)
        backward(nodes, values, rows.scale)
        complete_impacts(nodes, values)
        return math.inf, 1
    passes = _fix_powers_of_negatives(nodes, values)
    equations = NormalEquations(squares[0], squares[1], vectors[0], vectors[1], vectors[2])
    linear_equations = NormalEquations(squares[2], squares[3], vectors[3], vectors[4], vectors[5])
    descent = DescentSpace(equations, linear_equations, marks[0], vectors[6])
    convergence = Convergence(goal, tolerance, floor, max_steps)
    error, more = descend(nodes, values, rows, descent, convergence)
    passes += more
    if error < goal and allowance >= 0.0:
        space = PruningSpace(marks[1], marks[2], marks[3], vectors[7])
        rules = PruningRules(allowance, must_round)
        error, more = prune(nodes, values, rows, descent, space, convergence, rules, error)
        passes += more
        normalise_scales(nodes)
    return error, passes
