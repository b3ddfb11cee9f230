"""The forward and backward passes over a plan, which are reverse-mode differentiation."""

from __future__ import annotations

import math

import numpy as np

from symgp.fitting.kernel.functions import apply_function
from symgp.fitting.kernel.vector_math import exp, log
from symgp.fitting.kernel.vectors import add_multiple, assign, entries, fill, multiply, where
from symgp.fitting.nodes import (
    COEFFICIENT,
    EXPONENT,
    FIRST_VARIABLE,
    ONE,
    PRODUCT,
    SUM,
    Nodes,
    NodeValues,
)

# Whole and half powers up to this are taken by multiplying, which needs no logarithm.
_LARGEST_BY_MULTIPLYING = 12.0


def _raise(power: np.ndarray, partial: np.ndarray, base: np.ndarray, exponent: float) -> None:
    """Fill in base**exponent, and its derivative in the base."""
    if exponent == 1.0 or exponent == 0.0:
        for row in entries(base):
            power[row] = base[row] if exponent == 1.0 else 1.0
            partial[row] = exponent
    elif abs(exponent) <= _LARGEST_BY_MULTIPLYING and 2.0 * exponent == np.floor(2.0 * exponent):
        whole = int(abs(exponent))
        if whole == abs(exponent):
            fill(power, 1.0)
        else:
            for row in entries(base):
                power[row] = np.sqrt(base[row])
        for _ in range(whole):
            for row in entries(base):
                power[row] *= base[row]
        if exponent < 0.0:
            for row in entries(base):
                power[row] = 1.0 / power[row]
    else:
        at_zero = 0.0 if exponent > 0.0 else math.inf
        for row in entries(base):
            power[row] = where(base[row] == 0.0, at_zero, exp(exponent * log(base[row])))
    if exponent != 1.0 and exponent != 0.0:
        for row in entries(base):
            partial[row] = where(base[row] == 0.0, 0.0, exponent * power[row] / base[row])


def load_leaves(nodes: Nodes, values: NodeValues, columns: np.ndarray) -> None:
    """Fill in the outputs of the leaves, which no pass changes."""
    kinds = nodes.kinds
    for node in range(len(kinds)):
        if kinds[node] == ONE:
            fill(values.outputs[node], 1.0)
        elif kinds[node] <= FIRST_VARIABLE:
            assign(values.outputs[node], 1.0, columns[FIRST_VARIABLE - kinds[node]])


def forward(nodes: Nodes, values: NodeValues) -> None:
    """Fill in the outputs, powers and partial derivatives, from the leaves up."""
    kinds, ends, numbers, outputs = nodes.kinds, nodes.ends, nodes.numbers, values.outputs
    for node in range(len(kinds) - 1, -1, -1):
        out = outputs[node]
        child = node + 1
        if kinds[node] == SUM:
            fill(out, 0.0)
            while child < ends[node]:
                if numbers[child] != 0.0:
                    add_multiple(out, numbers[child], outputs[child])
                child = ends[child]
        elif kinds[node] == PRODUCT:
            fill(out, 1.0)
            while child < ends[node]:
                power = values.powers[child]
                _raise(power, values.partials[child], outputs[child], numbers[child])
                for row in entries(out):
                    out[row] *= power[row]
                child = ends[child]
        elif kinds[node] >= 0:
            apply_function(node, nodes, values)


def backward(nodes: Nodes, values: NodeValues, scale: np.ndarray) -> None:
    """Fill in the impacts and the Jacobian, from the root down, after a forward pass."""
    kinds, ends, roles = nodes.kinds, nodes.ends, nodes.roles
    assign(values.impacts[0], 1.0, scale)
    for node in range(len(kinds)):
        above, product = values.impacts[node], values.outputs[node]
        child = node + 1
        while child < ends[node]:
            if kinds[child] != ONE:
                impact = values.impacts[child]
                if kinds[node] == SUM:
                    assign(impact, nodes.numbers[child], above)
                else:
                    multiply(impact, above, values.partials[child])
                sibling = node + 1
                while kinds[node] == PRODUCT and sibling < ends[node]:
                    if sibling != child:
                        power = values.powers[sibling]
                        for row in entries(impact):
                            impact[row] *= power[row]
                    sibling = ends[sibling]
            column, output = values.jacobian[child], values.outputs[child]
            if roles[child] == COEFFICIENT:
                for row in entries(column):
                    change = above[row] * output[row]
                    # Overflow on one row, as in 1/(1 + exp(800)), must not spoil the others.
                    column[row] = where(change == change, change, 0.0)
            elif roles[child] == EXPONENT:
                for row in entries(column):
                    change = above[row] * product[row] * log(abs(output[row]))
                    column[row] = where(change == change, change, 0.0)
            child = ends[child]
