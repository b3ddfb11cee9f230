"""What Taylor analysis concludes about a feature, and how sure it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

Value = TypeVar("Value")

# How many errors a discrepancy may be and still count as none, and how many show it to be real.
CONSISTENT, VIOLATED = 1.2, 3.0


@dataclass(frozen=True)
class Assessment(Generic[Value]):
    """An assessment is the value of a feature, with a confidence.

    That runs from 0, for "the data cannot tell", to 1, for a proof. In between it is a score that
    grows with the margin of the test, not a probability.
    """

    value: Value
    confidence: float


UNKNOWN: Assessment[str] = Assessment("unknown", 0.0)


def confidence_from(margin: float) -> float:
    """The confidence in a test that was passed by this many errors; never that of a proof."""
    return float(np.clip(1 - 1.5 / max(margin, 1.0), 0.5, 0.99))
