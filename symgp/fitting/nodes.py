"""The nodes of a plan, as the compiled kernel sees them: their kinds, their links, their values.

A plan lists an expression's nodes in preorder, so a node's first child comes just after it, and
each further child just after the subtree of the one before. Every node carries one number: its
coefficient if its parent is a sum, and its exponent if its parent is a product.
"""

from typing import NamedTuple

import numpy as np

# Kinds of node. Functions count up from 0, and variable j is FIRST_VARIABLE - j.
SUM, PRODUCT, ONE, FIRST_VARIABLE = -1, -2, -3, -4
# Roles, which say what a fit may do with a node's number.
FIXED, COEFFICIENT, EXPONENT = 0, 1, 2


class Nodes(NamedTuple):
    """A plan's nodes, with an entry of each array for each. A fit changes roles and numbers."""

    kinds: np.ndarray
    ends: np.ndarray  # The index just past the node's subtree.
    parents: np.ndarray
    roles: np.ndarray
    numbers: np.ndarray
    # The number from which the parent's outputs were computed; NaN if the node has changed since.
    applied: np.ndarray


class NodeValues(NamedTuple):
    """What a pass over a plan leaves, with an entry of each array for each node and row.

    Impacts and the Jacobian are multiplied by the rows' scale, as residuals are.
    """

    outputs: np.ndarray  # Before the node's own number is applied.
    powers: np.ndarray  # For a factor of a product, its output raised to a number other than 1.
    partials: np.ndarray  # For an argument, the derivative of the function in this output.
    impacts: np.ndarray  # The derivative of the whole formula in this output.
    jacobian: np.ndarray  # The derivative of the whole formula in the node's number, if it is free.
