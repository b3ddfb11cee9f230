"""What the runner compares: named ways of turning data into the text of one formula."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy
from sympy.printing.str import StrPrinter

import symgp
from symgp.methods.registry import METHODS

# A strict method may take this multiple of its limit.
GRACE = 1.2


@dataclass(frozen=True)
class Method:
    """A function `(X, y, max_time, seed, **options)` that returns a formula over x0, x1, ....

    `function` is "module:name" or "file.py:name". It runs under the command `interpreter`, gets X
    and y as lists and returns text, or a dict with that as "formula" and more to be stored. A run
    of a `strict` method past 1.2 times the limit is a miss. One that `takes_units` is also given
    the problem's `units`.
    """

    name: str
    function: str
    options: Mapping[str, Any] = field(default_factory=dict)
    interpreter: tuple[str, ...] = (sys.executable,)
    strict: bool = False
    takes_units: bool = False


def symgp_method(name: str = "symgp", **options: Any) -> Method:
    """The method that fits a `SymbolicRegressor` with these options.

    >>> symgp_method("plain GP", method="gp").options
    {'method': 'gp'}
    """
    return Method(name, f"{__name__}:fit_symgp", options, strict=True)


def fit_symgp(X: list, y: list, max_time: float, seed: int, **options: Any) -> str:
    """The formula that `SymbolicRegressor` picks."""
    return formula_text(fitted_model(X, y, max_time, seed, **options).sympy())


def fitted_model(X: list, y: list, max_time: float, seed: int, **options: Any) -> Any:
    """A fitted `SymbolicRegressor`. Its `options` may be given as a plain dict."""
    if isinstance(fields := options.get("options"), dict):
        options["options"] = METHODS[options.get("method", "auto")].options_class(**fields)
    if units := options.pop("units", None):
        by_name = {f"x{place}": unit for place, unit in enumerate(units[:-1])}
        options["prior"] = symgp.Prior(units=by_name, target_unit=units[-1])
    model = symgp.SymbolicRegressor(max_time=max_time, random_state=seed, **options)
    return model.fit(np.array(X), np.array(y))


class _AllDigitsPrinter(StrPrinter):
    """SymPy's text printer, with each float written so that it reads back as the same double."""

    def _print_Float(self, expr: sympy.Float) -> str:
        return repr(float(expr))


def formula_text(formula: sympy.Expr) -> str:
    """Like `str`, but with the digits that each float needs to be read back unchanged.

    >>> formula_text(sympy.Float(0.1 + 0.2) * sympy.Symbol("x0") + sympy.pi / 3)
    '0.30000000000000004*x0 + pi/3'
    """
    return str(_AllDigitsPrinter().doprint(formula))
