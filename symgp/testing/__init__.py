"""Property tests for genetic operators: `check_operator`, and Hypothesis strategies.

>>> check_operator("gsgp", examples=10).proved
('geometric', 'keeps_monotonicity', 'keeps_parity')
"""

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise ImportError("symgp.testing needs Hypothesis: pip install hypothesis") from error

from symgp.testing.case import Case
from symgp.testing.check import check_operator
from symgp.testing.invariants import INVARIANTS
from symgp.testing.results import Counterexample, NeverApplied, Report
from symgp.testing.strategies import chromosomes, datasets, expressions, layouts, programs

__all__ = [
    "INVARIANTS",
    "Case",
    "Counterexample",
    "NeverApplied",
    "Report",
    "check_operator",
    "chromosomes",
    "datasets",
    "expressions",
    "layouts",
    "programs",
]
