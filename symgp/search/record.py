"""A finished search, with what it takes to report it and to repeat it."""

from __future__ import annotations

import platform
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from symgp.search.result import Result
from symgp.search.settings import Settings
from symgp.semantics.dataset import Dataset

_SAMPLE_ROWS = 2000
_LIBRARIES = ("symgp", "sympy", "mpmath", "numpy", "scipy", "numba")


@dataclass(frozen=True)
class Run:
    """`target` names the column explained. `sample` holds up to about 2,000 of the `rows`, for
    plots and analysis. `versions` pairs Python and each library with its version."""

    result: Result
    settings: Settings
    seed: int
    target: str
    sample: Dataset
    rows: int
    versions: tuple[tuple[str, str], ...]

    @classmethod
    def of(
        cls, result: Result, settings: Settings, seed: int, target: str, data: Dataset, rows: int
    ) -> Run:
        return cls(
            result, settings, seed, target, data.with_extremes(_SAMPLE_ROWS), rows, versions()
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self.sample.names


@cache
def versions() -> tuple[tuple[str, str], ...]:
    return (("Python", platform.python_version()), *((name, version(name)) for name in _LIBRARIES))
