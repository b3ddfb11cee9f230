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
        return resolve_name(f"{__package__}.{self.runner}")

    @property
    def options_class(self) -> type:
        return resolve_name(f"{__package__}.{self.options}")


METHODS = {
    "auto": MethodEntry("auto:run_auto", "options:AutoOptions", True),
    "gp": MethodEntry("classic:run_classic", "options:GPOptions", False),
    "iac": MethodEntry("classic:run_classic", "options:GPOptions", False),
    "taylor": MethodEntry("taylor_method:run_taylor", "options:TaylorOptions", True),
    "gep": MethodEntry("gep_method:run_gep", "gep_method:GEPOptions", False),
    "adf": MethodEntry("adf_method:run_adf", "adf_method:ADFOptions", False),
}
