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
    FIXED,
    ONE,
    PRODUCT,
    SUM,
    Nodes,
    NodeValues,
)

# Whole and half powers up to this are taken by multiplying, which needs no logarithm.
_LARGEST_BY_MULTIPLYING = 12.0


def _raise(power: np.ndarray, base: np.ndarray, exponent: float) -> None:
    """Fill in base**exponent."""
    if abs(exponent) <= _LARGEST_BY_MULTIPLYING and 2.0 * exponent == np.floor(2.0 * exponent):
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


def _multiply_by_factor(target: np.ndarray, nodes: Nodes, values: NodeValues, factor: int) -> None:
    power = values.outputs[factor] if nodes.numbers[factor] == 1.0 else values.powers[factor]
    for row in entries(target):
        target[row] *= power[row]


def load_leaves(nodes: Nodes, values: NodeValues, columns: np.ndarray) -> None:
    """Fill in the outputs of the leaves, which no pass changes, and mark all else as stale."""
    fill(nodes.applied, math.nan)
    kinds = nodes.kinds
    for node in range(len(kinds)):
        if kinds[node] == ONE:
            fill(values.outputs[node], 1.0)
        elif kinds[node] <= FIRST_VARIABLE:
            assign(values.outputs[node], 1.0, columns[FIRST_VARIABLE - kinds[node]])


def _is_stale(nodes: Nodes, node: int) -> bool:
    """Whether a child's number or outputs have changed since the node was computed."""
    child = node + 1
    while child < nodes.ends[node]:
        if nodes.numbers[child] != nodes.applied[child]:
            return True
        child = nodes.ends[child]
    return False


def forward(nodes: Nodes, values: NodeValues) -> None:
    """Bring the outputs, powers and partial derivatives up to date, from the leaves up."""
    kinds, ends, numbers, outputs = nodes.kinds, nodes.ends, nodes.numbers, values.outputs
    for node in range(len(kinds) - 1, -1, -1):
        if node > 0 and not _is_stale(nodes, node):  # A descent writes over the root's outputs.
            continue
        out = outputs[node]
        if kinds[node] >= 0:
            apply_function(node, nodes, values)
        else:
            fill(out, 0.0 if kinds[node] == SUM else 1.0)
        child = node + 1
        while child < ends[node]:
            number = numbers[child]
            if kinds[node] == SUM and number != 0.0:
                add_multiple(out, number, outputs[child])
            elif kinds[node] == PRODUCT:
                if number != 1.0 and number != nodes.applied[child]:
                    _raise(values.powers[child], outputs[child], number)
                _multiply_by_factor(out, nodes, values, child)
            nodes.applied[child] = number
            child = ends[child]
        nodes.applied[node] = math.nan


def _pass_down(nodes: Nodes, values: NodeValues, child: int) -> None:
    """Fill in a node's impact, from that of its parent."""
    node, number = nodes.parents[child], nodes.numbers[child]
    impact, above = values.impacts[child], values.impacts[node]
    if nodes.kinds[node] >= 0:
        multiply(impact, above, values.partials[child])
    elif nodes.kinds[node] == SUM or number == 1.0 or number == 0.0:
        assign(impact, number, above)
    else:
        base, power = values.outputs[child], values.powers[child]
        for row in entries(base):
            impact[row] = above[row] * where(base[row] == 0.0, 0.0, number * power[row] / base[row])
    sibling = node + 1
    while nodes.kinds[node] == PRODUCT and sibling < nodes.ends[node]:
        if sibling != child:
            _multiply_by_factor(impact, nodes, values, sibling)
        sibling = nodes.ends[sibling]


def _has_free_numbers_below(nodes: Nodes, node: int) -> bool:
    below = node + 1
    while below < nodes.ends[node] and nodes.roles[below] == FIXED:
        below += 1
    return bool(below < nodes.ends[node])


def backward(nodes: Nodes, values: NodeValues, scale: np.ndarray) -> None:
    """Fill in the Jacobian and the impacts that it needs, after a forward pass."""
    assign(values.impacts[0], 1.0, scale)
    for node in range(1, len(nodes.kinds)):
        if _has_free_numbers_below(nodes, node):
            _pass_down(nodes, values, node)
        above, product = values.impacts[nodes.parents[node]], values.outputs[nodes.parents[node]]
        column, output = values.jacobian[node], values.outputs[node]
        if nodes.roles[node] == COEFFICIENT:
            for row in entries(column):
                change = above[row] * output[row]
                # Overflow on one row, as in 1/(1 + exp(800)), must not spoil the others.
                column[row] = where(change == change, change, 0.0)
        elif nodes.roles[node] == EXPONENT:
            for row in entries(column):
                change = above[row] * product[row] * log(abs(output[row]))
                column[row] = where(change == change, change, 0.0)


def complete_impacts(nodes: Nodes, values: NodeValues) -> None:
    """Fill in the impacts that a backward pass has left out, except those of bare constants."""
    for node in range(1, len(nodes.kinds)):
        if nodes.kinds[node] != ONE and not _has_free_numbers_below(nodes, node):
            _pass_down(nodes, values, node)
