"""How the chosen formula was found, as the sentences that terminals and reports share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

import sympy
from sympy.core.function import AppliedUndef

from symgp.algebra.parsing import spell
from symgp.algebra.printing import text
from symgp.methods.record import Run
from symgp.report.repeats import free_stems
from symgp.report.substitution import substituted
from symgp.semantics.derivation import Advance, Hint, Proposer, Route

_HINTS = {
    Hint.ABSOLUTE_ZERO: "absolute temperatures",
    Hint.UNITS: "the units",
    Hint.SYMMETRIES: "symmetries of the data",
}
# `sought` is the unknown function of the problem's form, and `earlier` the formula built on.
_SENTENCES = {
    Proposer.GUESS: "A guess, or a formula of an earlier fit, was refitted",
    Proposer.CONSTANT: "Fitting a constant gave {sought}",
    Proposer.LINEAR_ALGEBRA: "Linear algebra on small expressions gave {sought}",
    Proposer.EXACT_LINEAR_ALGEBRA: "Linear algebra in exact arithmetic gave {sought}",
    Proposer.SHAPE: "A scan of the standard shapes gave {sought}",
    Proposer.JOINED_SHAPE: "A standard shape was joined to {earlier}",
    Proposer.SHAPE_IN_PLACE: "A standard shape took the place of a part {outline} of {earlier}",
    Proposer.WIDE_SUM: "A search for a wide sum of products and ratios gave {sought}",
    Proposer.WAVE: "A periodogram found a wave in the residuals of {earlier}",
    Proposer.PARTS: "The problem was split as {outline}, and each part was sought on its own",
    Proposer.REVISION: "The doubtful parts of {earlier} were sought afresh, giving {outline}",
    Proposer.FRESH_EPISODE: "Episode {number} of evolution bred {sought} from a fresh start",
    Proposer.SEEDED_EPISODE: "Episode {number} of evolution bred {sought} from the best so far",
    Proposer.TAYLOR_POLYNOMIAL: "The Taylor analysis found the data to be a polynomial",
    Proposer.TAYLOR_PARTS: "The parts were evolved apart, and put together in round {number}",
    Proposer.TAYLOR_WHOLE: "Taylor GP bred the whole formula in round {number}",
}
# Enough to recognise a constant that was made exact.
_DIGITS_AS_FOUND = 6
# A longer list of columns would bury the rest of its sentence.
_MOST_UNUSED_NAMED = 5
_FUNCTION_LETTERS = "fgFGpq"


class Narrator:
    """A narrator tells how a run's formula was found. Users' names pass only through `show`.

    That sets an expression within a sentence, and `equation` sets the `target` equal to one.
    Unknown functions get letters unlike the `taken` symbols.
    """

    def __init__(
        self,
        run: Run,
        target: str,
        taken: Sequence[str],
        show: Callable[[sympy.Basic], str],
        equation: Callable[[sympy.Basic], str],
    ) -> None:
        self._run, self._target, self._show, self._equation = run, target, show, equation
        self._letter, self._inner_letter, spare = islice(free_stems(_FUNCTION_LETTERS, taken), 3)
        derivation = run.result.derivation
        routes = [advance.route for advance in derivation.trail] if derivation else []
        # A part must not share its letter with the function of a smaller problem.
        self._part_letter = self._inner_letter if any(r.hints for r in routes) else self._letter
        if any(route.outer is not None for route in routes):
            self._part_letter = spare

    def sentences(self) -> Iterator[str]:
        """One for each thing that happened, in order; none if there is no record."""
        result = self._run.result
        if result.derivation is None:
            return
        # A long search may improve a formula in one way many times running.
        steps = [list(alike) for _, alike in groupby(result.derivation.trail, _way)]
        for place, alike in enumerate(steps):
            advance = alike[-1]
            if place == 0 or advance.route != steps[place - 1][-1].route:
                yield from self._route(advance.route)
            if advance.proposer is Proposer.TAYLOR_PARTS:
                yield f"The Taylor analysis split the problem as {self._outline(advance)}."
            words = self._words(advance, is_first=place == 0, is_last=place == len(steps) - 1)
            notes = [f"{len(alike)} times in a row"] if len(alike) > 1 else []
            notes += [f"by evaluation {advance.evaluations:,}"] if advance.evaluations else []
            yield f"{words} ({', '.join(notes)})." if notes else f"{words}."
        if result.derivation.as_found is not None:
            found = _rounded(result.derivation.as_found)
            if text(found) != text(_rounded(result.best.expression)):
                change = "Refitting, simplifying and rounding turned"
                yield f"{change} {self._show(found)} into the formula shown."

    def _route(self, route: Route) -> Iterator[str]:
        """What the search assumed. A refit or a later advance is free to depart from that."""
        if route.hints and route.template is not None:
            hints = _listed([_HINTS[hint] for hint in route.hints]).capitalize()
            form = self._equation(_filled(route.template, self._unknown(route, self._letter)))
            meaning = "; ".join(self._meaning(route.template, route.variables))
            yield f"{hints} suggested {form}{', in which ' if meaning else ''}{meaning}."
        if route.is_centred:
            yield "Variables that lie far from zero were measured from their middles."
        if route.outer is not None:
            inner = _filled(route.outer, self._unknown(route, self._inner_letter))
            whole = inner if route.template is None else _filled(route.template, inner)
            yield f"An outer function was undone, by trying the form {self._equation(whole)}."

    def _unknown(self, route: Route, letter: str) -> sympy.Expr:
        """The function that was sought, which is a number if no variable is left."""
        variables = route.variables or map(sympy.Symbol, self._run.inputs)
        varying = [variable for variable in variables if variable.free_symbols]
        return sympy.Function(letter)(*varying) if varying else sympy.Symbol(letter)

    def _meaning(self, template: sympy.Expr, variables: Sequence[sympy.Expr]) -> Iterator[str]:
        """What a change of variables says of the columns, in so far as that is simple."""
        columns = [sympy.Symbol(name) for name in self._run.inputs]
        uses = Counter(symbol for expr in (template, *variables) for symbol in expr.free_symbols)
        factors = [f for f in sympy.Mul.make_args(template) if not f.has(sympy.Dummy)]
        outside = [f for f in factors if {uses[symbol] for symbol in f.free_symbols} == {1}]
        # In x/(x + z)*f(z), the factor x is outside but the target is not proportional to it.
        rest = sympy.Tuple(*(f for f in sympy.Mul.make_args(template) if f not in outside))
        if outside and rest.free_symbols.isdisjoint(sympy.Tuple(*outside).free_symbols):
            yield f"{self._target} is proportional to {self._show(sympy.Mul(*outside))}"
        for group in variables:
            members = [column for column in columns if group.has(column)]
            if len(members) > 1 and all(uses[member] == 1 for member in members):
                yield f"{_listed(list(map(self._show, members)))} act only as {self._show(group)}"
        unused = [self._show(column) for column in columns if not uses[column]]
        if len(unused) > _MOST_UNUSED_NAMED:
            yield f"{len(unused)} columns play no part"
        elif unused:
            yield f"{_listed(unused)} {'plays' if len(unused) == 1 else 'play'} no part"

    def _words(self, advance: Advance, is_first: bool, is_last: bool) -> str:
        route, outline = advance.route, self._outline(advance)
        sought = "the formula" if is_last else "a first formula"
        if route.outer is not None or route.hints:
            letter = self._letter if route.outer is None else self._inner_letter
            sought = self._show(sympy.Symbol(letter))
        earlier = "an earlier formula" if is_first else "that formula"
        words = _SENTENCES[advance.proposer].format(
            sought=sought, number=advance.number, outline=outline, earlier=earlier
        )
        if advance.proposer is Proposer.TAYLOR_WHOLE and outline:
            words += f", from a population that took in formulas for the split {outline}"
        return words

    def _outline(self, advance: Advance) -> str:
        """The outline with short floats, and a free letter for its parts, numbered if several."""
        if advance.outline is None:
            return ""
        calls, letter = advance.outline.atoms(AppliedUndef), self._part_letter
        name = {call: letter + (call.name[1:] if len(calls) > 1 else "") for call in calls}
        renamed = {call: sympy.Function(name[call])(*call.args) for call in calls}
        return self._show(_rounded(advance.outline.xreplace(renamed)))


def story(run: Run) -> list[str]:
    """The sentences as plain text."""

    def show(expr: sympy.Basic) -> str:
        return text(expr, run.names)

    target, taken = spell(run.target), [*run.names, run.target]
    return list(Narrator(run, target, taken, show, lambda e: f"{target} = {show(e)}").sentences())


def _way(advance: Advance) -> tuple[Proposer, Route]:
    return advance.proposer, advance.route


def _filled(template: sympy.Expr, answer: sympy.Basic) -> sympy.Basic:
    return substituted(template, dict.fromkeys(template.atoms(sympy.Dummy), answer))


def _rounded(expr: sympy.Expr) -> sympy.Basic:
    """The formula with short floats, and without the factors 1.0 that fitting leaves."""
    numbers = {}
    for number in expr.atoms(sympy.Float):
        digits = f"{float(number):.{_DIGITS_AS_FOUND}g}"
        is_whole = digits.lstrip("-").isdigit()
        numbers[number] = sympy.Integer(digits) if is_whole else sympy.Float(float(digits))
    return substituted(expr, numbers)


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
