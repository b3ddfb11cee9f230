"""All that a user asks of a regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from symgp.methods.registry import METHODS
from symgp.operators.parameters import require_number
from symgp.search.prior.declaration import Prior
from symgp.search.specification import Specification


@dataclass(frozen=True)
class Settings(Specification):
    """The settings are the estimator's parameters: a specification, a method and a budget."""

    method: str = "auto"
    max_time: float | None = None
    max_evaluations: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise ValueError(f"unknown method {self.method!r}; choose from {', '.join(METHODS)}")
        super().__post_init__()
        if self.max_time is not None:
            require_number("max_time", self.max_time, 1e-3, 1e9)
        if self.max_evaluations is not None:
            require_number("max_evaluations", self.max_evaluations, 1, 1e18, whole=True)
        if self.prior not in (None, Prior()) and self.method != "auto":
            raise ValueError(
                f"prior knowledge needs method 'auto'; {self.method!r} runs as published"
            )
        expected = METHODS[self.method].options_class
        if self.options is not None and not _suits(self.options, expected):
            takes = f"takes symgp.{expected.__name__}"
            raise TypeError(f"method {self.method!r} {takes}, but options={self.options!r}")


def _suits(options: Any, expected: type) -> bool:
    """Whether these are the method's own options, and not another's that extend them."""
    ours = (kind for kind in type(options).__mro__ if kind.__module__.startswith("symgp."))
    return next(ours, None) is expected
