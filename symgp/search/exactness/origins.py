"""Writing an exponential about an origin near the rows, where their own zero is far away.

SymPy takes a float offset out of an exponent, so `7*exp(-0.027*(x - 1950))` would become
`5e23*exp(-0.027*x)`, whose amplitude means nothing and needs many digits of the rate. It leaves an
exact offset alone. So the constants are settled in `x - 1950`, and the offset is then made exact.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
import sympy
from sympy import Add, Mul, exp

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.rewriting.exact_builder import terms_of
from symgp.algebra.sites import walk
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# An exponent that stays beyond this on all rows is made up for by an absurd coefficient.
_LARGE_EXPONENT = 7.0
# An origin is rounded to the power of ten below this share of the column's range.
_ORIGIN_STEP = 0.3
_SAMPLE_ROWS = 500


def about_near_origins(
    expr: sympy.Expr, data: Dataset, finish: Callable[[sympy.Expr, Dataset], sympy.Expr]
) -> sympy.Expr | None:
    """What `finish` makes of the formula in shifted columns, or None if it needs no shift."""
    builder = Builder()
    node = builder.canonical(expr)
    origins = _origins(node, data.with_extremes(_SAMPLE_ROWS), builder)
    if not origins:
        return None
    columns = data.columns.copy()
    for variable, origin in origins.items():
        columns[data.symbols.index(variable.expr)] -= float(origin)
    forth = {x: builder.add([x, builder.number(origin)]) for x, origin in origins.items()}
    shifted = _without_offsets(builder.substitute(node, forth), builder)
    if shifted is builder.undefined:
        return None
    finished = finish(shifted.expr, replace(data, columns=columns))
    return _shifted_back(builder.intern(finished), origins, builder).expr


def _origins(root: Interned, data: Dataset, builder: Builder) -> dict[Interned, Fraction]:
    """For each column with a large exponent, a round value near where that exponential matters."""
    fitted = Fitted.of(root, data) if root.uses & builder.bit(exp) else None
    origins: dict[Interned, Fraction] = {}
    for path, site, impact in fitted.impacts if fitted else ():
        term = terms_of(site.args[0])[-1] if site.head is exp else site
        variable = None if term is site else _variable_of(term)
        if fitted is None or variable is None or not _is_located(root, variable):
            continue
        column = fitted.cache.vector(variable)
        # An outer amplitude is the value at zero, which means something if rows lie near that.
        if len(path) <= 2 and np.abs(column).min() < np.ptp(column):
            continue
        row = int(np.nan_to_num(np.abs(impact * fitted.cache.vector(site))).argmax())
        if abs(term.coefficient * column[row]) > _LARGE_EXPONENT and np.ptp(column):
            step = Fraction(10) ** math.floor(math.log10(_ORIGIN_STEP * np.ptp(column)))
            origins.setdefault(variable, round(Fraction(column[row]) / step) * step)
    return origins


def _variable_of(term: Interned) -> Interned | None:
    """The variable of which a term is a multiple, if it is one."""
    rest = term.unscaled or term
    return rest if isinstance(rest, Interned) and rest.expr.is_Symbol else None


def _is_located(root: Interned, variable: Interned) -> bool:
    """Whether the variable stands only in sums and in functions that a shift leaves as they are."""
    places = sum(site is variable for _, site in walk(root))
    for _, site in walk(root):
        if site.head is Add:
            places -= sum(_variable_of(term) is variable for term in site.args)
        elif site.head in (exp, sympy.sin, sympy.cos):
            places -= _variable_of(site.args[0]) is variable
    return places == 0


def _without_offsets(node: Interned, builder: Builder) -> Interned:
    """The formula with each exponent's offset, however large, taken into its coefficient."""
    if not node.args:
        return node
    args = [_without_offsets(arg, builder) for arg in node.args]
    offset, *terms = terms_of(args[0])
    if node.head is exp and offset.value is not None:
        factor = builder.apply(exp, offset)
        return builder.mul([factor, builder.apply(exp, builder.add(terms))])
    return builder.build(node.head, args)


def _shifted_back(node: Interned, origins: dict[Interned, Fraction], builder: Builder) -> Interned:
    if node in origins:
        return builder.add([node, builder.number(-origins[node])])
    if not node.args:
        return node
    if node.head is exp:
        terms = terms_of(node.args[0])
        shifts = [(term, origins.get(_variable_of(term))) for term in terms]  # type: ignore[arg-type]
        offset = sum(-Fraction(str(t.coefficient)) * at for t, at in shifts if at is not None)
        rest = [t if at is not None else _shifted_back(t, origins, builder) for t, at in shifts]
        return builder.intern(exp(builder.add([*rest, builder.number(offset)]).expr))
    args = [_shifted_back(arg, origins, builder) for arg in node.args]
    if node.head is Mul:  # The builder would merge exponentials, and take their offsets out.
        return builder.intern(Mul(*(arg.expr for arg in args)))
    if node.head is Add:
        return _with_short_offset(builder.add(args), builder)
    return builder.intern(node.head(*(arg.expr for arg in args)))


def _with_short_offset(total: Interned, builder: Builder) -> Interned:
    """The sum without the trace that arithmetic on short decimals leaves in its offset."""
    if total.head is not Add or not isinstance(total.args[0].value, float):
        return total
    return builder.add([builder.number(float(f"{total.args[0].value:.14g}")), *total.args[1:]])
