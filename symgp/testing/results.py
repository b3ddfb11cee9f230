"""What `check_operator` returns and raises."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from symgp.testing.case import ON_POPULATIONS, Case, aligned


class Broken(Exception):
    """A check's reason for failing, raised before it is known which case to blame."""


class Counterexample(AssertionError):
    """The `check` that failed, on which `case`, for which `children`, and the `reason`."""

    def __init__(
        self, operator: str, check: str, reason: str, case: Case, children: Sequence[Any] = ()
    ) -> None:
        super().__init__(operator, check, reason, case, children)
        self.operator, self.check, self.reason = operator, check, reason
        self.case, self.children = case, children

    def __str__(self) -> str:
        lines = self.case.lines() + [("child", self.case.shown(c)) for c in self.children]
        return (
            f"{self.operator} fails {self.check!r}: {self.reason}\n{aligned(lines)}\n"
            "To make this call again, catch the error and use error.case.run(operator)."
        )

    def __repr__(self) -> str:
        return f"Counterexample({str(self)!r})"


class NeverApplied(AssertionError):
    """No case put some check to the test, so passing would have shown nothing."""


class Finding(NamedTuple):
    """How many children a claim was tested on, and for how many of them it was proved."""

    applied: int
    proved: int

    def __str__(self) -> str:
        if self.proved == self.applied:
            return f"proved symbolically for each of {self.applied} children"
        some = f", and proved symbolically for {self.proved} of them" if self.proved else ""
        return f"sampled on {self.applied} children{some}"


@dataclass(frozen=True, repr=False)
class Report:
    """What held. A proof covers one drawn child at every point; the parents are always a sample.

    `children` counts those that are no copy of a parent.
    """

    operator: str
    kind: str
    parents: int
    calls: int
    children: int
    findings: Mapping[str, Finding]

    @property
    def proved(self) -> tuple[str, ...]:
        """The claims that were proved for every child that they applied to."""
        return tuple(name for name, found in self.findings.items() if found.proved == found.applied)

    @property
    def sampled(self) -> tuple[str, ...]:
        """The other claims."""
        return tuple(name for name in self.findings if name not in self.proved)

    def __repr__(self) -> str:
        if self.kind in ON_POPULATIONS:
            takes = f"a {self.kind.replace('_', ' ')}"
        else:
            takes = f"{self.kind}, {self.parents} {'parent' if self.parents == 1 else 'parents'}"
        lines = [("default checks", f"sampled on {self.calls} calls")]
        lines += [(name, str(finding)) for name, finding in self.findings.items()]
        return f"{self.operator} ({takes}) passed:\n{aligned(lines)}"
