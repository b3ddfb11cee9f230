"""The table of standard shapes: the functions of one argument that a curve fitter tries first.

This is general knowledge, picked by hand, and an assumption of the default search. It makes these
shapes quicker to find and cheaper to describe than other formulas of their size. No law of several
variables belongs here. `AutoOptions(shapes=False)` switches the table off.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

import sympy
from sympy import Abs, Max, atan, erf, exp, log, sign, sin, sqrt, tanh

# The argument, and a constant that changes the shape itself.
u, s = sympy.symbols("u s")


class Placement(Enum):
    """A placement says where the zero of a shape's argument may lie, and so what is scanned."""

    ACROSS = auto()  # Anywhere among the rows: u = (x - centre)/width, as for a peak or a step.
    BESIDE = auto()  # Just outside the rows, as for a pole or the edge of a domain.
    VERTEX = auto()  # Among the rows, for a shape that has no width of its own.
    RATE = auto()  # Nowhere in particular, since a shift only rescales the shape.
    WAVE = auto()  # Any phase, at any frequency that the rows can show.
    ORIGIN = auto()  # At the argument's own zero: u = x/scale, as for a dose or a time.


class Shape(NamedTuple):
    """A shape is a form in `u`, which is scanned at each of the `variants` of `s`.

    `nats` is the price of its form. With `is_donor`, evolution also grafts it onto any part.
    """

    name: str
    form: sympy.Expr
    placement: Placement
    nats: float
    variants: tuple[float, ...] = (1.0,)
    is_donor: bool = False


# The chances that these prices stand for add up to about 1 over the table.
COMMON, USUAL, RARE = 3.5, 5.0, 6.5

_ACROSS, _BESIDE, _VERTEX, _RATE, _WAVE, _ORIGIN = Placement
# No variant is a whole number or a half, so that a fit treats it as free.
_POWERS = (0.4, 1.6, 2.9, 5.1)

SHAPES = (
    # Powers, poles and logarithms.
    Shape("pole", 1 / u, _BESIDE, COMMON, is_donor=True),
    Shape("root", sqrt(u), _BESIDE, COMMON, is_donor=True),
    Shape("inverse root", 1 / sqrt(u), _BESIDE, USUAL, is_donor=True),
    Shape("free power", u**s, _BESIDE, USUAL, (-2.4, -0.7, 0.4, 1.6), is_donor=True),
    Shape("parabola", u**2, _VERTEX, COMMON, is_donor=True),
    Shape("cubic", u**3 + s * u, _VERTEX, COMMON, (-0.3, -0.1, 0.1)),
    Shape("inverse square", u**-2, _BESIDE, USUAL),
    Shape("logarithm", log(u), _BESIDE, COMMON),
    Shape("power law", u**s, _ORIGIN, COMMON, (-2.4, -0.7, *_POWERS)),
    Shape("two powers", u**s - u ** (2 * s), _ORIGIN, RARE, (-5.1, -2.4, -0.7, 0.4, 1.6)),
    # Peaks.
    Shape("Lorentzian", 1 / (1 + u**2), _ACROSS, COMMON, is_donor=True),
    Shape("Gaussian", exp(-(u**2)), _ACROSS, COMMON, is_donor=True),
    Shape("sech squared", tanh(u) ** 2, _ACROSS, RARE),
    Shape("Pearson", (1 + u**2) ** s, _ACROSS, RARE, (-1.6, -0.3)),
    Shape("resonance", 1 / sqrt(1 + u**2), _ACROSS, USUAL),
    Shape("dispersion", u / (1 + u**2), _ACROSS, RARE),
    Shape("skewed peak", exp(u - exp(u)), _ACROSS, RARE),
    Shape("sinc", sin(u) / u, _ACROSS, RARE),
    Shape("log-normal", exp(-s * log(u) ** 2), _ORIGIN, USUAL, (0.3, 1.2, 4.0, 15.0)),
    Shape("driven resonance", 1 / sqrt((1 - u**2) ** 2 + s * u**2), _ORIGIN, RARE, (0.02, 0.3)),
    # Sigmoids and rounded corners.
    Shape("logistic", 1 / (1 + exp(-u)), _ACROSS, COMMON),
    Shape("Richards", (1 + exp(-u)) ** s, _ACROSS, RARE, (-2.4, -0.4)),
    Shape("Gompertz", exp(-exp(-u)), _ACROSS, USUAL),
    Shape("arctangent", atan(u), _ACROSS, USUAL),
    Shape("error function", erf(u), _ACROSS, USUAL),
    Shape("algebraic sigmoid", u / sqrt(1 + u**2), _ACROSS, RARE),
    Shape("softplus", log(1 + exp(u)), _ACROSS, RARE),
    Shape("hyperbola", sqrt(1 + u**2), _ACROSS, USUAL),
    # Saturations.
    Shape("rectangular hyperbola", u / (1 + u), _ORIGIN, COMMON),
    Shape("Hill", 1 / (1 + u**s), _ORIGIN, COMMON, (0.7, *_POWERS[1:])),
    Shape("hyperbolic tangent", tanh(u), _ORIGIN, USUAL),
    Shape("activation", exp(-1 / u), _ORIGIN, COMMON),
    Shape("shifted activation", exp(-s / u), _BESIDE, USUAL, (-3.0, -0.3, 0.3, 3.0)),
    Shape("delayed saturation", (1 - exp(-u)) ** s, _ORIGIN, RARE, (0.4, 2.9)),
    Shape("squared saturation", (1 - exp(-u)) ** 2, _ACROSS, USUAL),
    # Growth and decay.
    Shape("exponential", exp(u), _RATE, COMMON),
    Shape("two exponentials", exp(u) - s * exp(4.1 * u), _RATE, USUAL, (-2.0, 0.6, 1.1)),
    Shape("growth and decay", exp(u) + s * exp(-u), _ACROSS, USUAL, (1.1, -1.1)),
    Shape("stretched exponential", exp(-(u**s)), _ORIGIN, USUAL, _POWERS),
    Shape("occupation", 1 / (exp(u) - 1), _ORIGIN, USUAL),
    # A rise and a fall.
    Shape("critical damping", u * exp(-u), _ORIGIN, USUAL),
    Shape("gamma", u**s * exp(-u), _ORIGIN, USUAL, _POWERS),
    Shape("Rayleigh", u**s * exp(-(u**2)), _ORIGIN, USUAL, _POWERS[:3]),
    Shape("inhibition", u / (1 + u + s * u**2), _ORIGIN, USUAL, (0.03, 0.3, 3.0)),
    # Waves.
    Shape("wave", sin(u), _WAVE, COMMON),
    Shape("damped wave", exp(-s * u) * sin(u), _WAVE, USUAL, (0.03, 0.2)),
    # Kinks and steps, which the default primitives cannot otherwise write.
    Shape("kink", Max(0, u), _VERTEX, USUAL),
    Shape("corner", Abs(u), _VERTEX, USUAL),
    Shape("step", sign(u), _VERTEX, USUAL),
)
# With the default primitives, these may stand in a formula although evolution does not use them.
BREAKS = (Max, Abs, sign)
