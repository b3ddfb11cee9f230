"""A digest of settings, data and the user's own code, to tell whether a stored run still applies.

Pickles will not do: they hold line numbers and file names, differ with the order of sets, and name
a function from a module without its code.
"""

import dataclasses
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import sympy

from symgp.experiments.store import digest

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)


class Pinned(str):
    """A fingerprint that was taken earlier, and is its own fingerprint.

    As the `setup` of `repeat`, it keeps the runs that a function stored through edits that do not
    change its experiment.

    >>> fingerprint(Pinned(fingerprint(sum))) == fingerprint(sum)
    True
    """

    __slots__ = ()


def fingerprint(value: object) -> str:
    """A digest of a value, which is the same in every process for equal values.

    The user's functions and classes count by their code and by all that it refers to. Those of
    symgp and of installed libraries count by name, and their settings where not the default.

    >>> def scaled(factor):
    ...     return lambda x: factor * x
    >>> fingerprint(scaled(2)) == fingerprint(scaled(2)) != fingerprint(scaled(3))
    True
    """
    if isinstance(value, Pinned):
        return str(value)
    return digest(_describe(value, ()))


def _is_library(module: str | None) -> bool:
    """Whether the module belongs to symgp, Python or an installed package, and not to the user."""
    top = (module or "__main__").partition(".")[0]
    if top == "__main__":
        return False
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top == "symgp" or top in sys.builtin_module_names or file.startswith(_INSTALLED)


def _describe(value: Any, enclosing: tuple[int, ...]) -> object:
    """The value as nested lists of plain values. `enclosing` has the ids of what holds it."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in _PLAIN:
        return value
    if id(value) in enclosing:
        return "recursion", enclosing.index(id(value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, sympy.Basic):
        return sympy.srepr(value)
    described = [_describe(part, (*enclosing, id(value))) for part in _parts(value)]
    return sorted(described, key=repr) if isinstance(value, set | frozenset) else described


def _parts(value: Any) -> Any:
    """The values that together determine this one."""
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, functools.partial):
        return value.func, value.args, sorted(value.keywords.items())
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if hasattr(value, "get_params"):
        return type(value), _changed(type(value), value.get_params(deep=False))
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return type(value), _changed(type(value), fields)
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # An open file or a lock, which holds no setting.
        return [type(value)]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _changed(kind: type, settings: dict[str, Any]) -> list[tuple[str, Any]]:
    """The settings less a library's defaults, so that a new one does not outdate stored runs."""
    defaults = {name: p.default for name, p in inspect.signature(kind).parameters.items()}
    if dataclasses.is_dataclass(kind):
        factories = ((f.name, f.default_factory) for f in dataclasses.fields(kind))
        defaults |= {name: make() for name, make in factories if callable(make)}
    return [
        (name, value)
        for name, value in sorted(settings.items())
        if not _is_library(kind.__module__)
        or fingerprint(value) != fingerprint(defaults.get(name, inspect.Parameter.empty))
    ]


def _function_parts(function: FunctionType) -> list[object]:
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    # By its globals, since a decorator may have given it the module of the function inside.
    if _is_library(function.__globals__.get("__name__")):
        return [function.__qualname__, captured]
    names = sorted(set(_names(function.__code__)))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [m for m in used + captured if inspect.ismodule(m) and not _is_library(m.__name__)]
    used += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, captured, used]


def _names(code: CodeType) -> Iterator[str]:
    """The global and attribute names that the code uses, with those of its inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _class_parts(kind: type) -> list[object]:
    if _is_library(kind.__module__):
        return [kind.__module__.partition(".")[0], kind.__qualname__]
    members = [
        (name, member)
        for name, member in sorted(vars(kind).items())
        if name in ("__init__", "__post_init__", "__call__")
        or not name.startswith(("__", "_abc_", "_sklearn_"))
    ]
    return [kind.__bases__, members]
