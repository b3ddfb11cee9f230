"""The sections of a report on one run."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import sympy

from symgp.algebra.parsing import spell
from symgp.algebra.primitives import BUILT_IN, PROTECTED, Primitive
from symgp.algebra.printing import text
from symgp.inference.noise_models import noise_models
from symgp.methods.record import Run
from symgp.report import tex
from symgp.report.equations import Typesetter
from symgp.report.findings import are_set_aside, findings, where_to_measure
from symgp.report.numbers import number, short
from symgp.report.plots import summary_panels
from symgp.report.story import Narrator
from symgp.report.tex import Tex
from symgp.semantics.dataset import Dataset
from symgp.taylor.analysis import analyze
from symgp.taylor.report import Style, score_of

_MOST_CORRELATED = 8
_MOST_UNBROKEN_ROWS = 12
_LONGEST_SETTING = 1500
_LONGEST_UNWRAPPED_NAME = 30
_RAGGED = r">{\raggedright\arraybackslash}p{%s\linewidth}"
_PANELS = {
    "fit": "the formula",
    "front": "the least loss at each size",
    "convergence": "the best loss as the search went on",
}
_NO_ROWS = (
    r"The model was saved without them, so this report leaves out the data's points, the "
    r"residuals, the impacts and the Taylor features. To add those, name the table with "
    r"\texttt{symgp report -{}-data}, or pass \texttt{X} and \texttt{y} to \texttt{report}."
)


def sections(setter: Typesetter, figures: Mapping[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Each section's title and paragraphs. `figures` has the file of each kind of plot."""
    yield "Formula", list(_formula(setter))
    evidence = list(_evidence(setter, figures.get("summary")))
    tree = [_tree(figures["tree"])] if "tree" in figures else []
    has_front = len(setter.run.result.front) > 1
    yield "Evidence", evidence if has_front else evidence + tree
    if len(setter.run.result.rivals) > 1:
        yield "Rivals", list(_rivals(setter, figures.get("rivals")))
    if has_front:
        yield "Simpler and closer formulas", [*_front(setter), *tree]
    if setter.run.result.derivation is not None:
        yield "How it was found", [_story(setter)]
    yield "Data", list(_data(setter))
    if setter.run.sample is not None:
        yield "Taylor features of the data", list(_taylor(setter))
    yield "Repeating the search", list(_repeating(setter))


def _formula(setter: Typesetter) -> Iterator[str]:
    result = setter.run.result
    opening = f"The formula for {tex.math(setter.notation.target.symbol)} is"
    yield f"{opening}\n{setter.equation(named=True)}\n{setter.legend()} {_domain(setter)}"
    if setter.constants:
        yield "Its constants were fitted to the data. The errors are those of the linearised fit."
        if any(constant.profile for constant in result.constants):
            yield "Where those mislead, the intervals come from the profile likelihood."
        yield setter.constants_table(long=True)
        yield from _correlations(setter)
    if result.program is not None and result.program.definitions:
        yield f"It was found as a program with definitions:\n{setter.program(result.program)}"


def _domain(setter: Typesetter) -> str:
    domain = setter.run.result.domain
    if domain is sympy.true:
        return "The formula is defined for all real values."
    parts = sympy.ordered(domain.args) if isinstance(domain, sympy.And) else [domain]
    conditions = [setter.notation.show(part) for part in parts]
    if not all(map(setter.fits, conditions)):
        return f"The formula is defined where {_verbatim(text(domain, setter.run.names))}."
    return f"The formula is defined where {' and '.join(map(tex.math, conditions))}."


def _correlations(setter: Typesetter) -> Iterator[str]:
    """A table of the constants' correlations, if there are a few and all are known."""
    covariance = setter.run.result.covariance
    with np.errstate(all="ignore"):
        deviations = np.sqrt(np.diagonal(covariance))
        matrix = covariance / deviations / deviations[:, None]
    if 1 < len(matrix) <= _MOST_CORRELATED and np.isfinite(matrix).all():
        names = [tex.math(setter.notation.show(symbol)) for symbol in setter.constants]
        rows = []
        for row, name in enumerate(names[1:], 1):
            below_diagonal = [tex.math(f"{value:z.3f}") for value in matrix[row, :row]]
            rows.append([name, *below_diagonal, *[""] * (len(names) - 1 - row)])
        yield _centred(tex.table(["Correlation", *names[:-1]], rows))


def _evidence(setter: Typesetter, figure: str | None) -> Iterator[str]:
    run = setter.run
    loss = tex.math(number(run.result.best.loss))
    rows = "all rows but the outliers" if are_set_aside(run) else "all rows"
    yield f"{run.result.evidence.latex()} On {rows} the loss, {_loss_name(run)}, is {loss}."
    if details := findings(run)[1:]:
        yield _centred(tex.table([], details, align=f"l{_RAGGED % 0.8}"))
    if run.result.claims:
        items = "\n".join(rf"\item{{}} {tex.escape(claim)}" for claim in run.result.claims)
        yield f"Of what was declared beforehand:\n\\begin{{itemize}}\n{items}\n\\end{{itemize}}"
    if figure is None:
        return
    if run.sample is None:
        panels = ", and ".join(_PANELS[kind] for kind in summary_panels(run, run.formula()))
        yield _figure(figure, f"Without the rows: {panels}.")
        return
    shown = len(run.sample)
    sample = f", on {shown:,} of the {run.rows:,} rows" if shown < run.rows else ""
    marks = _marks(run)
    if run.result.form is not None:
        yield _figure(figure, f"The fit and its residuals{sample}.{marks}")
        return
    yield _figure(
        figure,
        f"Above, the fit and its residuals{sample}.{marks} Below, the least loss at each size, "
        "with a star on the chosen formula, and the best formula's loss as the search went on.",
    )


def _marks(run: Run) -> str:
    """What a caption must say of the outliers' marks, after a space."""
    if not run.is_outlier.any():
        return ""
    kind = "Outliers" if are_set_aside(run) else "Suspect rows"
    return f" {kind} are crosses, or triangles at the frame if they are off the scale."


def _rivals(setter: Typesetter, figure: str | None) -> Iterator[str]:
    yield (
        "The data cannot rule out these formulas, of which the first was chosen. Each has the "
        "probability that its form is the right one, if one of them is. The bands allow for them."
    )
    if advice := where_to_measure(setter.run):
        yield tex.escape(f"{advice} The table has what each predicts there.")
    table = setter.rivals_table(predicting=True)
    is_long = table.count(r"\\") > _MOST_UNBROKEN_ROWS
    yield setter.rivals_table(long=True, predicting=True) if is_long else _centred(table)
    if figure is not None:
        data = "" if setter.run.sample is None else " and the data"
        yield _figure(figure, f"The likeliest rivals{data}, each less the chosen formula.")


def _loss_name(run: Run) -> str:
    if run.has_errors:
        return r"$\chi^2$ per row under the stated uncertainties"
    any_rows = Dataset.of("x", np.ones((1, 1)), np.ones(1))  # The name is the same for all data.
    return noise_models(any_rows, run.settings.loss)[0].loss_name


def _tree(file: str) -> str:
    return _figure(
        file,
        "The formula's tree. A node's impact is the magnitude of the mean, over the rows, of "
        "the formula's derivative with respect to that node's value.",
    )


def _front(setter: Typesetter) -> Iterator[str]:
    yield (
        "No formula that was found is both smaller and closer to the data than one of these. "
        r"The size counts the nodes of its tree, and $\star$ marks the chosen one."
    )
    yield setter.front_table(long=True, numbered=True)


def _story(setter: Typesetter) -> str:
    notation, run = setter.notation, setter.run

    def show(expr: sympy.Basic, is_equation: bool = False) -> str:
        notation.adopt(sorted(symbol.name for symbol in expr.free_symbols))
        source = f"{notation.target.symbol} = " * is_equation + notation.show(expr)
        plain = f"{spell(run.target)} = " * is_equation + text(expr, run.names)
        return tex.math(source) if setter.fits(source) else _verbatim(plain)

    target = tex.math(notation.target.symbol)
    taken = [*run.names, *(entry.symbol for entry in notation.entries)]
    narrator = Narrator(run, target, taken, show, lambda expr: show(expr, is_equation=True))
    items = "\n".join(rf"\item {sentence}" for sentence in narrator.sentences())
    return f"\\begin{{enumerate}}\\raggedright\n{items}\n\\end{{enumerate}}"


def _data(setter: Typesetter) -> Iterator[str]:
    run = setter.run
    used = {symbol.name for symbol in run.result.best.expression.free_symbols}
    roles = ["target", *("used" if name in used else "not used" for name in run.inputs)]
    if run.sample is None:
        ranges = [(), *run.ranges]
    else:
        ranges = [(c.min(), c.max()) for c in (run.sample.target, *run.sample.columns)]
    rows = [
        [tex.math(entry.symbol), _breakable(entry.name), role]
        + ([tex.math(short(end, 4)) for end in ends] or [Tex("")] * 2)
        for entry, role, ends in zip(setter.notation.entries, roles, ranges, strict=False)
    ]
    is_wide = max(len(ascii(name)) for name in (run.target, *run.inputs)) > _LONGEST_UNWRAPPED_NAME
    align = f"c{_RAGGED % 0.36 if is_wide else 'l'}lrr"
    count = f"The table has {run.rows:,} {'row' if run.rows == 1 else 'rows'}."
    yield f"{count} {_NO_ROWS}" if run.sample is None else count
    ends = ["Roughly from", "to"] if run.sample is None else ["Least", "Greatest"]
    yield _table(["Symbol", "Column", "Role", *ends], rows, align)


def _taylor(setter: Typesetter) -> Iterator[str]:
    data = setter.run.held_rows
    columns = dict(zip(setter.run.inputs, data.columns, strict=False))
    analysis = analyze(columns, data.target, sample_weight=data.weights)
    style = Style(setter.notation.show, r"\{%s\}", "$%s$", r"\dots")
    rows = [
        [Tex(label), Tex(found.value.replace(", ", r",\allowbreak\ ")), score_of(found)]
        for label, found in analysis.rows(style)
        if found.value != "unknown"
    ]
    yield (
        "These are read from polynomials fitted to the data, without the formula. "
        "Confidence runs from 0 to 1, and what the data cannot tell is left out."
    )
    header = ["Feature", "Value", "Confidence"]
    yield _table(header, rows, f"l{_RAGGED % 0.52}r")


def _repeating(setter: Typesetter) -> Iterator[str]:
    run, spent = setter.run, setter.run.result.statistics
    searched = f"The search scored {spent.evaluations:,} formulas in"
    yield tex.escape(
        f"{'The fit took' if run.result.form is not None else searched} "
        f"{spent.seconds:.2f} s, and stopped "
        f"because {run.result.stop_reason}. The same data, seed, settings and versions give the "
        "same result, unless a time limit or an interruption ends the search."
    )
    settings = {"seed": run.seed, **_fields(run.settings)}
    formula = f"{spell(run.target)} = {text(run.result.best.expression, run.names)}"
    rows = [
        *([name, _verbatim(_described(v))] for name, v in settings.items() if not _is_unset(v)),
        ["versions", ", ".join(f"{library} {version}" for library, version in run.versions)],
    ]
    yield tex.table(["Setting", "Value"], rows, align=f"l{_RAGGED % 0.72}", long=True)
    yield "With every digit, the formula is"
    yield rf"{{\raggedright {_verbatim(formula)}\par}}"


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, tuple | list | dict) and not value)


def _described(value: Any) -> str:
    """A setting as text, without the addresses of a `repr`, so that a report is repeatable."""
    if isinstance(value, Primitive):
        is_ours = value == (BUILT_IN | PROTECTED).get(value.name)
        return value.name if is_ours else f"{value.name}: {value.form}"
    if isinstance(value, sympy.Basic):
        return text(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        given = (f"{k}={_described(v)}" for k, v in _fields(value).items() if not _is_unset(v))
        return f"{type(value).__name__}({', '.join(given)})"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {_described(item)}' for key, item in value.items())}}}"
    if isinstance(value, tuple | list):
        listed = ", ".join(map(_described, value))
        is_cut = len(listed) > _LONGEST_SETTING
        return f"[{listed[:_LONGEST_SETTING]}…]" if is_cut else f"[{listed}]"
    if callable(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return str(value)


def _verbatim(words: str) -> Tex:
    """Text in a typewriter font, which can be copied from the page."""
    source = _breakable(words).replace(r"\_", r"\char95{}").replace("{`}", r"\char18{}")
    return Tex(rf"{{\small\ttfamily {source}}}")


def _breakable(words: str, longest: int = 24) -> Tex:
    """Text in which a long word may break over lines."""
    return Tex(
        " ".join(
            r"\allowbreak{}".join(map(tex.escape, word))
            if len(word) > longest
            else tex.escape(word)
            for word in words.split()
        )
    )


def _table(header: list[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """A table that stays on one page if it is short."""
    is_long = len(rows) > _MOST_UNBROKEN_ROWS
    source = tex.table(header, rows, align=align, long=is_long)
    return source if is_long else _centred(source)


def _centred(source: str) -> str:
    return f"\\begin{{center}}\n{source}\n\\end{{center}}"


def _figure(file: str, caption: str) -> str:
    """A floating figure, which is shrunk further only if it is too wide for the page."""
    return "\n".join(
        [
            r"\begin{figure}[!htbp]\centering",
            rf"\sbox0{{\includegraphics[scale=0.78]{{{file}}}}}",
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
            rf"\caption{{{tex.escape(caption)}}}",
            r"\end{figure}",
        ]
    )
