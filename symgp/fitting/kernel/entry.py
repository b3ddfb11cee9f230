"""The kernel's entry point from Python. There is only one, since each adds to the compile time."""

from __future__ import annotations

import math

import numpy as np

from symgp.fitting.kernel.compilation import entry_point, helper
from symgp.fitting.kernel.levenberg_marquardt import Convergence, DescentSpace, TargetRows, descend
from symgp.fitting.kernel.normal_equations import empty_equations
from symgp.fitting.kernel.passes import backward, forward, load_leaves
from symgp.fitting.kernel.pruning import PruningRules, PruningSpace, normalise_scales, prune
from symgp.fitting.nodes import EXPONENT, FIXED, Nodes, NodeValues


@helper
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


@entry_point
def run(
    links: np.ndarray,
    numbers: np.ndarray,
    layers: np.ndarray,
    columns: np.ndarray,
    row_table: np.ndarray,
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
    nodes = Nodes(links[0], links[1], links[2], links[3], numbers)
    values = NodeValues(layers[0], layers[1], layers[2], layers[3], layers[4])
    rows = TargetRows(row_table[0], row_table[1], row_table[2])
    load_leaves(nodes, values, columns)
    if max_steps == 0:
        forward(nodes, values)
        backward(nodes, values, rows.scale)
        return math.inf, 1
    passes = _fix_powers_of_negatives(nodes, values)
    size = len(numbers)
    marks, saved = np.empty((4, size), np.int64), np.empty((2, size))
    descent = DescentSpace(empty_equations(size), empty_equations(size), marks[0], saved[0])
    convergence = Convergence(goal, tolerance, floor, max_steps)
    error, more = descend(nodes, values, rows, descent, convergence)
    passes += more
    if error < goal and allowance >= 0.0:
        space = PruningSpace(marks[1], marks[2], marks[3], saved[1])
        rules = PruningRules(allowance, must_round)
        error, more = prune(nodes, values, rows, descent, space, convergence, rules, error)
        passes += more
        normalise_scales(nodes)
    return error, passes
