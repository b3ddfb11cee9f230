"""Results and live progress in Jupyter."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape

from symgp.algebra.printing import text
from symgp.engine.result import Progress
from symgp.methods.record import Run
from symgp.report.equations import Typesetter
from symgp.report.findings import findings, prediction_digits, probability_text, where_to_measure
from symgp.report.numbers import measurement, number

_SECONDS_BETWEEN_UPDATES = 0.25
_LONGEST_PREVIEW = 200
_LEFT = ' style="text-align:left"'


def as_latex(run: Run) -> str:
    """The equation, for MathJax."""
    return rf"$\displaystyle {_equation(Typesetter(run), named=False)}$"


def _equation(setter: Typesetter, named: bool) -> str:
    """The formula and its definitions on one line."""
    sides = setter.sides(named=named)
    return r", \quad ".join(f"{left} = {setter.notation.show(right)}" for left, right in sides)


def as_html(run: Run) -> str:
    """The equation with its constants, legend and evidence, above the rivals and the front."""
    result, setter = run.result, Typesetter(run)
    notation = setter.notation
    constants = [
        _math(f"{notation.show(symbol)} = {measurement(constant.value, constant.standard_error)}")
        + ("" if constant.unit in (None, "1") else f" {_prose(str(constant.unit))}")
        for symbol, constant in setter.constants.items()
    ]
    legend = [f"{_math(entry.symbol)} is {_text(entry.name)}" for entry in setter.unobvious()]
    legend += map(_math, setter.given_constants())
    program = result.program
    paragraphs = [
        _math(_equation(setter, named=True)),
        ", ".join(constants),
        ", ".join(legend),
        _math(program.latex(run.names)) if program and program.definitions else "",
    ]
    front = [
        (
            f"{index}{' ★' if formula.expression == result.best.expression else ''}",
            str(formula.size),
            _math(number(formula.loss)),
            _math(notation.show(formula.expression)),
        )
        for index, formula in enumerate(result.front)
    ]
    return "\n".join(
        [
            "<div>",
            *(f"<p>{paragraph}</p>" for paragraph in paragraphs if paragraph),
            _table((), [(f"<b>{label}</b>", _prose(words)) for label, words in findings(run)]),
            *(f"<p>{_text(claim)}</p>" for claim in result.claims),
            *(_rivals(setter) if len(result.rivals) > 1 else []),
            _table(("index", "size", "loss", "formula"), front),
            "</div>",
        ]
    )


def _rivals(setter: Typesetter) -> Iterator[str]:
    run, advice = setter.run, setter.run.result.next_measurement
    columns = {
        "rival": [str(place) for place in range(len(run.rivals))],
        "probability": [escape(probability_text(rival.probability)) for rival in run.rivals],
    }
    if advice is not None:
        digits = prediction_digits(run)
        columns["predicts"] = [_math(number(value, digits)) for value in advice.predictions]
    columns["formula"] = [_math(setter.notation.show(rival.expression)) for rival in run.rivals]
    yield _table(tuple(columns), zip(*columns.values(), strict=True))
    if advice is not None:
        yield f"<p>{_prose(where_to_measure(run))}</p>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of HTML cells, whose last column is set left."""

    def line(cells: Sequence[str], tag: str) -> str:
        first = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells[:-1])
        return f"<tr>{first}<{tag}{_LEFT}>{cells[-1]}</{tag}></tr>"

    head = f"<thead>{line(header, 'th')}</thead>" if header else ""
    return "\n".join([f"<table>{head}<tbody>", *(line(r, "td") for r in rows), "</tbody></table>"])


def _prose(sentence: str) -> str:
    """A sentence that may hold a column's name, as code if MathJax could take that for math."""
    return _text(sentence) if "$" in sentence or "\\" in sentence else escape(sentence)


def _math(source: str) -> str:
    return rf"$\displaystyle {escape(source)}$"


def _text(words: str) -> str:
    """A user's words as HTML code, within which MathJax looks for no dollar signs."""
    return f"<code>{escape(words)}</code>"


@contextmanager
def live_progress() -> Iterator[Callable[[Progress], None] | None]:
    """An `on_progress` that keeps one line of a notebook up to date; None outside notebooks.

    The line appears only once a search has taken a moment, and is emptied at the end.
    """
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        yield None
        return
    handle, next_update = None, _SECONDS_BETWEEN_UPDATES

    def show(progress: Progress) -> None:
        nonlocal handle, next_update
        if progress.seconds < next_update:
            return
        next_update = progress.seconds + _SECONDS_BETWEEN_UPDATES
        formula = text(progress.expression)
        if len(formula) > _LONGEST_PREVIEW:
            formula = formula[:_LONGEST_PREVIEW] + "…"
        counts = f"{progress.seconds:.0f} s, {progress.evaluations:,} formulas"
        status = f"{counts}, loss {progress.loss:.3g}: "
        line = {"text/plain": status + formula, "text/html": status + _text(formula)}
        if handle is None:
            handle = ipython.display.display(line, raw=True, display_id=True)
        else:
            handle.update(line, raw=True)

    try:
        yield show
    finally:
        if handle is not None:
            handle.update({"text/plain": "", "text/html": ""}, raw=True)
