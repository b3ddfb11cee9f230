"""What a scientist asks of a fit to measurements, as numbers and as sentences."""

from __future__ import annotations

from dataclasses import dataclass

SIGNIFICANCE = 0.01
"""A test finds fault with a fit if chance would do so less often than this."""

# Smaller p-values rest on the far tails of the noise, which no data shows.
_LEAST_P_VALUE = 1e-6
# Above the first p-value a test has found nothing at all; below the second, it hints at a fault.
_PLAIN_P_VALUE, _HINT_P_VALUE = 0.5, 0.05
# The error on fewer rows that were kept back is mostly luck.
_LEAST_UNUSED_ROWS = 10
# A form that is this many times likelier than the next is clearly better (Kass and Raftery 1995).
_CLEAR_ODDS, _MODEST_ODDS = 20, 3


@dataclass(frozen=True)
class Diagnostics:
    """Diagnostics describe the residuals of the formula as printed. What is unknown is None.

    `noise` names the noise's kind and size. `chi_squared` is known if errors were stated or the
    target is counts, and `chi_squared_p_value` is the chance of one as large. `structure_p_value`
    is the chance that noise would show as much structure, after allowing for the correlation
    between neighbouring rows if the noise `is_correlated`.

    `prediction_error` is the root mean square error on `predicted_rows` rows, with the constants
    fitted without them. If `is_cross_validated`, each row was left out in turn, but for the
    `unpredicted_rows`, each of which alone fixes a constant. `probability` is that of the chosen
    form, beside its `rivals`, of which the best has `next_probability`.
    `suspects` counts the rows that look like outliers, in a fit that sets none aside.

    `error_share` is the error over the target's standard deviation, or over each row's value if it
    `is_share_of_value`. It is the prediction error if `is_share_predicted`, or else the fit's own.

    >>> for label, sentence in Diagnostics(structure_p_value=0.4, prediction_error=0.0213,
    ...                                    predicted_rows=32).lines():
    ...     print(f"{label:10}{sentence}")
    Residuals No structure was found (p = 0.4).
    Error     0.0213 (root mean square) on 32 rows that the search did not use.
    """

    noise: str = ""
    chi_squared: float | None = None
    degrees_of_freedom: int = 0
    chi_squared_p_value: float | None = None
    structure_p_value: float | None = None
    is_correlated: bool = False
    prediction_error: float | None = None
    predicted_rows: int = 0
    is_cross_validated: bool = False
    probability: float | None = None
    next_probability: float = 0.0
    rivals: int = 0
    suspects: int = 0
    error_share: float | None = None
    is_share_of_value: bool = False
    unpredicted_rows: int = 0

    @property
    def has_structure(self) -> bool:
        """Whether the residuals follow the columns more than noise would."""
        return self.structure_p_value is not None and self.structure_p_value < SIGNIFICANCE

    @property
    def exceeds_errors(self) -> bool:
        """Whether the residuals are larger than the stated errors, or counting, would make them."""
        return self.chi_squared_p_value is not None and self.chi_squared_p_value < SIGNIFICANCE

    @property
    def is_share_predicted(self) -> bool:
        """Whether enough rows were predicted for the error on them to stand for the formula's."""
        return self.is_cross_validated or self.predicted_rows >= _LEAST_UNUSED_ROWS

    def lines(self) -> list[tuple[str, str]]:
        """A label of at most nine letters and a sentence, for each thing that is known."""
        sentences = {
            "Noise": self.noise and f"{self.noise[0].upper()}{self.noise[1:].rstrip('.')}.",
            "Fit": self._fit(),
            "Residuals": self._residuals(),
            "Suspects": self._suspects(),
            "Error": self._error(),
            "Form": self._form(),
        }
        return [(label, sentence) for label, sentence in sentences.items() if sentence]

    def _fit(self) -> str:
        if self.chi_squared is None or self.chi_squared_p_value is None:
            return ""
        size = f"{self.chi_squared:,.0f}" if 100 <= self.chi_squared < 1e9 else None
        freedom = f"{counted(self.degrees_of_freedom, 'degree')} of freedom"
        stated = f"Chi-squared is {size or f'{self.chi_squared:.3g}'} for {freedom}"
        if self.chi_squared_p_value > 1 - SIGNIFICANCE:
            return f"{stated}, which is smaller than the errors suggest."
        if self.exceeds_errors:
            verdict = "is more than the errors allow"
        elif self.chi_squared_p_value < _HINT_P_VALUE:
            verdict = "is suspiciously large for the errors"
        else:
            verdict = "the errors allow"
        return f"{stated}, which {verdict} ({_chance(self.chi_squared_p_value)})."

    def _residuals(self) -> str:
        if self.structure_p_value is None:
            return ""
        # This p-value is an upper bound, which often reaches 1.
        is_plain = self.structure_p_value > _PLAIN_P_VALUE
        chance = f"p > {_PLAIN_P_VALUE}" if is_plain else _chance(self.structure_p_value)
        if self.has_structure:
            return f"They have structure ({chance})."
        if self.is_correlated:
            return (
                "Neighbours are alike, from correlated noise or from a trend that the formula "
                f"misses. No other structure was found ({chance})."
            )
        return f"No structure was found ({chance})."

    def _suspects(self) -> str:
        if not self.suspects:
            return ""
        return f"The fit includes {counted(self.suspects, 'row')} far from the others' curve."

    def _error(self) -> str:
        if self.prediction_error is None:
            return ""
        error = f"{self.prediction_error:.3g} (root mean square)"
        rows = counted(self.predicted_rows, "row")
        if not self.is_cross_validated:
            return f"{error} on {rows} that the search did not use."
        stated = f"{error} on {rows} left out in turn, refitting the constants but not the form."
        if not self.unpredicted_rows:
            return stated
        more = counted(self.unpredicted_rows, "more row")
        return f"{stated} The others cannot predict {more}, on which a constant rests."

    def _form(self) -> str:
        if self.probability is None:
            return ""
        if not self.rivals:
            return "No other form that was found comes close."
        own, other = f"{self.probability:.2g}", f"{self.next_probability:.2g}"
        if self.probability >= _CLEAR_ODDS * self.next_probability:
            verdict = "Clearly better than"
        elif self.probability >= _MODEST_ODDS * self.next_probability:
            verdict = "Somewhat better than"
        elif _MODEST_ODDS * self.probability > self.next_probability:
            verdict = "The data cannot tell it from"
        else:
            verdict = "Worse than"
        return f"{verdict} the best other form that was found (probability {own} against {other})."


def _chance(p_value: float) -> str:
    return f"p < {_LEAST_P_VALUE:g}" if p_value < _LEAST_P_VALUE else f"p = {p_value:.2g}"


def counted(number: int, noun: str) -> str:
    """The number with its noun, in the singular or the plural."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
