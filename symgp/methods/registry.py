"""The values of the estimator's `method`. Each is imported when it is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symgp.search.formula_search import FormulaSearch


@dataclass(frozen=True)
class MethodEntry:
    """An entry says where in symgp a method's `FormulaSearch` and its class of options are."""

    search: str
    options: str

    @property
    def search_class(self) -> type[FormulaSearch]:
        return resolve_name(f"symgp.{self.search}")

    @property
    def options_class(self) -> type:
        return resolve_name(f"symgp.{self.options}")

    @property
    def fits_constants(self) -> bool:
        return self.search_class.fits_constants


METHODS = {
    "auto": MethodEntry("search.default_search:DefaultSearch", "search.options:AutoOptions"),
    "gp": MethodEntry("methods.tree_search:TreeSearch", "methods.options:GPOptions"),
    "iac": MethodEntry("methods.tree_search:ImpactAwareSearch", "methods.options:GPOptions"),
    "taylor": MethodEntry("methods.taylor_gp:TaylorSearch", "methods.options:TaylorOptions"),
    "gep": MethodEntry("methods.gep:GEPSearch", "methods.gep_options:GEPOptions"),
    "adf": MethodEntry("methods.adf:ADFSearch", "methods.adf:ADFOptions"),
}
