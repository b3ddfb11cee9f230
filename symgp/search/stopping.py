"""When the default search has nothing more to find.

Any smooth function can be approximated to a few digits for each free constant, so a close fit
convinces only if it has many more digits than that. Otherwise the search goes on for a while,
looking for something simpler.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from symgp.engine.stop_reason import StopReason
from symgp.inference.appraisal import Candidate
from symgp.search import tuning


class Patience(NamedTuple):
    """Patience is the `work` to spend without a real gain, and the `reason` for stopping then."""

    work: float
    reason: StopReason


def patience(
    best: Candidate, correlation: float, rows: int, is_rounded: bool, found_after: float
) -> Patience | None:
    """The patience that the best formula calls for, or None if only the budget should end it.

    `correlation` is that of neighbouring residuals, and `found_after` the work that finding the
    formula took. `is_rounded` says that the data was recorded to fewer digits than a double has.
    """
    constants = best.long_constants
    for_constants = tuning.PATIENCE_PER_CONSTANT * constants + found_after
    if best.fits_doubles:
        cancels = best.error > tuning.CANCELLING_ERROR
        is_suspect = cancels and constants > tuning.CANCELLING_CONSTANTS
        work = max(_work_after_exact_fit(constants, rows), for_constants * is_suspect)
        return Patience(work, StopReason.EXACT_FIT)
    if best.fits_digits:
        digits = -math.log10(best.error + 1e-300) / 2
        convinces = digits >= tuning.DIGITS_PER_CONSTANT * constants
        is_tiny = best.complexity <= tuning.TINY_COMPLEXITY
        work = 0.0 if convinces else tuning.EVIDENT_PATIENCE if is_tiny else for_constants
        return Patience(work, StopReason.FIT_TO_PRECISION)
    if best.is_exact:
        return Patience(tuning.LEAST_PATIENCE + for_constants, StopReason.FIT_TO_TWELVE_DIGITS)
    if (
        not is_rounded
        and best.error < tuning.FAINTEST_NOISE
        and constants > tuning.CONVINCING_CONSTANTS
    ):
        return None
    standard_error = 1 / math.sqrt(min(rows, tuning.CORRELATION_ROWS))
    if correlation > 3 * standard_error + tuning.CORRELATION_ALLOWANCE:
        return None
    if is_evident(best):
        return Patience(tuning.EVIDENT_PATIENCE, StopReason.ONLY_NOISE_LEFT)
    noise_is_credible = rows >= tuning.ROWS_TO_SHOW_STRUCTURE or is_rounded
    work = tuning.NOISE_PATIENCE if noise_is_credible else tuning.FEW_ROWS_PATIENCE
    work += tuning.PATIENCE_PER_ERROR * min(best.error, 1.0)
    return Patience(work + tuning.PATIENCE_PER_WORK * found_after, StopReason.ONLY_NOISE_LEFT)


def is_evident(best: Candidate) -> bool:
    """Whether it is so short and so close that no other form could be likelier."""
    is_short = best.complexity <= tuning.EVIDENT_COMPLEXITY and best.long_constants <= 1
    return is_short and best.error < tuning.EVIDENT_ERROR


def _work_after_exact_fit(constants: int, rows: int) -> float:
    has_many_rows = rows >= tuning.ROWS_TO_CONVINCE
    most = tuning.CONVINCING_CONSTANTS if has_many_rows else tuning.CONVINCING_ON_FEW_ROWS
    if constants <= most:
        return 0.0
    excess = min(constants - tuning.CONVINCING_ON_FEW_ROWS - 1, 20)  # Any more outlasts a budget.
    return tuning.EXACT_PATIENCE * 2 ** (excess / tuning.CONSTANTS_PER_DOUBLING)
