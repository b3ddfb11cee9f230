"""Results and live progress in Jupyter."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape

from symgp.algebra.printing import text
from symgp.engine.result import Progress
from symgp.methods.record import Run
from symgp.report.equations import Typesetter
from symgp.report.numbers import measurement, number

_SECONDS_BETWEEN_UPDATES = 0.25
_LONGEST_PREVIEW = 200
_LEFT = ' style="text-align:left"'


def as_latex(run: Run) -> str:
    """The equation, for MathJax."""
    notation = Typesetter(run).notation
    right = notation.show(run.result.best.expression)
    return rf"$\displaystyle {notation.target.symbol} = {right}$"


def as_html(run: Run) -> str:
    """The equation with its constants, evidence and legend, above the front."""
    result, setter = run.result, Typesetter(run)
    notation = setter.notation
    equation = f"{notation.target.symbol} = {notation.show(setter.with_named_constants())}"
    constants = [
        _math(f"{notation.show(symbol)} = {measurement(constant.value, constant.standard_error)}")
        for symbol, constant in setter.constants.items()
    ]
    legend = [f"{_math(entry.symbol)} is {_text(entry.name)}" for entry in setter.unobvious()]
    legend += map(_math, setter.given_constants())
    program = result.program
    paragraphs = [
        _math(equation),
        ", ".join(constants),
        ", ".join(legend),
        _math(program.latex(run.names)) if program and program.definitions else "",
        escape(str(result.evidence)),
        *map(_text, result.claims),
    ]
    rows = [
        f"<tr><td>{index}{' ★' if formula.expression == result.best.expression else ''}</td>"
        f"<td>{formula.size}</td><td>{_math(number(formula.loss))}</td>"
        f"<td{_LEFT}>{_math(notation.show(formula.expression))}</td></tr>"
        for index, formula in enumerate(result.front)
    ]
    return "\n".join(
        [
            "<div>",
            *(f"<p>{paragraph}</p>" for paragraph in paragraphs if paragraph),
            f"<table><thead><tr><th>index</th><th>size</th><th>loss</th><th{_LEFT}>formula</th>",
            "</tr></thead><tbody>",
            *rows,
            "</tbody></table></div>",
        ]
    )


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
