"""What the subcommands that take formulas have in common."""

from __future__ import annotations

import re
from typing import Any

from symgp.cli.guess_options import add_guess_options


def add_equation_options(parser: Any) -> None:
    """Add the exact methods' options to a parser whose arguments are formulas."""
    add_guess_options(parser)
    # Otherwise -x^2 would be taken for an option.
    parser._negative_number_matcher = re.compile(r"-[^-]")
