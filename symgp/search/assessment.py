"""The evidence for the formula that a search chose."""

from __future__ import annotations

import math

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.constants.evidence import Evidence, Level
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import NoiseModel
from symgp.search.task import Task
from symgp.semantics.fitted import Fitted

# Enough rows to tell how finely the data was recorded.
_ROWS_FOR_DIGITS = 2000


def assess(
    task: Task, appraiser: Appraiser, as_found: sympy.Expr, chosen: Candidate, explains: bool
) -> Evidence:
    """The evidence, by the constants that the search found before held-out rows moved them."""
    count = 0 if task.held_out is None else len(task.held_out)
    rows = appraiser.data if task.held_out is None else task.rescaled(task.held_out)
    digits = digits_agreed(Fitted.of(InternTable().intern(as_found), rows), chosen.noise)
    judged = task.appraiser(task.data.rows(slice(_ROWS_FOR_DIGITS)).joined(rows)).appraise(as_found)
    if judged is not None and judged.fits_digits and chosen.fits_digits:
        data = task.rescaled(task.all_rows)
        if task.missed_rows(chosen.genome, data, appraiser.data) is None:
            return Evidence(Level.EXACT if count else Level.APPROXIMATE, count, digits)
    return Evidence(Level.APPROXIMATE if explains else Level.NONE, count, digits)


def digits_agreed(fitted: Fitted | None, noise: NoiseModel) -> float:
    """The digits to which a formula and the target agree, with rows weighted as in a fit."""
    if fitted is None:
        return 0.0
    target = fitted.data.target
    scale = np.sqrt(noise.least_squares_rows(fitted.data, fitted).weights) / (
        np.abs(target).max() or 1.0
    )
    miss = np.linalg.norm(fitted.residuals * scale)
    relative = miss / np.linalg.norm(target * scale) if miss else 0.0
    return max(0.0, -math.log10(relative + 1e-16)) if relative < math.inf else 0.0
