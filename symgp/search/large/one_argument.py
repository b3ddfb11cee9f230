"""The problem of one part of a formula, while the rest is held as it is.

If a part has output v and impact a, then the residual r vanishes to first order where the part
gives v + r/a. A miss of that target counts a times in the whole. So the part is a weighted
regression problem of its own, with fewer variables than the whole.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Meter
from symgp.fitting.fitter import Fitter
from symgp.operators.recipient import Recipient, Region
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.taylor.reformulation import ANSWER, Reformulation

# Rows on which a part has less than this share of its typical impact say nothing about it.
_LEAST_IMPACT = 1e-3


def problems_of_one_argument(
    formula: sympy.Expr, data: Dataset, language: Language, meter: Meter
) -> list[Reformulation]:
    """A problem for each part that is a function of one variable or group, in that argument."""
    builder, problems = language.builder, []
    with np.errstate(all="ignore"):
        recipient = Recipient(builder.intern(formula), language, Fitter(data, meter))
        for core, region in recipient.functions_of_cores() if recipient.is_finite else ():
            for argument in _arguments(core.expression, builder):
                problems.append(_problem(recipient, region, argument, data))
    return [problem for problem in problems if problem is not None]


def _arguments(core: Interned, builder: Builder) -> Iterator[Interned]:
    """A core; and if it is a product, also its reciprocal or the product whose square it is."""
    yield core
    if core.head is sympy.Mul:
        factors = [f for f in core.args if f.value is None]
        if all(f.head is sympy.Pow and f.args[1].value in (2, -2) for f in factors):
            yield builder.mul([builder.raised(f.args[0], f.args[1].value // 2) for f in factors])
        else:
            yield builder.raised(core, -1)


def _problem(
    recipient: Recipient, region: Region, argument: Interned, data: Dataset
) -> Reformulation | None:
    """The region as a function of the argument, if that is finite and matters on enough rows."""
    fitted, sizes = Fitted.of(argument, data), np.abs(region.impact)
    matters = sizes > _LEAST_IMPACT * np.median(sizes)
    if fitted is None or not matters.any() or not np.isfinite(sizes).all():
        return None
    target = (region.outputs + recipient.residual / region.impact)[matters]
    weights = (sizes[matters] / sizes.max()) ** 2
    rows = Dataset(data.symbols[:1], fitted.values[None, matters], target, weights / weights.mean())
    template = region.replaced_by(recipient.plan.builder.intern(ANSWER))
    return Reformulation(rows, (argument.expr,), template.expr)
