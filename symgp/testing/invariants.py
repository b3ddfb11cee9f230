"""The invariants that an operator can claim.

Each takes a `Birth`, and raises `Broken` or says how it holds: "proved", "sampled", or None where
it says nothing about these parents.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.intervals import Encloser
from symgp.algebra.monotonicity import direction_of
from symgp.algebra.parity import parity_of
from symgp.algebra.precise import precise_value
from symgp.algebra.printing import text
from symgp.operators import catalogue
from symgp.operators.context import Context
from symgp.semantics.impact import backpropagate
from symgp.semantics.surroundings import bounding_box
from symgp.testing import proofs
from symgp.testing.cuts import possible_cuts
from symgp.testing.results import Broken

Support = Literal["proved", "sampled"] | None
"""How a claim is known to hold for one child."""

INVARIANTS: Mapping[str, str] = {
    **catalogue.INVARIANTS,
    "between": "on each row, the child's output is between its parents'",
    "no_worse_than_worst": "the child's squared error is at most that of its worse parent",
}

# Parents that magnify rounding by more than this could excuse any child.
_WORST_CONDITION = 1e4
_LARGEST_REACH = 1e100  # so that squares of outputs cannot overflow
# Values in mpmath are slow, so they are taken on a few rows, and at a few stops on a few lines.
_ROWS, _LINES, _STOPS = 12, 4, 9


@dataclass(frozen=True, eq=False)
class Birth:
    """Parents and one child, in a context that the operator never saw."""

    parents: Sequence[Interned]
    child: Interned
    context: Context
    tolerance: float

    @cached_property
    def is_blend(self) -> bool:
        return proofs.is_convex_blend(self.child, self.parents)

    def compared(self, parents: Sequence[Interned]) -> tuple[np.ndarray, np.ndarray, float] | None:
        """These parents' outputs, the child's, and by how much rounding could part them.

        That is the tolerance times the sum, over a parent's sites, of output times impact. None if
        a parent is undefined on some row, or too ill-conditioned to compare with.
        """
        context = self.context
        outputs = [context.outputs(parent) for parent in parents]
        if not parents or any(each is None for each in outputs):
            return None
        reach = np.max(
            [
                sum(
                    np.abs(impact).max() * np.abs(context.values.of(node)).max()
                    for _, node, impact in backpropagate(parent, context.values)
                )
                for parent in parents
            ]
        )
        table = np.array(outputs)
        if not reach <= min(_WORST_CONDITION * np.abs(table).max(), _LARGEST_REACH):
            return None
        child = context.outputs(self.child)
        if child is None:
            raise Broken("the child is undefined on a row where its parents are defined")
        return table, child, self.tolerance * float(reach)

    def variables(self) -> list[sympy.Symbol]:
        """The variables that some parent holds."""
        symbols = self.context.data.symbols
        return [s for s in symbols if any(parent.expr.has(s) for parent in self.parents)]

    def points(self) -> Iterator[dict[sympy.Symbol, float]]:
        """The first few rows, each as a value for every variable."""
        data = self.context.data
        return (
            dict(zip(data.symbols, row, strict=True)) for row in data.columns.T[:_ROWS].tolist()
        )

    def magnitude(self, point: Mapping[sympy.Symbol, float]) -> float:
        """The largest of the parents' values, and NaN if any is undefined."""
        return float(np.abs([_value(parent, point) for parent in self.parents]).max())


def _value(node: Interned, point: Mapping[sympy.Symbol, float]) -> float:
    return float(precise_value(node.expr, point))


def _at(point: Mapping[sympy.Symbol, float]) -> str:
    return ", ".join(f"{symbol} = {value:.6g}" for symbol, value in point.items())


def _listed(outputs: np.ndarray) -> str:
    return np.array2string(outputs, precision=6, separator=", ", threshold=12, max_line_width=999)


def _held(is_proved: bool) -> Support:
    return "proved" if is_proved else "sampled"


def geometric(birth: Birth) -> Support:
    """On all rows, the child is one and the same convex blend of its two parents."""
    if between(birth) is None or (compared := birth.compared(birth.parents)) is None:
        return None
    (first, second), child, slack = compared
    share, blend = proofs.nearest_on_segment(child, first, second)
    if np.abs(child - blend).max() > slack:
        raise Broken(
            f"the child's outputs {_listed(child)} are no single blend of its parents'; the "
            f"nearest, with r = {share:.6g}, is {_listed(blend)}. On each row alone the child "
            "is between its parents, which is the weaker claim 'between'"
        )
    return _held(birth.is_blend)


def between(birth: Birth) -> Support:
    """On each row, the child's output is between its parents'."""
    if (compared := birth.compared(birth.parents)) is None:
        return None
    outputs, child, slack = compared
    low, high = outputs.min(axis=0), outputs.max(axis=0)
    row = int(np.maximum(low - child, child - high).argmax())
    if not low[row] - slack <= child[row] <= high[row] + slack:
        data = birth.context.data
        raise Broken(
            f"at {_at(dict(zip(data.symbols, data.columns[:, row], strict=True)))} the child is "
            f"{child[row]:.9g}, outside its parents' {low[row]:.9g} to {high[row]:.9g}"
        )
    return _held(birth.is_blend)


def _no_worse(birth: Birth, than: Literal["better", "worse"]) -> Support:
    """The child's squared error is at most that of its better, or its worse, parent."""
    context = birth.context
    rival = (min if than == "better" else max)(birth.parents, key=context.error)
    if context.error(rival) == math.inf or (compared := birth.compared([rival])) is None:
        return None
    _, _, slack = compared
    allowed, found = (math.sqrt(context.error(node)) for node in (rival, birth.child))
    if found > allowed * (1 + birth.tolerance) + slack / context.data.spread:
        raise Broken(
            f"the child's squared error is {found**2:.9g} times the target's variance, and its "
            f"{than} parent's is {allowed**2:.9g}"
        )
    # Squared error is convex, so no blend is worse than both ends, whatever the rows.
    return _held(birth.is_blend if than == "worse" else set(birth.parents) == {birth.child})


def keeps_values(birth: Birth) -> Support:
    """The child has its first parent's outputs."""
    if (compared := birth.compared(birth.parents[:1])) is None:
        return None
    (parent,), child, slack = compared
    if np.abs(child - parent).max() > slack:
        raise Broken(f"the child's outputs are {_listed(child)}, not {_listed(parent)}")
    return _held(proofs.are_equal(birth.child, birth.parents[0], birth.context.builder))


def shrinks(birth: Birth) -> Support:
    """The child is smaller than its first parent, unless it is that parent."""
    parent, child = birth.parents[0], birth.child
    if child is not parent and child.size >= parent.size:
        raise Broken(f"the child has {child.size} nodes, and its first parent has {parent.size}")
    return "sampled"


def keeps_parity(birth: Birth) -> Support:
    """The child has any parity that all its parents share in a variable."""
    are_proved = []
    for symbol in birth.variables():
        parity, *others = {parity_of(parent.expr, symbol) for parent in birth.parents}
        if parity is None or others:
            continue
        if proofs.has_parity(birth.child, symbol, parity, birth.context.builder):
            are_proved.append(True)
        elif _seems_symmetric(birth, symbol, parity):
            are_proved.append(False)
    return _held(all(are_proved)) if are_proved else None


def _seems_symmetric(birth: Birth, symbol: sympy.Symbol, parity: str) -> bool:
    """Whether any row could test the child's parity. It raises `Broken` if one refutes it."""
    is_tested = False
    for point in birth.points():
        mirror = point | {symbol: -point[symbol]}
        here, there = _value(birth.child, point), _value(birth.child, mirror)
        if not (math.isfinite(here) or math.isfinite(there)):
            continue
        slack = birth.tolerance * np.nanmax([abs(here), abs(there), birth.magnitude(point)])
        if not abs(there - (here if parity == "even" else -here)) <= slack:
            raise Broken(
                f"every parent is {parity} in {symbol}, but the child is {here:.9g} at "
                f"{_at(point)} and {there:.9g} at {_at(mirror)}"
            )
        is_tested = True
    return is_tested


def keeps_monotonicity(birth: Birth) -> Support:
    """The child rises or falls with a variable if all its parents do, in the data's box."""
    encloser, are_proved = Encloser(bounding_box(birth.context.data)), []
    for symbol in birth.variables():
        directions = {direction_of(parent.expr, symbol, encloser) for parent in birth.parents} - {0}
        direction = directions.pop() if len(directions) == 1 else None
        if direction is None:
            continue
        if birth.is_blend or direction_of(birth.child.expr, symbol, encloser) in (0, direction):
            are_proved.append(True)
        elif _seems_monotone(birth, symbol, direction):
            are_proved.append(False)
    return _held(all(are_proved)) if are_proved else None


def _seems_monotone(birth: Birth, symbol: sympy.Symbol, direction: int) -> bool:
    """Whether any line could test the child's direction. It raises `Broken` if one refutes it.

    The lines pass through a few rows, from one side of their box to the other.
    """
    stops = np.unique(np.linspace(*bounding_box(birth.context.data)[symbol], _STOPS)).tolist()
    is_tested = False
    for point in list(birth.points())[:_LINES]:
        line = [point | {symbol: stop} for stop in stops]
        values = [_value(birth.child, each) for each in line]
        slack = birth.tolerance * np.max([birth.magnitude(each) for each in (line[0], line[-1])])
        if not math.isfinite(slack) or any(map(math.isinf, values)):
            continue
        for i in range(1, len(line)):
            rise = direction * (values[i] - values[i - 1])
            if not rise >= -slack - birth.tolerance * abs(values[i]):
                raise Broken(
                    f"no parent {'falls' if direction > 0 else 'rises'} with {symbol}, but the "
                    f"child goes from {values[i - 1]:.9g} at {_at(line[i - 1])} to "
                    f"{values[i]:.9g} at {_at(line[i])}"
                )
            is_tested = True
    return is_tested


def _cuts_at(birth: Birth, half: Literal["upper", "lower"]) -> Support:
    """The first parent was cut at a site in that half by impact.

    Impact is the magnitude of the weighted mean. Ties with the middle are in both halves.
    """
    context, parent = birth.context, birth.parents[0]
    if birth.child is parent or context.error(parent) == math.inf:
        return None
    cuts = possible_cuts(birth.parents, birth.child, context.builder)
    sites, impacts = {}, {}
    for path, node, per_row in backpropagate(parent, context.values):
        impact = abs(float(np.mean(context.data.weights * per_row)))
        if path and impact < math.inf:
            sites[path], impacts[path] = node, impact
    if not cuts or not set(cuts) <= set(impacts):
        return None
    sign = 1 if half == "upper" else -1
    middle = sorted(impacts.values(), reverse=half == "upper")[(len(impacts) - 1) // 2]
    slack = birth.tolerance * max(impacts.values())
    inside = {path for path, impact in impacts.items() if sign * (impact - middle) >= -slack}
    if inside.isdisjoint(cuts):
        cut = max(cuts, key=lambda path: sign * impacts[path])
        raise Broken(
            f"it cut at {text(sites[cut].expr)}, path {cut}, whose impact is {impacts[cut]:.6g}; "
            f"the {half} half of the sites ends at {middle:.6g}"
        )
    return "sampled" if inside.issuperset(cuts) and len(inside) < len(impacts) else None


def _custom(claim: Callable[..., Any], birth: Birth) -> Support:
    """The user's own claim holds."""
    try:
        holds = claim([parent.expr for parent in birth.parents], birth.child.expr, birth.context)
    except AssertionError as error:
        raise Broken(str(error) or "an assertion in the claim failed") from error
    if holds is not None and not holds:
        raise Broken("the claim is false for this child")
    return None if holds is None else "sampled"


_CHECKS: Mapping[str, Callable[[Birth], Support]] = {
    "geometric": geometric,
    "between": between,
    "no_worse": partial(_no_worse, than="better"),
    "no_worse_than_worst": partial(_no_worse, than="worse"),
    "keeps_parity": keeps_parity,
    "keeps_monotonicity": keeps_monotonicity,
    "keeps_values": keeps_values,
    "shrinks": shrinks,
    "high_impact": partial(_cuts_at, half="upper"),
    "low_impact": partial(_cuts_at, half="lower"),
}


def checks_of(claims: Sequence[Any]) -> dict[str, Callable[[Birth], Support]]:
    """A check for each name, and for each function of `(parents, child, context)`."""
    checks: dict[str, Callable[[Birth], Support]] = {}
    for claim in claims:
        if callable(claim):
            name = getattr(claim, "__name__", type(claim).__name__)
            while name in checks or name in _CHECKS:
                name += "'"
            checks[name] = partial(_custom, claim)
        elif not isinstance(claim, str):
            raise TypeError(f"a claim is a name or a function, each given alone, not {claim!r}")
        elif claim in _CHECKS:
            checks[claim] = _CHECKS[claim]
        else:
            raise ValueError(f"unknown invariant {claim!r}; choose from {', '.join(INVARIANTS)}")
    return checks
