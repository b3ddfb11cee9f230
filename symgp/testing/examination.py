"""Putting one case after another through every check, and counting what each was tested on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from symgp.gep.decoding import Decoder
from symgp.operators.context import Context
from symgp.semantics.individual import Individual
from symgp.testing import validity
from symgp.testing.case import ON_POPULATIONS, Case
from symgp.testing.invariants import INVARIANTS, Birth, checks_of
from symgp.testing.purity import Call, pure_calls
from symgp.testing.results import Broken, Counterexample, Finding, NeverApplied, Report
from symgp.testing.subject import Subject

_ENOUGH = 5  # children for each check; with fewer, more cases are drawn


class Examination:
    """The checks of one operator, with a count of the children that each was tested on.

    Children are judged in a `referee` context, whose caches the operator cannot have touched.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._checks = checks_of(subject.claims)
        if self._checks and (subject.kind == "programs" or not subject.parents):
            raise ValueError(
                f"invariants compare an expression or a chromosome with its parents, so "
                f"{subject.name} can claim none"
            )
        if "geometric" in self._checks and subject.parents != 2:
            raise ValueError(f"'geometric' needs 2 parents; {subject.name} takes {subject.parents}")
        self._calls = self._novel = 0
        self._applied: Counter[str] = Counter()
        self._proved: Counter[str] = Counter()

    def examine(self, case: Case, seeds: int) -> None:
        """Raise a `Counterexample` if the case fails with its own seed or with the next few."""
        referee = case.context()
        for call in pure_calls(self.subject, case, seeds):
            self._calls += 1
            if case.kind in ON_POPULATIONS:
                self._examine_members(call, referee)
            else:
                is_one_each = len(call.returned) == len(case.parents)
                for place, child in enumerate(call.returned):
                    self._examine_child(child, call.case, referee, place if is_one_each else 0)

    def _run(self, name: str, check: Callable[[], Any], case: Case, *children: Any) -> Any:
        """The check's answer, or a `Counterexample` with this case if it is broken."""
        try:
            with np.errstate(all="ignore"):
                return check()
        except Broken as broken:
            raise Counterexample(self.subject.name, name, str(broken), case, children) from None

    def _examine_child(self, child: Any, case: Case, referee: Context, first: int = 0) -> None:
        """Put a child through every check. `first` is the place of its own first parent."""
        self._run("valid_children", partial(self._require_valid, child, case, referee), case, child)
        is_novel = child not in case.parents
        self._novel += is_novel
        if not self._checks:
            return
        if case.kind == "chromosomes":
            decoder = Decoder(referee.language)
            *parents, node = (decoder.decode(genome)[0] for genome in (*case.parents, child))
            if referee.builder.undefined in parents:
                return
            if node is referee.builder.undefined:
                reason = "the child decodes to no real value, unlike its parents"
                raise Counterexample(self.subject.name, min(self._checks), reason, case, [child])
        else:
            *parents, node = map(referee.builder.intern, (*case.parents, child))
        birth = Birth(parents[first:] + parents[:first], node, referee, self.subject.tolerance)
        for name, check in self._checks.items():
            support = self._run(name, partial(check, birth), case, child)
            # A copy must keep every claim too, but says nothing in the operator's favour.
            if support and (is_novel or self.subject.may_copy):
                self._applied[name] += 1
                self._proved[name] += support == "proved"

    def _require_valid(self, child: Any, case: Case, referee: Context) -> None:
        if case.architecture is not None:
            validity.require_program(child, case.architecture)
        elif case.kind == "chromosomes":
            validity.require_chromosome(child, case.parents[0].layout if case.parents else None)
        else:
            validity.require_expression(child, referee.language, self.subject.within_limits)

    def _examine_members(self, call: Call, referee: Context) -> None:
        """Check what a selection or a population step returned."""
        case, given, returned = call
        is_selection = case.kind == "selection"

        def require_members() -> None:
            if is_selection and len(returned) != case.count:
                raise Broken(f"it chose {len(returned)} members when asked for {case.count}")
            if not returned:
                raise Broken("it left no member")
            for member in returned:
                if (is_selection or isinstance(member, Individual)) and member not in given:
                    raise Broken(f"{case.shown(member)} is not one of the members it was given")

        self._run("valid_children", require_members, case, *returned)
        for genome in returned:
            if not isinstance(genome, Individual):
                self._examine_child(genome, case, referee)
        self._novel += is_selection or list(returned) != list(given)

    def _counts(self) -> dict[str | None, int]:
        """How many children each claim was tested on; under None, the default checks."""
        novel = self._calls if self.subject.may_copy else self._novel
        return {None: novel, **{name: self._applied[name] for name in self._checks}}

    def wants_more(self) -> bool:
        return min(self._counts().values()) < _ENOUGH

    def report(self) -> Report:
        """What held. It raises `NeverApplied` if some check was never tested."""
        subject = self.subject
        for name, count in self._counts().items():
            if not count:
                raise NeverApplied(self._why_not(name))
        findings = {name: Finding(self._applied[name], self._proved[name]) for name in self._checks}
        return Report(
            subject.name, subject.kind, subject.parents, self._calls, self._novel, findings
        )

    def _why_not(self, claim: str | None) -> str:
        start = f"in {self._calls} calls, {self.subject.name}"
        advice = "Give `genomes`, `data` or `primitives` that suit it"
        if claim is None:
            return (
                f"{start} returned only what it was given, or nothing, so no child was checked. "
                f"{advice}, or may_copy=True if it is meant to copy."
            )
        meaning = INVARIANTS.get(claim, "it must return True where it holds")
        return f"{start} made no new child to which {claim!r} applies ({meaning}). {advice}."
