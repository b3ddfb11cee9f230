"""Plots of a run: the front, the fit, the residuals, the rivals and convergence."""

from __future__ import annotations

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from symgp.methods.record import Run
from symgp.report.canvas import BESIDE_A_POINT, FAINT, FORMULA, POINTS, new_figure
from symgp.report.data_plots import draw_fit, draw_residuals, draw_rivals
from symgp.report.tree import TreeDrawing

_WIDE_LOSSES = 10
_LOWEST_DECADE = -300  # Matplotlib's transforms need some room above the least double.
# Sizes in inches.
_SUMMARY_WIDTH, _SUMMARY_ROW_HEIGHT = 8, 2.9
_SINGLE_SIZE, _RIVALS_SIZE = (4.8, 3.6), (5.4, 4.4)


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
        # The user's own formula has no front and no search to show.
        rows = 2 if run.result.form is None else 1
        figure = new_figure(_SUMMARY_WIDTH, _SUMMARY_ROW_HEIGHT * rows)
        for draw, axes in zip(_PANELS.values(), figure.subplots(rows, 2).flat, strict=False):
            draw(axes, run, expr)
        return figure
    if kind == "tree":
        tree = TreeDrawing(expr, run.sample)
        ax = ax or new_figure(*tree.inches).subplots()
        tree.draw(ax)
    else:
        ax = ax or new_figure(*(_RIVALS_SIZE if kind == "rivals" else _SINGLE_SIZE)).subplots()
        _PANELS[kind](ax, run, expr)
    return ax.figure.figure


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


_PANELS = {
    "fit": draw_fit,
    "residuals": draw_residuals,
    "front": _front,
    "convergence": _convergence,
    "rivals": draw_rivals,
}
KINDS = ("summary", *_PANELS, "tree")
_SINGLE = ", ".join(KINDS[1:])
