"""Users' class labels, of any type, as class numbers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from symgp.inputs.validation import listed

MOST_CLASSES = 500


def label_array(labels: Any, rows: int) -> np.ndarray:
    """One label for each row, none of them missing. A table with a single column will do."""
    if labels is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    if hasattr(labels, "toarray"):
        raise TypeError("the target y is sparse; convert it to a dense array with .toarray()")
    array = np.asarray(labels)
    if array.dtype.kind == "U" and isinstance(labels, list | tuple):
        # One string in a list turns all of it into strings, a NaN too.
        items = np.asarray(labels, dtype=object)
        array = array if all(isinstance(item, str) for item in items.flat) else items
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        raise ValueError(f"y must be one label for each row, but its shape is {array.shape}")
    if len(array) != rows:
        raise ValueError(f"the target y has {len(array)} rows, but the data has {rows}")
    if array.dtype.kind in "OmM" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        for row, item in enumerate(array.tolist()):
            if item is None or type(item).__name__ == "NAType" or item != item:
                raise ValueError(f"the target y has a missing value (NaN) in row {row}")
            if isinstance(item, float) and math.isinf(item):
                raise ValueError(f"the target y has an infinite value (inf) in row {row}")
    return array


def are_numbers(labels: np.ndarray) -> bool:
    if labels.dtype.kind == "O":
        return all(isinstance(item, Real) and not isinstance(item, bool) for item in labels)
    return labels.dtype.kind in "iuf"


def numbered(labels: np.ndarray, is_category: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's place among them.

    Fractional numbers are labels only if they come from a category.

    >>> numbered(np.array(["b", 7, "a", "b"], dtype=object))
    (array([7, 'a', 'b'], dtype=object), array([2, 0, 1, 2]))
    """
    if not is_category and are_numbers(labels):
        fractional = labels[labels % 1 != 0]
        if len(fractional):
            raise ValueError(
                f"Unknown label type: y is continuous, with values such as {fractional[0]}; "
                "use SymbolicRegressor, or pass the labels as text"
            )
    try:
        classes, numbers = np.unique(labels, return_inverse=True)
    except TypeError:  # They have no order of their own.
        distinct = sorted(dict.fromkeys(labels), key=lambda x: (type(x).__name__, str(x)))
        place = {label: index for index, label in enumerate(distinct)}
        classes = np.fromiter(distinct, dtype=object)
        numbers = np.array([place[label] for label in labels])
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"y has {len(classes)} classes, and at most {MOST_CLASSES} are supported")
    return classes, numbers


def class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The weight of each class, from "balanced" or a mapping in which 1 is the default."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.divide(1.0, totals, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a mapping, not {class_weight!r}"
        )
    labels = classes.tolist()
    unknown = [key for key in class_weight if key not in labels]
    # A fold of a cross-validation may lack a class, but then all of its own have weights.
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {listed(labels)}")
    for label, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(f"class_weight of {label!r} must be 0 or more, not {weight!r}")
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=float)
