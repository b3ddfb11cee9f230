"""A run's equation, front, constants and legend, as LaTeX to put in a paper."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

import sympy

from symgp.algebra.parsing import parse
from symgp.algebra.programs.program import Program
from symgp.inference.uncertainty import Constant, Status
from symgp.methods.record import Run
from symgp.report import tex
from symgp.report.findings import prediction_digits, probability_text
from symgp.report.lines import LineBreaker, width
from symgp.report.notation import ColumnSymbol, Notation
from symgp.report.numbers import measurement, number, short
from symgp.report.repeats import with_definitions
from symgp.report.substitution import substituted
from symgp.report.tex import Tex
from symgp.report.unknowns import interval_digits

LINE_EMS = 34.0
"""The width of a line in LaTeX's standard article class."""
_NARROWEST_LINE = 12.0
_EQUATION_NUMBER_EMS, _NUMBER_COLUMN_EMS = 4.0, 6.0
_SMALLEST_PERCENTAGE = 1e-4  # A smaller relative error reads better as a power of ten.
_POWER = re.compile(r"\^([\d.]+|\(\d+/\d+\))")


def named_in(run: Run) -> list[str]:
    """The columns, the named constants, and the parameters of the user's own formula."""
    return [*run.names, *(constant.name for constant in run.result.constants if constant.name)]


class Typesetter:
    """A typesetter writes the parts of one run as LaTeX, all in one notation.

    `line` is the width available, in ems.
    """

    def __init__(
        self, run: Run, symbols: Mapping[str, str] | None = None, line: float = LINE_EMS
    ) -> None:
        if not line >= _NARROWEST_LINE:
            raise ValueError(f"a line must be at least {_NARROWEST_LINE:g} ems wide, not {line}")
        self.run, self._line = run, line
        self.notation = Notation(named_in(run), run.target, symbols)
        numbered = self.notation.series("ckabqs")
        self.constants: dict[sympy.Symbol, Constant] = {
            sympy.Symbol(constant.name) if constant.name else next(numbered): constant
            for constant in run.result.constants
        }

    def fits(self, source: str) -> bool:
        """Whether math fits on a line."""
        return width(source) <= self._line

    def sides(
        self, index: int | None = None, named: bool = False, definitions: bool = True
    ) -> list[tuple[str, sympy.Basic]]:
        """The target's symbol with a formula, then each repeated part's symbol with that part.

        The formula is the chosen one, or the front's at `index`. With `named`, the chosen one has
        c_1, c_2, ... for its floats, or its own parameters, as in `constants_table`.
        """
        expr, form, notation = self.run.formula(index), self.run.result.form, self.notation
        if named and expr != self.run.result.best.expression:
            raise ValueError("only the chosen formula has named constants; leave out the index")
        expr = form if named and form is not None else expr
        taken = [word for entry in notation.entries for word in (entry.name, entry.symbol)]
        program = with_definitions(expr, taken) if definitions else Program((), (expr,))
        notation.adopt([name for name, _ in program.definitions])
        sides = [(notation.target.symbol, program.output)]
        sides += [(notation.show(sympy.Symbol(k)), body.expr) for k, body in program.definitions]
        if named and form is None:
            return [(left, self._with_named_floats(right)) for left, right in sides]
        return sides

    def _with_named_floats(self, expr: sympy.Basic) -> sympy.Basic:
        floats = {
            number: symbol if float(number) == constant.value else -symbol
            for number in expr.atoms(sympy.Float)
            for symbol, constant in self.constants.items()
            if abs(float(number)) == abs(constant.value)
        }
        return substituted(expr, floats)

    def equation(
        self,
        index: int | None = None,
        named: bool = False,
        label: str | None = None,
        definitions: bool = True,
    ) -> Tex:
        """Those `sides` as a display."""
        return self._displayed(self.sides(index, named, definitions), label)

    def program(self, program: Program, label: str | None = None) -> Tex:
        """The main program, then each definition."""
        sides = [
            (
                sympy.Function(name)(*body.variables) if body.variables else sympy.Symbol(name),
                body.expr,
            )
            for name, body in program.definitions
        ]
        parts = [*program.main, *(side for pair in sides for side in pair)]
        self.notation.adopt(sorted({s.name for part in parts for s in part.atoms(sympy.Symbol)}))
        target, several = self.notation.target.symbol, len(program.main) > 1
        outputs = [
            (rf"\mathrm{{main}}_{{{place}}}" if several else target, output)
            for place, output in enumerate(program.main)
        ]
        definitions = [(self.notation.show(left), right) for left, right in sides]
        return self._displayed(outputs + definitions, label)

    def _displayed(self, equations: list[tuple[str, sympy.Basic]], label: str | None) -> Tex:
        """The equations as one display, numbered on the last line of the first."""
        margin = _EQUATION_NUMBER_EMS + max(width(f"{left} =") for left, _ in equations)
        breaker = LineBreaker(self.notation, max(self._line - margin, _NARROWEST_LINE / 2))
        blocks = []
        for left, right in equations:
            lines, parts = breaker.broken(right)
            blocks += [(left, lines), *parts]
        mark = tex.labelled(label)
        if len(blocks) == 1 and len(blocks[0][1]) == 1:
            left, (line,) = blocks[0]
            return Tex(f"\\begin{{equation}}{mark}\n{left} = {line}\n\\end{{equation}}")
        rows = [
            rf"&\quad {line}" if place else f"{left} &= {line}"
            for left, lines in blocks
            for place, line in enumerate(lines)
        ]
        numbered = len(blocks[0][1]) - 1
        body = " \\\\\n".join(
            row + (mark if place == numbered else r" \notag") for place, row in enumerate(rows)
        )
        return Tex(f"\\begin{{align}}\n{body}\n\\end{{align}}")

    def front_table(
        self,
        caption: str | None = None,
        label: str | None = None,
        long: bool = False,
        numbered: bool = False,
    ) -> Tex:
        """The best formula at each size with its loss. A star marks the chosen one."""
        front, best = self.run.result.front, self.run.result.best.expression
        columns = {
            "Index": [str(index) for index in range(len(front))],
            "Size": [rf"\star\ {f.size}" if f.expression == best else str(f.size) for f in front],
            "Loss": [number(formula.loss) for formula in front],
        }
        if not numbered:
            del columns["Index"]
        header, rows = self._formula_rows(columns, [formula.expression for formula in front])
        align = "rrll" if numbered else "rll"
        return tex.table(header, rows, align=align, caption=caption, label=label, long=long)

    def rivals_table(
        self,
        caption: str | None = None,
        label: str | None = None,
        long: bool = False,
        predicting: bool = False,
    ) -> Tex:
        """The rivals with their probabilities, and if `predicting`, their next measurements."""
        rivals, advice = self.run.rivals, self.run.result.next_measurement
        columns = {"Probability": [probability_text(rival.probability) for rival in rivals]}
        if predicting and advice is not None:
            digits = prediction_digits(self.run)
            columns["Predicts"] = [number(value, digits) for value in advice.predictions]
        header, rows = self._formula_rows(columns, [rival.expression for rival in rivals])
        align = "r" * len(columns) + "l"
        return tex.table(header, rows, align=align, caption=caption, label=label, long=long)

    def _formula_rows(
        self, columns: Mapping[str, Sequence[str]], formulas: Sequence[sympy.Expr]
    ) -> tuple[list[str], list[list[str]]]:
        """A table's header and rows: columns of math, then formulas that are broken over lines."""
        limit = max(self._line - _NUMBER_COLUMN_EMS * len(columns), _NARROWEST_LINE / 2)
        breaker = LineBreaker(self.notation, limit)
        rows: list[list[str]] = []
        for formula, *cells in zip(formulas, *columns.values(), strict=True):
            lead = [tex.math(cell) for cell in cells]
            if rows:
                lead[0] = Tex(rf"\addlinespace {lead[0]}")
            lines, parts = breaker.broken(formula)
            for symbol, (first, *rest) in parts:
                lines += [f"{symbol} = {first}", *(rf"\quad {line}" for line in rest)]
            for place, line in enumerate(lines):
                numbers = [""] * len(lead) if place else lead
                rows.append([*numbers, tex.math(rf"\displaystyle {line}")])
        return [*columns, tex.join("Formula for ", tex.math(self.notation.target.symbol))], rows

    def constants_table(
        self, caption: str | None = None, label: str | None = None, long: bool = False
    ) -> Tex:
        """Each fitted constant with its standard error; empty if the formula has none."""
        if not self.constants:
            return Tex("")
        rows = [
            [
                tex.math(self.notation.show(symbol)),
                tex.math(_estimate(constant)),
                _relative_error(constant),
            ]
            for symbol, constant in self.constants.items()
        ]
        for each in self.run.result.combinations:
            formula = self.notation.show(parse(each.name, named_in(self.run)))
            estimate = measurement(each.value, each.standard_error)
            rows.append([tex.math(formula), tex.math(estimate), _relative_error(each)])
        header = ["Constant", "Value ± standard error", "Relative error"]
        listed = [*self.constants.values(), *self.run.result.combinations]
        if any(each.profile for each in listed):
            header.append("95% interval")
            for row, each in zip(rows, listed, strict=True):
                row.append(_interval(each))
        units = [constant.unit for constant in self.constants.values()]
        if any(units):
            header.insert(2, "Unit")
            for place, row in enumerate(rows):
                row.insert(2, _unit(units[place]) if place < len(units) else "")
        align = "c".ljust(len(header), "l")
        return tex.table(header, rows, align=align, caption=caption, label=label, long=long)

    def unobvious(self) -> list[ColumnSymbol]:
        """The target and the listed formulas' columns whose symbols are not their names."""
        formulas = [right for _, right in self.sides(named=True, definitions=False)]
        formulas += [formula.expression for formula in self.run.result.front]
        formulas += [rival.expression for rival in self.run.result.rivals]
        used = {symbol.name for formula in formulas for symbol in formula.free_symbols}
        return [
            entry
            for entry in self.notation.entries
            if not entry.is_obvious and (entry.name in used or entry is self.notation.target)
        ]

    def given_constants(self) -> list[str]:
        """An equation for each named constant that the user gave."""
        show = self.notation.show
        return [f"{show(sympy.Symbol(k))} = {short(v)}" for k, v in self.run.constants.items()]

    def legend(self) -> Tex:
        """A sentence on those symbols and constants; empty if there are none."""
        phrases = [tex.join(tex.math(e.symbol), f" is “{e.name}”") for e in self.unobvious()]
        phrases += map(tex.math, self.given_constants())
        listed = " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
        return Tex(f"Here {listed}." if phrases else "")


def _unit(unit: str | None) -> Tex:
    """A unit as text, with its numeric powers raised."""
    parts = _POWER.split(unit or "not determined")
    return tex.join(
        *(tex.math(f"^{{{p.strip('()')}}}") if place % 2 else p for place, p in enumerate(parts))
    )


def _estimate(constant: Constant) -> str:
    """A value with its error. One that the data leaves open deserves few digits."""
    if constant.status is not Status.FITTED and constant.standard_error == math.inf:
        return number(constant.value)
    return measurement(constant.value, constant.standard_error)


def _interval(constant: Constant) -> str:
    if constant.status in (Status.FIXED, Status.UNDETERMINED):
        return ""
    low, high = (number(end, interval_digits(constant)) for end in constant.interval())
    return tex.join(tex.math(low), " to ", tex.math(high))


def _relative_error(constant: Constant) -> str:
    if constant.status is not Status.FITTED:
        return str(constant.status)
    if not math.isfinite(constant.standard_error) or not constant.value:
        return "not determined"
    share = constant.standard_error / abs(constant.value)
    if share >= _SMALLEST_PERCENTAGE:
        return tex.math(number(100 * share, 2) + r"\,\%")
    return tex.math(number(share, 2))
