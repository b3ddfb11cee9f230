"""Sentences on the unknowns of a user's own formula, where an error does not say it all."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from symgp.algebra.parsing import spell
from symgp.engine.result import Result
from symgp.inference.uncertainty import Constant, Status


def remarks(result: Result) -> Iterator[str]:
    """What is not determined, what is bounded on one side or ended on a bound, and profiles."""
    undetermined = [c for c in result.constants if c.status is Status.UNDETERMINED]
    if lost := [spell(c.name) for c in undetermined if not c.gap]:
        sentence = f"{_listed(lost)} {_verb(lost)} not determined by the data"
        if known := result.combinations:
            estimates = ", ".join(map(_estimate, known))
            names = [each.name for each in known]
            sentence += f"; only {_listed(names)} {_verb(names)} determined: {estimates}"
        yield f"{sentence}."
    profiled = []
    for constant in (each for each in result.constants if each.name):
        name, status = spell(constant.name), constant.status
        low, high = (f"{end:.{interval_digits(constant)}g}" for end in constant.interval())
        if constant.gap:
            below, above = constant.gap
            yield (
                f"{name} is not determined, not even in sign: {name} < {below:.3g} or "
                f"{name} > {above:.3g}, with 95% confidence. Bound it if you know the sign."
            )
        elif status in (Status.BOUNDED_BELOW, Status.BOUNDED_ABOVE):
            limit = f"> {low}" if status is Status.BOUNDED_BELOW else f"< {high}"
            # The other sign may give the same curves, as for a step that is turned over.
            is_far = math.isinf(float(high) - float(low)) and float(low) * float(high) > 0
            proviso = " if its sign is right" if is_far else ""
            yield f"{name} is {status}: {name} {limit}, with 95% confidence{proviso}."
        elif status in (Status.ON_LOWER_BOUND, Status.ON_UPPER_BOUND):
            yield f"{name} ended {status}; its 95% interval is {low} to {high}."
        elif status is Status.FITTED and constant.profile:
            profiled.append(f"{name} from {low} to {high}")
    if profiled:
        yield (
            "Standard errors mislead here. The 95% intervals by profile likelihood have "
            f"{_listed(profiled)}."
        )


def interval_digits(constant: Constant) -> int:
    """Enough significant digits to show two of the width of a constant's interval.

    >>> interval_digits(Constant(1990.0, 0.1, ())), interval_digits(Constant(2.0, 5.0, ()))
    (6, 3)
    """
    low, high = constant.interval()
    if not 0 < high - low < math.inf:
        return 3
    return min(max(math.ceil(math.log10(max(-low, high) / (high - low))) + 2, 3), 17)


def _estimate(constant: Constant) -> str:
    value = f"{constant.value:.{interval_digits(constant) + 1}g}"
    return f"{constant.name} = {value} +- {constant.standard_error:.2g}"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _verb(words: Sequence[str]) -> str:
    return "is" if len(words) == 1 else "are"
