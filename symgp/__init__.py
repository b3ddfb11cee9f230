"""Find the exact formula behind data.

Names load on first use, since SymPy and scikit-learn take seconds to import.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "SymbolicRegressor": "estimators.regressor",
    "SymbolicClassifier": "estimators.classifier",
    "SymbolicTransformer": "estimators.transformer",
    "ADFOptions": "methods.adf",
    "GEPOptions": "methods.gep_options",
    "Program": "algebra.programs.program",
    "antiderivative": "exact.equations.solving",
    "closed_form": "exact.equations.callables",
    "compare": "experiments.comparison",
    "evolve": "methods.custom_fitness",
    "guess_sequence": "exact.sequences.guess_sequence",
    "guess_series": "exact.sequences.guess_series",
    "identify": "exact.numbers.identification",
    "implicit": "exact.regression.implicit",
    "solve_ivp": "exact.equations.solving",
    "AutoOptions": "search.options",
    "GPOptions": "methods.options",
    "Limits": "algebra.language",
    "ParseLimits": "algebra.parsing",
    "CaseTable": "semantics.case_table",
    "TruthTable": "semantics.truth_table",
    "StopReason": "engine.stop_reason",
    "TimeLimitWarning": "engine.time_limit",
    "Prior": "search.prior.declaration",
    "read_table": "inputs.table",
    "TableWarning": "inputs.table",
    "load": "estimators.loading",
    "fit_formula": "estimators.formula_fit",
    "Primitive": "algebra.primitives",
    "TaylorOptions": "methods.options",
    "analyze": "taylor.analysis",
    "impact": "report.impact",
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
    from symgp.process.turns import turn

    with turn():  # Modules build SymPy expressions as they load.
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
