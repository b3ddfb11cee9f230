"""Find the exact formula behind data.

Names load on first use, since SymPy and scikit-learn take seconds to import.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "SymbolicRegressor": "estimators.regressor",
    "SymbolicClassifier": "estimators.classifier",
    "SymbolicTransformer": "estimators.transformer",
    "ADFOptions": "search.adf_method",
    "GEPOptions": "search.gep_method",
    "Program": "algebra.program",
    "antiderivative": "exact.equations",
    "closed_form": "exact.callables",
    "compare": "experiments.comparison",
    "evolve": "search.general",
    "guess_sequence": "exact.sequences",
    "guess_series": "exact.series",
    "identify": "exact.identification",
    "implicit": "exact.implicit",
    "solve_ivp": "exact.equations",
    "AutoOptions": "search.options",
    "GPOptions": "search.options",
    "Limits": "algebra.language",
    "ParseLimits": "algebra.parsing",
    "CaseTable": "semantics.case_table",
    "TruthTable": "semantics.truth_table",
    "Prior": "search.prior",
    "read_table": "cli.table",
    "load": "estimators.loading",
    "fit_formula": "estimators.regressor",
    "Primitive": "algebra.primitives",
    "TaylorOptions": "search.options",
    "analyze": "taylor.analysis",
    "impact": "semantics.impact",
    "latex": "algebra.printing",
    "parse": "algebra.parsing",
    "text": "algebra.printing",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
