"""Plots of a run: the front, the fit, the residuals, the rivals and convergence."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from symgp.methods.record import Run
from symgp.report.canvas import BESIDE_A_POINT, FAINT, FORMULA, POINTS, new_figure
from symgp.report.data_plots import draw_fit, draw_residuals, draw_rivals, has_one_variable
from symgp.report.tree import TreeDrawing

_WIDE_LOSSES = 10
_LOWEST_DECADE = -300  # Matplotlib's transforms need some room above the least double.
# Sizes in inches.
_SUMMARY_WIDTH, _SUMMARY_ROW_HEIGHT = 8, 2.9
_SINGLE_SIZE, _RIVALS_SIZE = (4.8, 3.6), (5.4, 4.4)
_NO_ROWS = "The model holds no rows.\nTo add them, pass X and y, or --data."


def plot(
    run: Run, kind: str = "summary", index: int | None = None, ax: Axes | None = None
) -> Figure:
    """One plot, on `ax` if given, or a "summary" of four. `index` picks one of the front."""
    if kind not in KINDS:
        raise ValueError(f"unknown plot {kind!r}; choose from {', '.join(KINDS)}")
    expr = run.formula(index)
    if kind == "summary":
        if ax is not None:
            raise ValueError(f"the summary has several plots; with ax, choose from {_SINGLE}")
        kinds = summary_panels(run, expr)
        grid = [kinds] if len(kinds) <= 2 else [[kinds[0], kinds[-3]], kinds[-2:]]
        size = (_SUMMARY_WIDTH, _SUMMARY_ROW_HEIGHT * len(grid))
        figure = new_figure(*(size if len(kinds) > 1 else _SINGLE_SIZE))
        for panel, axes in figure.subplot_mosaic(grid).items():  # type: ignore[arg-type]
            _draw(panel, axes, run, expr)
        if run.sample is None and "fit" not in kinds:
            figure.suptitle(_NO_ROWS.replace("\n", " "), color=FAINT, fontsize="small")
        return figure
    if kind == "tree":
        tree = TreeDrawing(expr, run.sample)
        ax = ax or new_figure(*tree.inches).subplots()
        tree.draw(ax)
        if run.sample is None:
            ax.set_title(_NO_ROWS, color=FAINT, fontsize="small")
    else:
        ax = ax or new_figure(*(_RIVALS_SIZE if kind == "rivals" else _SINGLE_SIZE)).subplots()
        _draw(kind, ax, run, expr)
    return ax.figure.figure


def summary_panels(run: Run, expr: sympy.Expr) -> list[str]:
    """The kinds of plot in a summary. The user's own formula has no front and no search to show."""
    search = ["front", "convergence"] if run.result.form is None else []
    if run.sample is not None:
        return ["fit", "residuals", *search]
    return ["fit", *search] if has_one_variable(run, [expr]) or not search else search


def _draw(kind: str, ax: Axes, run: Run, expr: sympy.Expr) -> None:
    """One plot. Without rows it has the curves that need none, and says what is missing."""
    if run.sample is not None or kind in ("front", "convergence"):
        return _PANELS[kind](ax, run, expr)
    formulas = [rival.expression for rival in run.rivals] if kind == "rivals" else [expr]
    if kind != "residuals" and has_one_variable(run, formulas):
        _PANELS[kind](ax, run, expr)
    else:
        ax.set(xticks=[], yticks=[])
    ax.text(0.5, 0.03, _NO_ROWS, ha="center", color=FAINT, size="x-small", transform=ax.transAxes)


def _front(ax: Axes, run: Run, expr: sympy.Expr) -> None:
    front = [formula for formula in run.result.front if np.isfinite(formula.loss)]
    sizes, losses = [formula.size for formula in front], [formula.loss for formula in front]
    ax.step(sizes, losses, "o-", where="post", color=POINTS, markersize=4, linewidth=1)
    for index, formula in enumerate(run.result.front):
        ax.annotate(str(index), (formula.size, formula.loss), (4, 4), color=FAINT, **BESIDE_A_POINT)
        if formula.expression == expr:
            ax.plot(formula.size, formula.loss, "*", color=FORMULA, markersize=13, clip_on=False)
    ax.margins(0.08)  # room for the indices
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _loss_axis(ax, losses, "size of the formula")


def _convergence(ax: Axes, run: Run, _: sympy.Expr) -> None:
    history = [step for step in run.result.history if np.isfinite(step.loss)]
    counts, losses = [step.evaluations for step in history], [step.loss for step in history]
    if history:
        end = max(run.result.statistics.evaluations, counts[-1])
        ax.step([*counts, end], [*losses, losses[-1]], where="post", color=POINTS, linewidth=1)
        ax.plot(counts, losses, "o", color=POINTS, markersize=3)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    else:
        ax.set(xticks=[], yticks=[])
        ax.text(0.5, 0.5, "no steps of a search", ha="center", color=FAINT, transform=ax.transAxes)
    _loss_axis(ax, losses, "formulas scored")


def _loss_axis(ax: Axes, losses: list[float], xlabel: str) -> None:
    """Label the axes, and scale the losses: by logarithm if they are wide, with a place for 0."""
    positive = [loss for loss in losses if loss > 0]
    if positive and len(positive) == len(losses):
        ax.set_yscale("log" if max(losses) > _WIDE_LOSSES * min(losses) else "linear")
    elif positive:
        decades = np.log10(max(positive)) - np.log10(min(positive))
        least = 10.0 ** max(np.floor(np.log10(min(positive))), _LOWEST_DECADE)
        ax.set_yscale("symlog", linthresh=least, linscale=1 + decades / 8)
        ax.set_ylim(bottom=min(*losses, 0) - least / 4)
        ax.locator_params(axis="y", numticks=7)
    ax.set(xlabel=xlabel, ylabel="loss")


_PANELS: dict[str, Callable[[Axes, Run, sympy.Expr], None]] = {
    "fit": draw_fit,
    "residuals": draw_residuals,
    "front": _front,
    "convergence": _convergence,
    "rivals": draw_rivals,
}
KINDS = ("summary", *_PANELS, "tree")
_SINGLE = ", ".join(KINDS[1:])
