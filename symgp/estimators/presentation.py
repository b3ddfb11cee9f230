"""What a fitted model offers for papers, notebooks and other programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symgp.estimators.rows import with_rows
from symgp.estimators.targets import Target
from symgp.methods.record import Output, Run
from symgp.process.notices import warn
from symgp.report import notebook
from symgp.report.equations import LINE_EMS, Typesetter
from symgp.report.export import NumpyFunction, export
from symgp.report.printed import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Symbols = Mapping[str, str] | None


class Presentation:
    """The regressor's methods for showing a result. This mixin precedes scikit-learn's classes.

    Throughout, `index` picks a formula of the front, `output` picks one of several targets,
    `symbols` maps columns' names to LaTeX, and `width` is that of a line, in ems.
    """

    if TYPE_CHECKING:

        def _run(self, output: Output = None) -> Run: ...

        def _given_targets(
            self,
            runs: Sequence[Run],
            X: Any,
            y: Any,
            sample_weight: Any = None,
            y_error: Any = None,
            X_error: Any = None,
        ) -> list[Target] | None: ...

    def latex_equation(
        self,
        index: int | None = None,
        *,
        named_constants: bool = False,
        definitions: bool = True,
        symbols: Symbols = None,
        label: str | None = None,
        width: float = LINE_EMS,
        output: Output = None,
    ) -> str:
        """A displayed equation with the target on the left, broken over lines if it is long.

        With `named_constants`, it has c_1, c_2, ..., or the parameters of the user's own formula,
        whose values `latex_constants` gives. With `definitions`, a repeated part is named and
        shown once.
        """
        setter = Typesetter(self._run(output), symbols, width)
        return setter.equation(index, named_constants, label, definitions)

    def latex_program(
        self,
        *,
        symbols: Symbols = None,
        label: str | None = None,
        width: float = LINE_EMS,
        output: Output = None,
    ) -> str:
        """The chosen formula as the main program and definitions that the search evolved."""
        run = self._run(output)
        if run.result.program is None:
            raise ValueError("this formula was not found as a program; use latex_equation")
        return Typesetter(run, symbols, width).program(run.result.program, label)

    def latex_table(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        symbols: Symbols = None,
        width: float = LINE_EMS,
        output: Output = None,
    ) -> str:
        """The front as a booktabs table, which floats if it has a caption."""
        return Typesetter(self._run(output), symbols, width).front_table(caption, label)

    def latex_rivals(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        symbols: Symbols = None,
        width: float = LINE_EMS,
        output: Output = None,
    ) -> str:
        """`rivals_` with their probabilities as a booktabs table."""
        return Typesetter(self._run(output), symbols, width).rivals_table(caption, label)

    def latex_constants(
        self,
        *,
        caption: str | None = None,
        label: str | None = None,
        symbols: Symbols = None,
        output: Output = None,
    ) -> str:
        """`constants_` with their standard errors as a booktabs table; empty if there are none."""
        return Typesetter(self._run(output), symbols).constants_table(caption, label)

    def latex_legend(self, *, symbols: Symbols = None, output: Output = None) -> str:
        """A sentence on the symbols that are not their columns' names; empty if all are."""
        return Typesetter(self._run(output), symbols).legend()

    def report(
        self,
        path: str | PathLike[str],
        X: Any = None,
        y: Any = None,
        *,
        title: str | None = None,
        symbols: Symbols = None,
        overwrite: bool = False,
        sample_weight: Any = None,
        y_error: Any = None,
        X_error: Any = None,
    ) -> Path:
        """Write a whole document: LaTeX with figures beside it for a .tex, or else a .pdf.

        Without `overwrite`, no file is replaced but those of an earlier, unedited report.

        A model that was saved or pickled leaves out what needs rows, unless it is given X, y and
        the other arguments of its `fit` again. Other data is refused.
        """
        from symgp.report.document import write_report

        runs = self._runs() or [self._run()]
        if targets := self._given_targets(runs, X, y, sample_weight, y_error, X_error):
            runs = with_rows(runs, targets)
        written = write_report(runs, path, title=title, symbols=symbols, overwrite=overwrite)[0]
        if runs[0].sample is None:
            warn(
                "the model holds no rows, so the report leaves out what needs them; "
                "pass X and y, as they were given to fit"
            )
        return written

    def plot(
        self,
        kind: str = "summary",
        index: int | None = None,
        *,
        ax: Axes | None = None,
        output: Output = None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        y_error: Any = None,
        X_error: Any = None,
    ) -> Figure:
        """The "fit", "residuals", "front" or "convergence", a "summary" of those, or more.

        The others are the "rivals" and the "tree". X, y and the rest are as for `report`.
        """
        from symgp.report.plots import plot

        run = self._run(output)
        if targets := self._given_targets([run], X, y, sample_weight, y_error, X_error):
            run = run.with_rows(targets[0].data)
        return plot(run, kind, index, ax)

    def export(
        self,
        to: str = "numpy",
        index: int | None = None,
        *,
        name: str = "formula",
        output: Output = None,
    ) -> str:
        """Source in "numpy", "jax", "torch" or "c" for a function that agrees with `predict`."""
        return export(self._run(output), to, index, name)

    def to_numpy(self, index: int | None = None, *, output: Output = None) -> NumpyFunction:
        """The formula as a function of the columns, in order or by name, which broadcasts."""
        run = self._run(output)
        positive, integer = run.settings.positive, run.settings.integer
        return NumpyFunction.of(run.formula(index), run.inputs, positive, integer, run.constants)

    def _runs(self) -> Sequence[Run]:
        """The run of each target, or none before fitting."""
        return getattr(self, "runs_", ())

    def __str__(self) -> str:
        """What `symgp fit` prints, or before fitting the parameters."""
        return "\n\n".join(map(as_text, self._runs())) or repr(self)

    def _repr_latex_(self) -> str | None:
        return "\n\n".join(map(notebook.as_latex, self._runs())) or None

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if runs := self._runs():
            return {"text/plain": repr(self), "text/html": "\n".join(map(notebook.as_html, runs))}
        return super()._repr_mimebundle_(**options)  # type: ignore[misc]
