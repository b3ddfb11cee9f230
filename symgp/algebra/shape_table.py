"""The table of standard shapes: the functions of one argument that a curve fitter tries first.

This is general knowledge, picked by hand, and an assumption of the default search. It makes these
shapes quicker to find and cheaper to describe than other formulas of their size. No law of several
variables belongs here. `AutoOptions(shapes=False)` switches the table off.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import sympy
from sympy import Abs, Max, atan, cosh, erf, exp, log, sign, sin, sinh, sqrt, tanh

from symgp.algebra.primitives import BUILT_IN, Primitive
from symgp.algebra.special.jumps import PERIODIC_JUMPS, is_step

# The argument, and a constant that changes the shape itself.
u, s = sympy.symbols("u s")
# As one function, its two places keep one centre in a fit. Apart, they would make a pole.
_SINC: Any = Primitive("sinc", sympy.Lambda(u, sin(u) / u)).head


class Placement(Enum):
    """A placement says where the zero of a shape's argument may lie, and so what is scanned."""

    ACROSS = auto()  # Anywhere among the rows: u = (x - centre)/width, as for a peak or a step.
    BESIDE = auto()  # Just outside the rows, as for a pole or the edge of a domain.
    VERTEX = auto()  # Among the rows, for a shape that has no width of its own.
    RATE = auto()  # Nowhere in particular, since a shift only rescales the shape.
    WAVE = auto()  # Any phase, at any frequency that the rows can show.
    ORIGIN = auto()  # At the argument's own zero: u = x/scale, as for a dose or a time.
    TEETH = auto()  # At the argument's own zero, with an exact period, as for a staircase.


class StandardShape(NamedTuple):
    """A shape is a form in `u`, which is scanned at each of the `variants` of `s`.

    `nats` is the price of its form. With `is_donor`, evolution also grafts it onto any part.
    """

    name: str
    form: sympy.Expr
    placement: Placement
    nats: float
    variants: tuple[float, ...] = (1.0,)
    is_donor: bool = False


# The chances that these prices stand for add up to about a third. A straight line stays cheaper.
COMMON, USUAL, RARE = 4.2, 5.5, 7.0

_ACROSS, _BESIDE, _VERTEX, _RATE, _WAVE, _ORIGIN, _TEETH = Placement
# No variant is a whole number or a half, so that a fit treats it as free.
_POWERS = (0.4, 1.6, 2.9, 5.1)

SHAPES = (
    # Powers, poles and logarithms.
    StandardShape("pole", 1 / u, _BESIDE, COMMON, is_donor=True),
    StandardShape("root", sqrt(u), _BESIDE, COMMON, is_donor=True),
    StandardShape("inverse root", 1 / sqrt(u), _BESIDE, USUAL, is_donor=True),
    StandardShape("free power", u**s, _BESIDE, USUAL, (-2.4, -0.7, 0.4, 1.6), is_donor=True),
    StandardShape("parabola", u**2, _VERTEX, COMMON, is_donor=True),
    StandardShape("cubic", u**3 + s * u, _VERTEX, COMMON, (-0.3, -0.1, 0.1)),
    StandardShape("inverse square", u**-2, _BESIDE, USUAL),
    StandardShape("logarithm", log(u), _BESIDE, COMMON),
    StandardShape("power law", u**s, _ORIGIN, COMMON, (-9.3, -5.1, -2.4, -0.7, *_POWERS)),
    StandardShape("two powers", u**s - u ** (2 * s), _ORIGIN, RARE, (-5.1, -2.4, -0.7, 0.4, 1.6)),
    # Peaks.
    StandardShape("Lorentzian", 1 / (1 + u**2), _ACROSS, COMMON, is_donor=True),
    StandardShape("Gaussian", exp(-(u**2)), _ACROSS, COMMON, is_donor=True),
    StandardShape("sech", 1 / cosh(u), _ACROSS, RARE),
    StandardShape("sech squared", tanh(u) ** 2, _ACROSS, RARE),
    StandardShape("Pearson", (1 + u**2) ** s, _ACROSS, RARE, (-1.6, -0.3)),
    StandardShape("resonance", 1 / sqrt(1 + u**2), _ACROSS, USUAL),
    StandardShape("dispersion", u / (1 + u**2), _ACROSS, RARE),
    StandardShape("skewed peak", exp(u - exp(u)), _ACROSS, RARE),
    StandardShape("sinc", _SINC(u), _ACROSS, RARE),
    StandardShape("sinc squared", _SINC(u) ** 2, _ACROSS, RARE),
    StandardShape("log-normal", exp(-s * log(u) ** 2), _ORIGIN, USUAL, (0.3, 1.2, 4.0, 15.0)),
    StandardShape(
        "driven resonance", 1 / sqrt((1 - u**2) ** 2 + s * u**2), _ORIGIN, RARE, (0.02, 0.3)
    ),
    # Sigmoids and rounded corners.
    StandardShape("logistic", 1 / (1 + exp(-u)), _ACROSS, COMMON),
    StandardShape("Richards", (1 + exp(-u)) ** s, _ACROSS, RARE, (-2.4, -0.4)),
    StandardShape("Gompertz", exp(-exp(-u)), _ACROSS, USUAL),
    StandardShape("arctangent", atan(u), _ACROSS, USUAL),
    StandardShape("error function", erf(u), _ACROSS, USUAL),
    StandardShape("algebraic sigmoid", u / sqrt(1 + u**2), _ACROSS, RARE),
    StandardShape("softplus", log(1 + exp(u)), _ACROSS, RARE),
    StandardShape("hyperbola", sqrt(1 + u**2), _ACROSS, USUAL),
    # Saturations.
    StandardShape("rectangular hyperbola", u / (1 + u), _ORIGIN, COMMON),
    StandardShape("Hill", 1 / (1 + u**s), _ORIGIN, COMMON, (0.7, *_POWERS[1:])),
    StandardShape("hyperbolic tangent", tanh(u), _ORIGIN, USUAL),
    StandardShape("activation", exp(-1 / u), _ORIGIN, COMMON),
    StandardShape("shifted activation", exp(-s / u), _BESIDE, USUAL, (-3.0, -0.3, 0.3, 3.0)),
    StandardShape("delayed saturation", (1 - exp(-u)) ** s, _ORIGIN, RARE, (0.4, 2.9)),
    StandardShape("squared saturation", (1 - exp(-u)) ** 2, _ACROSS, USUAL),
    # Growth and decay.
    StandardShape("exponential", exp(u), _RATE, COMMON),
    StandardShape("two exponentials", exp(u) - s * exp(4.1 * u), _RATE, USUAL, (-2.0, 0.6, 1.1)),
    StandardShape("catenary", cosh(u), _ACROSS, USUAL),
    StandardShape("hyperbolic sine", sinh(u), _ACROSS, USUAL),
    StandardShape("growth and decay", exp(u) + s * exp(-u), _ACROSS, USUAL, (1.1, -1.1)),
    StandardShape("stretched exponential", exp(-(u**s)), _ORIGIN, USUAL, _POWERS),
    StandardShape("occupation", 1 / (exp(u) - 1), _ORIGIN, USUAL),
    # A rise and a fall.
    StandardShape("critical damping", u * exp(-u), _ORIGIN, USUAL),
    StandardShape("gamma", u**s * exp(-u), _ORIGIN, USUAL, _POWERS),
    StandardShape("Rayleigh", u**s * exp(-(u**2)), _ORIGIN, USUAL, _POWERS[:3]),
    StandardShape("inhibition", u / (1 + u + s * u**2), _ORIGIN, USUAL, (0.03, 0.3, 3.0)),
    # Waves.
    StandardShape("wave", sin(u), _WAVE, COMMON),
    StandardShape("damped wave", exp(-s * u) * sin(u), _WAVE, USUAL, (0.03, 0.2)),
    # Kinks and steps, which the default primitives cannot otherwise write.
    StandardShape("kink", Max(0, u), _VERTEX, USUAL),
    StandardShape("corner", Abs(u), _VERTEX, USUAL),
    StandardShape("step", sign(u), _VERTEX, USUAL),
)
# With the default primitives, these may stand in a formula although evolution does not use them.
UNASKED = (Max, Abs, sign, cosh, sinh, _SINC)
# Curves are often sums of several shapes of one of these kinds.
REPEATED = (
    "Gaussian",
    "Lorentzian",
    "logistic",
    "exponential",
    "power law",
    "wave",
    "kink",
    "step",
)
# These are one function or power each, and formulas are often built of two of them.
ELEMENTARY = (
    *("pole", "root", "logarithm", "power law", "parabola", "exponential", "wave"),
    *("Lorentzian", "Gaussian", "hyperbolic tangent", "critical damping"),
)


def shapes_of(function: Primitive) -> Iterator[StandardShape]:
    """The shapes of a special function or a user's own, which the table cannot list.

    >>> from symgp.algebra.primitives import resolve_primitives
    >>> [shape.placement.name for shape in shapes_of(*resolve_primitives(["erfc"]))]
    ['ORIGIN', 'ACROSS']
    """
    head: Any = function.head
    if head in PERIODIC_JUMPS:
        yield StandardShape(function.name, head(*(u, s)[: function.arity]), _TEETH, USUAL)
    elif function.arity > 1 or function in BUILT_IN.values():
        return
    elif is_step(head):
        yield StandardShape("step", head(u), _VERTEX, USUAL)
    elif not function.form.has(sympy.Piecewise, sympy.Heaviside, *PERIODIC_JUMPS):
        yield StandardShape(function.name, head(u), _ORIGIN, USUAL)
        yield StandardShape(function.name, head(u), _ACROSS, RARE)
