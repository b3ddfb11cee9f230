"""Telling a category of pandas, polars or Arrow, whose labels may look like numbers."""

from __future__ import annotations

from typing import Any

_TYPE_NAMES = ("CategoricalDtype", "Categorical", "Enum", "DictionaryType")
ADVICE = (
    "leave the column out, fit each group by itself, or give each label a column of 0 and 1 "
    "(pandas.get_dummies); for a target, use SymbolicClassifier; and if these are really "
    "measurements, convert them to numbers"
)


def is_category(values: Any) -> bool:
    """Whether a column is a category, or a frame has one."""
    if hasattr(values, "columns"):
        return any(map(_is_category_type, getattr(values, "dtypes", ())))
    return _is_category_type(getattr(values, "dtype", getattr(values, "type", None)))


def _is_category_type(dtype: Any) -> bool:
    return type(getattr(dtype, "pyarrow_dtype", dtype)).__name__ in _TYPE_NAMES
