"""The forward and backward passes over a plan."""

from __future__ import annotations

import math

import numpy as np

from symgp.fitting.compilation import apply_function, helper
from symgp.fitting.plan_layout import (
    COEFFICIENT,
    END,
    EXPONENT,
    FIRST_VARIABLE,
    IMPACT,
    KIND,
    ONE,
    OUTPUT,
    PARTIAL,
    PRODUCT,
    ROLE,
    SLOPE,
    SUM,
)
from symgp.fitting.vector_math import exp, log


@helper
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@helper
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


@helper
def multiply(target: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = first[index] * second[index]


@helper
def assign(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = factor * source[index]


@helper
def fill(target: np.ndarray, value: float) -> None:
    for index in range(len(target)):
        target[index] = value


@helper
def _raise(power: np.ndarray, slope: np.ndarray, base: np.ndarray, exponent: float) -> None:
    """base**exponent, and its derivative in the base."""
    rows = len(base)
    if exponent == 1.0 or exponent == 0.0:
        for row in range(rows):
            power[row] = base[row] if exponent == 1.0 else 1.0
            slope[row] = exponent
    elif abs(exponent) <= 12.0 and 2.0 * exponent == np.floor(2.0 * exponent):
        whole = int(abs(exponent))
        if whole == abs(exponent):
            fill(power, 1.0)
        else:
            for row in range(rows):
                power[row] = math.sqrt(base[row])
        for _ in range(whole):
            for row in range(rows):
                power[row] *= base[row]
        if exponent < 0.0:
            for row in range(rows):
                power[row] = 1.0 / power[row]
    else:
        at_zero = 0.0 if exponent > 0.0 else math.inf
        for row in range(rows):
            power[row] = at_zero if base[row] == 0.0 else exp(exponent * log(base[row]))
    if exponent != 1.0 and exponent != 0.0:
        for row in range(rows):
            slope[row] = 0.0 if base[row] == 0.0 else exponent * power[row] / base[row]


@helper
def load_leaves(structure: np.ndarray, columns: np.ndarray, work: np.ndarray) -> None:
    kind = structure[KIND]
    for node in range(len(kind)):
        if kind[node] == ONE:
            fill(work[OUTPUT, node], 1.0)
        elif kind[node] <= FIRST_VARIABLE:
            assign(work[OUTPUT, node], 1.0, columns[FIRST_VARIABLE - kind[node]])


@helper
def forward(structure: np.ndarray, numbers: np.ndarray, work: np.ndarray) -> None:
    """Every node's output. A factor's power waits in its SLOPE layer for the backward pass."""
    kind, end = structure[KIND], structure[END]
    outputs = work[OUTPUT]
    for node in range(len(kind) - 1, -1, -1):
        out = outputs[node]
        child = node + 1
        if kind[node] == SUM:
            fill(out, 0.0)
            while child < end[node]:
                if numbers[child] != 0.0:
                    add_multiple(out, numbers[child], outputs[child])
                child = end[child]
        elif kind[node] == PRODUCT:
            fill(out, 1.0)
            while child < end[node]:
                power = work[SLOPE, child]
                _raise(power, work[PARTIAL, child], outputs[child], numbers[child])
                for row in range(len(out)):
                    out[row] *= power[row]
                child = end[child]
        elif kind[node] >= 0:
            apply_function(node, structure, work)


@helper
def backward(
    structure: np.ndarray, numbers: np.ndarray, work: np.ndarray, scale: np.ndarray
) -> None:
    """Each node's impact on the scaled output, and the output's slope in each free number."""
    kind, end, role = structure[KIND], structure[END], structure[ROLE]
    assign(work[IMPACT, 0], 1.0, scale)
    for node in range(len(kind)):
        above = work[IMPACT, node]
        child = node + 1
        while child < end[node]:
            if kind[child] != ONE:
                impact = work[IMPACT, child]
                if kind[node] == SUM:
                    assign(impact, numbers[child], above)
                else:
                    multiply(impact, above, work[PARTIAL, child])
                sibling = node + 1
                while kind[node] == PRODUCT and sibling < end[node]:
                    if sibling != child:
                        power = work[SLOPE, sibling]
                        for row in range(len(impact)):
                            impact[row] *= power[row]
                    sibling = end[sibling]
            child = end[child]
        child = node + 1
        while child < end[node]:
            slope, output, product = work[SLOPE, child], work[OUTPUT, child], work[OUTPUT, node]
            if role[child] == COEFFICIENT:
                for row in range(len(slope)):
                    change = above[row] * output[row]
                    # Overflow on one row, as in 1/(1 + exp(800)), must not spoil the others.
                    slope[row] = change if change == change else 0.0
            elif role[child] == EXPONENT:
                for row in range(len(slope)):
                    change = above[row] * product[row] * log(abs(output[row]))
                    slope[row] = change if change == change else 0.0
            child = end[child]
