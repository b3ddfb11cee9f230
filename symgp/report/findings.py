"""What is known of a result, as the plain sentences that terminals, notebooks and reports share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from symgp.algebra.parsing import spell
from symgp.methods.record import Run
from symgp.report.unknowns import remarks

_MOST_SPANS = 10
_SHORTEST_SPAN = 3
# Predictions that differ by fewer deviations of the noise are not told apart by one row.
_DECISIVE_SEPARATION = 3


def findings(run: Run) -> list[tuple[str, str]]:
    """Labelled sentences: the evidence first, then the outliers and the diagnostics.

    They may hold a column's name, so a page must escape them.
    """
    result = run.result
    evidence, *diagnostics = result.evidence.lines()
    # The evidence only counts the suspect rows, which are listed here.
    listed = dict([_outliers(run)] if result.outliers else [])
    lines = [evidence, *listed.items(), *(line for line in diagnostics if line[0] not in listed)]
    on_unknowns = (*result.readings, *result.cautions, *remarks(result))
    lines += [("Unknowns", sentence) for sentence in on_unknowns]
    if run.times:
        named = (replace(scale, column=spell(scale.column)) for scale in run.times)
        lines.append(("Time", " ".join(map(str, named))))
    if sentences := result.units.sentences(run.target):
        lines.append(("Units", " ".join(sentences)))
    if result.is_users_choice:
        lines.append(("Choice", "The user chose this formula in place of the search's."))
    if result.loss_unit != 1:
        lines.append(("Losses", f"They are those of the target over {result.loss_unit:g}."))
    return lines


def _outliers(run: Run) -> tuple[str, str]:
    rows = run.result.outliers
    if len(rows) == 1:
        named = f"Row {rows[0]}, counted from 0, was"
    else:
        named = f"Rows {abridged(rows)}, counted from 0, were"
    if are_set_aside(run):
        return "Outliers", f"{named} set aside."
    return "Suspects", f"{named} fitted like the rest, though far from the others' curve."


def are_set_aside(run: Run) -> bool:
    """Whether there are outliers that the fit left out, and not just suspect rows that it kept."""
    diagnostics = run.result.evidence.diagnostics
    return bool(run.result.outliers) and not (diagnostics and diagnostics.suspects)


def abridged(rows: Sequence[int]) -> str:
    """Rising row numbers in words, with runs as spans and a long list cut short.

    >>> abridged([3, 4, 14, 15, 16, 17, 30])
    '3, 4, 14 to 17 and 30'
    >>> abridged(range(0, 100, 2))
    '0, 2, 4, 6, 8, 10, 12, 14, 16, 18 and 40 more'
    """
    spans: list[list[int]] = []
    for _, pairs in groupby(enumerate(rows), key=lambda pair: pair[1] - pair[0]):
        span = [row for _, row in pairs]
        spans += [span] if len(span) >= _SHORTEST_SPAN else [[row] for row in span]
    words = [f"{s[0]} to {s[-1]}" if len(s) > 1 else str(s[0]) for s in spans[:_MOST_SPANS]]
    if left_out := sum(map(len, spans[_MOST_SPANS:])):
        words.append(f"{left_out:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def where_to_measure(run: Run) -> str:
    """A sentence on the measurement that would best separate the rivals; empty if there is none."""
    advice = run.result.next_measurement
    if advice is None:
        return ""
    used = {symbol.name for rival in run.result.rivals for symbol in rival.expression.free_symbols}
    point = ", ".join(f"{spell(k)} = {v:.12g}" for k, v in advice.point.items() if k in used)
    sentence = f"A measurement at {point} would best separate the rivals"
    noise = f"the noise there is about {advice.deviation:.2g}"
    if max(map(abs, advice.separations)) < _DECISIVE_SEPARATION:
        return f"{sentence}, but {noise}, so it will take several."
    return f"{sentence}; {noise}."


def probability_text(probability: float) -> str:
    """A probability to two decimals, which is never shown as impossible or as certain.

    >>> [probability_text(p) for p in (0.0004, 0.314, 0.999)]
    ['< 0.01', '0.31', '> 0.99']
    """
    shown = f"{probability:.2f}"
    return {"0.00": "< 0.01", "1.00": "> 0.99"}.get(shown, shown)


def prediction_digits(run: Run) -> int:
    """Enough significant digits for the rivals' predictions to show a tenth of the noise."""
    advice = run.result.next_measurement
    assert advice is not None
    ratio = abs(advice.predictions[0]) / advice.deviation
    return min(max(len(f"{ratio:.0f}") + 1, 3), 17)
