"""Python values as JSON, and back. Only the classes listed here can come out of a file."""

from __future__ import annotations

import math
from dataclasses import MISSING, dataclass, fields, is_dataclass
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import sympy

from symgp.algebra.primitives import BUILT_IN, PROTECTED, Primitive
from symgp.engine.stop_reason import StopReason
from symgp.operators.catalogue import CATALOGUE
from symgp.saving.expressions import (
    ExpressionWriter,
    read_expressions,
    whole_from_json,
    whole_to_json,
)

# Names and fields are part of the format. A class may move, but a new name needs a migration.
_CLASSES = {
    "algebra.language": "Limits",
    "algebra.primitives": "Primitive",
    "algebra.programs.program": "Program",
    "constants.diagnostics": "Diagnostics",
    "constants.evidence": "Evidence Level",
    "inputs.times": "TimeScale",
    "semantics.dataset": "Dataset",
    "semantics.derivation": "Advance Derivation Hint Proposer Route",
    "inputs.unit": "NamedUnit Unit",
    "inputs.column_units": "ColumnUnits",
    "operators.initialisation": "RandomTrees",
    "gep.chromosome": "Chromosome Layout",
    "methods.adf": "ADFOptions",
    "engine.budget": "Budget",
    "methods.gep_options": "GEPOptions",
    "search.options": "AutoOptions",
    "methods.options": "GPOptions TaylorOptions",
    "search.prior.declaration": "Prior",
    "methods.record": "Run",
    "methods.row_summary": "RowSummary Source",
    "inference.noise_estimate": "NoiseEstimate",
    "inference.curve_error": "CurveError",
    "inference.rivals": "NextMeasurement Rival",
    "inference.uncertainty": "Constant Status",
    "engine.result": "Formula Progress Result Statistics",
    "saving.values": "Unsaved",
    "methods.settings": "Settings",
    "engine.state": "AutoPlace LoopPlace PlannedJob State",
}
_PRIMITIVES = BUILT_IN | PROTECTED
_MODULE_OF = {name: module for module, names in _CLASSES.items() for name in names.split()}


@dataclass(frozen=True)
class Unsaved:
    """This stands for a user's own function or object, since a file holds no code."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise ValueError(f"{self.name} is code and was not saved; give it again with set_params")


@cache
def _operators() -> dict[str, Any]:
    """The built-in operators that are functions, and the classes of the others."""
    found = (entry.operator for entry in CATALOGUE.values())
    return {known.__name__: known for known in (type(o) if is_dataclass(o) else o for o in found)}


def _known(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"symgp.{_MODULE_OF[name]}"), name)
    return _operators().get(name)


def to_json(value: Any) -> dict[str, Any]:
    """A value as a JSON document, with its expressions in a table of their own.

    >>> from_json(to_json({"a": (1.5, Fraction(1, 3), sympy.pi / 2)}))
    {'a': (1.5, Fraction(1, 3), pi/2)}
    """
    expressions = ExpressionWriter()
    return {"value": _written(value, expressions), "expressions": expressions.rows}


def from_json(document: dict[str, Any]) -> Any:
    return _read(document["value"], read_expressions(document["expressions"]))


def _written(value: Any, expressions: ExpressionWriter) -> Any:
    """A tuple is a JSON array. What JSON lacks is an object whose first key says what it is."""

    def each(items: Any) -> list[Any]:
        return [_written(item, expressions) for item in items]

    name = getattr(value, "__name__", type(value).__name__)
    if isinstance(value, StopReason):
        return str(value)
    if isinstance(value, Enum):
        return {"member": [name, value.value]}
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "mM":
        return {"array": [value.dtype.name, value.shape, each(value.astype(np.int64).flat)]}
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if whole_to_json(value) == value else {"int": whole_to_json(value)}
        case float():
            return value if math.isfinite(value) else {"float": repr(value)}
        case Fraction():
            return {"fraction": [*map(whole_to_json, value.as_integer_ratio())]}
        case Decimal():
            return {"decimal": str(value)}
        case bytes():
            return {"bytes": value.hex()}
        case Primitive() if _PRIMITIVES.get(value.name) == value:
            return {"primitive": value.name}
        case sympy.Basic():
            return {"expression": expressions.add(value)}
        case tuple():
            return each(value)
        case list():
            return {"list": each(value)}
        case set() | frozenset():
            return {"frozenset": sorted(each(value), key=repr)}
        case dict():
            return {"dict": each(value.items())}
        case np.ndarray():
            kind = value.dtype.kind if value.dtype.kind in "US" else value.dtype.name
            is_plain = value.dtype.kind == "f" and np.isfinite(value).all()
            flat = value.ravel().tolist()
            return {"array": [kind, value.shape, flat if is_plain else each(flat)]}
    if is_dataclass(value) and _known(name) is type(value):
        saved = {f.name: _written(getattr(value, f.name), expressions) for f in fields(value)}
        return {"record": [name, saved]}
    if _known(name) is value:
        return {"operator": name}
    return _written(Unsaved(name), expressions)


def _read(item: Any, expressions: list[sympy.Basic]) -> Any:
    def each(items: list[Any]) -> list[Any]:
        return [
            _read(part, expressions) if isinstance(part, list | dict) else part for part in items
        ]

    match item:
        case None | bool() | str() | int() | float():
            return item
        case list():
            return tuple(each(item))
        case {"expression": int(number)} if 0 <= number < len(expressions):
            return expressions[number]
        case {"record": [str(name), dict(saved)]} if is_dataclass(kind := _known(name)):
            return _record(kind, dict(zip(saved, each(list(saved.values())), strict=True)))
        case {"member": [str(name), value]} if issubclass(kind := _known(name), Enum):
            return kind(value)
        case {"primitive": str(name)} if name in _PRIMITIVES:
            return _PRIMITIVES[name]
        case {"operator": str(name)} if name in _operators():
            return _operators()[name]
        case {"array": [str(kind), list(shape), list(flat)]}:
            return _array(kind, shape, each(flat))
        case {"dict": list(pairs)}:
            return dict(each(pairs))
        case {"list": list(items)}:
            return each(items)
        case {"frozenset": list(items)}:
            return frozenset(each(items))
        case {"int": str(digits)}:
            return whole_from_json(digits)
        case {"float": str(digits)}:
            return float(digits)
        case {"fraction": [top, bottom]}:
            return Fraction(whole_from_json(top), whole_from_json(bottom))
        case {"decimal": str(digits)}:
            return Decimal(digits)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
    raise ValueError(f"it holds the unknown item {str(item)!r:.60}")


def _array(kind: str, shape: list[int], flat: list[Any]) -> np.ndarray:
    dtype = np.dtype(kind)
    if dtype.itemsize > 16 or (dtype.kind in "US" and any(len(item) > 10_000 for item in flat)):
        raise ValueError(f"it holds an array of the unknown kind {kind!r:.40}")
    array = np.fromiter(flat, object, len(flat)) if dtype.kind == "O" else np.array(flat, dtype)
    return array.reshape(shape)


def _record(kind: Any, saved: dict[str, Any]) -> Any:
    """A record with these fields, made without its checks, which would compute with the file."""
    record = object.__new__(kind)
    for field in fields(kind):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if (value := saved.pop(field.name, default)) is MISSING:
            raise ValueError(f"its {kind.__name__} has no {field.name}")
        is_reason = field.name == "stop_reason"
        object.__setattr__(record, field.name, StopReason(value) if is_reason else value)
    if saved:
        raise ValueError(f"its {kind.__name__} has the unknown field {next(iter(saved))!r:.40}")
    return record
