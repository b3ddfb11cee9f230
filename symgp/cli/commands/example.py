"""`symgp example` prints a small table on which to try `symgp fit`."""

from __future__ import annotations

from typing import Any

# Mercury to Neptune: semi-major axis in astronomical units, sidereal period in years.
PLANETS = """\
a,T
0.3871,0.2408
0.7233,0.6152
1.000,1.000
1.524,1.881
5.203,11.86
9.537,29.45
19.19,84.02
30.07,164.8
"""


def register(commands: Any) -> None:
    parser = commands.add_parser("example", help="print a small table of the planets' orbits")
    parser.set_defaults(run=lambda _: PLANETS.rstrip())
