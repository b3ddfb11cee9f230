"""Why a run ended."""

from __future__ import annotations

from enum import StrEnum


class StopReason(StrEnum):
    """A stop reason is also the end of the sentence "It stopped because ...".

    It prints and compares as that text.

    >>> StopReason.INTERRUPTED == "it was interrupted"
    True
    """

    EVALUATION_LIMIT = "the evaluation limit was reached"
    TIME_LIMIT = "the time limit was reached"
    WORK_DONE = "the default amount of work was done"
    LAST_GENERATION = "the last generation was reached"
    INTERRUPTED = "it was interrupted"
    UNFINISHED = "it was still running"
    NO_VALID_FORMULA = "no valid formula was found"

    EXACT_FIT = "an exact fit was found"
    FIT_TO_PRECISION = "a fit to the data's precision was found"
    FIT_TO_TWELVE_DIGITS = "a fit to about 12 digits was found"
    ONLY_NOISE_LEFT = "the residual looks like noise and nothing simpler turned up"
    LINEAR_ALGEBRA_DONE = "the linear algebra was done"
    DECIDED_EXACTLY = "linear algebra gave a formula that holds on every row"
    POLYNOMIAL_FITS = "a low-order polynomial fits"
    FORMULA_FITTED = "the given formula was fitted"
    TEMPLATE_STUCK = "no part of the template could be improved"

    TARGET_LOSS = "the target loss was met"
    TARGET_FITNESS = "the target fitness was reached"
    INFINITE_FITNESS = "no fitness can beat an infinite one"
    NO_IMPROVEMENT = "nothing better was being found"
    ONE_CLASS = "there is only one class"

    def __repr__(self) -> str:
        return repr(self.value)

    def with_remark(self, remark: str) -> StopReason:
        """The same reason, with a remark after a semicolon.

        >>> noted = StopReason.TIME_LIMIT.with_remark("it left out 2 rows")
        >>> noted, noted.name
        ('the time limit was reached; it left out 2 rows', 'TIME_LIMIT')
        """
        return StopReason(f"{self}; {remark}")

    @classmethod
    def _missing_(cls, value: object) -> StopReason | None:
        sentence, _, remark = str(value).partition("; ")
        if not remark:
            return None
        noted = str.__new__(cls, value)
        noted._name_, noted._value_ = cls(sentence).name, str(value)
        return noted
