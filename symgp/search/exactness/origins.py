"""Writing exponentials, waves and sigmoids about an origin near the rows, if zero is far away.

About a distant zero, a rate or a frequency needs many digits, and an amplitude or a phase means
nothing: `7*exp(-0.027*(x - 1950))` is `5e23*exp(-0.027*x)`. So the constants are settled in
`x - 1950`, and then given an offset that the printer can write as a round origin again. In an
exponent that offset is exact, since SymPy would take a float out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, exp

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.rewriting.exact_builder import terms_of
from symgp.algebra.sites import walk
from symgp.semantics.dataset import DISTANT_ORIGIN, Dataset
from symgp.semantics.fitted import Fitted

# A multiple of a column that is larger than this is made up for by an absurd offset or factor.
_LARGE_ARGUMENT = 7.0
# These have their scale outside, so their arguments show the origin already.
_HOMOGENEOUS = (sympy.log, sympy.Abs, sympy.sign, sympy.Min, sympy.Max)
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
    """For each column that makes an argument large, a round value near where that matters."""
    has_calls = any(site.expr.is_Function for _, site in walk(root))
    fitted = Fitted.of(root, data) if has_calls else None
    origins: dict[Interned, Fraction] = {}
    for path, site, impact in fitted.impacts if fitted else ():
        is_call = site.expr.is_Function and site.head not in _HOMOGENEOUS
        term = terms_of(site.args[0])[-1] if is_call else site
        variable = None if term is site else _variable_of(term)
        if fitted is None or variable is None or not _is_located(root, variable):
            continue
        column = fitted.cache.vector(variable)
        is_inner_exponential = site.head is exp and len(path) > 2
        # An outer amplitude or a phase is a value at zero, which means something if rows are near.
        if not is_inner_exponential and np.abs(column).min() < DISTANT_ORIGIN * np.ptp(column):
            continue
        row = int(column.argmin())
        if site.head is exp:
            row = int(np.nan_to_num(np.abs(impact * fitted.cache.vector(site))).argmax())
        if abs(term.coefficient * column[row]) > _LARGE_ARGUMENT and np.ptp(column):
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


def _shifted_back(node: Interned, origins: Mapping[Any, Fraction], builder: Builder) -> Interned:
    if node in origins:
        return builder.add([node, builder.number(-origins[node])])
    if not node.args:
        return node
    if node.head is exp:
        terms = terms_of(node.args[0])
        shifts = [(term, origins.get(_variable_of(term))) for term in terms]
        offset = sum(-Fraction(str(t.coefficient)) * at for t, at in shifts if at is not None)
        rest = [t if at is not None else _shifted_back(t, origins, builder) for t, at in shifts]
        return builder.intern(exp(builder.add([*rest, builder.number(offset)]).expr))
    if node.expr.is_Function and len(node.args) == 1:
        argument = _about_its_own_origin(node.args[0], origins, builder)
        if argument is not None:
            return builder.intern(node.head(argument.expr))
    args = [_shifted_back(arg, origins, builder) for arg in node.args]
    if node.head is Mul:  # The builder would merge exponentials, and take their offsets out.
        return builder.intern(Mul(*(arg.expr for arg in args)))
    if node.head is Add:
        return _with_short_offset(builder.add(args), builder)
    return builder.intern(node.head(*(arg.expr for arg in args)))


def _about_its_own_origin(
    argument: Interned, origins: Mapping[Any, Fraction], builder: Builder
) -> Interned | None:
    """A line in a shifted column, shifted back so that its zero is a short decimal."""
    if argument.head is not Add or len(argument.args) != 2:
        return None
    offset, term = argument.args
    origin, slope = origins.get(_variable_of(term)), term.coefficient
    if origin is None or not isinstance(offset.value, float) or not isinstance(slope, float):
        return None
    # The zero gets as many places as keep the offset's last digit.
    places = -int(Decimal(str(offset.value)).as_tuple().exponent) + math.ceil(
        math.log10(abs(slope))
    )
    zero = round(float(origin) - offset.value / slope, places)
    return _with_short_offset(builder.add([term, builder.number(-slope * zero)]), builder)


def _with_short_offset(total: Interned, builder: Builder) -> Interned:
    """The sum without the trace that arithmetic on short decimals leaves in its offset."""
    if total.head is not Add or not isinstance(total.args[0].value, float):
        return total
    return builder.add([builder.number(float(f"{total.args[0].value:.15g}")), *total.args[1:]])
