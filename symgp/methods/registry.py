"""The methods that a search can use. Each is imported when it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class MethodEntry:
    """Where in this package its runner and its class of options are.

    The constants of a method that `fits_constants` are also made exact at the end.
    """

    runner: str
    options: str
    fits_constants: bool

    @property
    def run(self) -> Callable[[Any], str]:
        """Takes a `Task`, and returns the reason for stopping."""
        return resolve_name(f"symgp.{self.runner}")

    @property
    def options_class(self) -> type:
        return resolve_name(f"symgp.{self.options}")


METHODS = {
    "auto": MethodEntry("search.default_search:run_auto", "search.options:AutoOptions", True),
    "gp": MethodEntry("methods.tree_gp:run_classic", "methods.options:GPOptions", False),
    "iac": MethodEntry("methods.tree_gp:run_classic", "methods.options:GPOptions", False),
    "taylor": MethodEntry("methods.taylor_gp:run_taylor", "methods.options:TaylorOptions", True),
    "gep": MethodEntry("methods.gep:run_gep", "methods.gep:GEPOptions", False),
    "adf": MethodEntry("methods.adf:run_adf", "methods.adf:ADFOptions", False),
}
