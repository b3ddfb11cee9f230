"""Plots of a run: the front, the fit, the residuals and convergence."""

from __future__ import annotations

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from symgp.methods.record import Run
from symgp.report.canvas import AS_TEXT, FAINT, FORMULA, POINTS, legible, new_figure
from symgp.report.tree import TreeDrawing
from symgp.semantics.values import evaluate

_CURVE_POINTS = 600
# Data gets a logarithmic axis if it spans this ratio, and its median is this far below its top.
_WIDE_RANGE, _LOW_MEDIAN = 1e3, 20
_WIDE_LOSSES = 10
_LOWEST_DECADE = -300  # Matplotlib's transforms need some room above the least double.
_CROWD = 200  # More points than this are drawn smaller and fainter.
# Sizes in inches.
_SUMMARY_WIDTH, _SUMMARY_ROW_HEIGHT = 8, 2.7
_SINGLE_SIZE = (4.8, 3.6)


def plot(
    run: Run, kind: str = "summary", index: int | None = None, ax: Axes | None = None
) -> Figure:
    """One plot, on `ax` if given, or a "summary" of all. `index` picks a formula of the front."""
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
        ax = ax or new_figure(*_SINGLE_SIZE).subplots()
        _PANELS[kind](ax, run, expr)
    return ax.figure.figure


def _fit(ax: Axes, run: Run, expr: sympy.Expr) -> None:
    """The curve through the data, or with several variables the data against the formula."""
    data, abscissa = run.sample, _Abscissa(run, expr)
    _scatter(ax, run, abscissa.values, data.target)
    abscissa.label(ax, run.target)
    if _is_wide(data.target):
        ax.set_yscale("log")
    ax.autoscale_view()
    ax.set_autoscaley_on(False)  # A pole between the rows should not flatten them.
    spaced = np.geomspace if ax.get_xscale() == "log" else np.linspace
    known = abscissa.values[np.isfinite(abscissa.values)]
    grid = spaced(known.min(), known.max(), _CURVE_POINTS) if len(known) else known
    if abscissa.name in run.settings.integer:
        grid = np.unique(grid.round())
    curve = grid
    if abscissa.name is not None:  # Any other column in the formula is a named constant.
        columns = np.repeat(data.columns[:, :1], len(grid), axis=1)
        columns[data.names.index(abscissa.name)] = grid
        curve = evaluate(expr, data.names, columns)
    ax.plot(grid, curve, color=FORMULA, linewidth=1.2, label="formula", zorder=3)
    ax.legend(frameon=False)


def _residuals(ax: Axes, run: Run, expr: sympy.Expr) -> None:
    abscissa = _Abscissa(run, expr)
    _scatter(ax, run, abscissa.values, run.sample.target - abscissa.predicted)
    ax.axhline(0, color=FORMULA, linewidth=1.2)
    ax.ticklabel_format(axis="y", scilimits=(-3, 4), useMathText=True)
    abscissa.label(ax, "data \N{MINUS SIGN} formula")


def _front(ax: Axes, run: Run, expr: sympy.Expr) -> None:
    front = [formula for formula in run.result.front if np.isfinite(formula.loss)]
    sizes, losses = [formula.size for formula in front], [formula.loss for formula in front]
    ax.step(sizes, losses, "o-", where="post", color=POINTS, markersize=4, linewidth=1)
    for formula in front:
        if formula.expression == expr:
            ax.plot(formula.size, formula.loss, "*", color=FORMULA, markersize=13, clip_on=False)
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


class _Abscissa:
    """What runs along the horizontal axis: the only variable, or else the formula's value."""

    def __init__(self, run: Run, expr: sympy.Expr) -> None:
        data = run.sample
        used = [name for name in run.inputs if expr.has(sympy.Symbol(name))] or run.inputs[:1]
        self.name = used[0] if len(used) == 1 else None
        self.predicted = evaluate(expr, data.names, data.columns)
        self.values = (
            self.predicted if self.name is None else data.columns[data.names.index(self.name)]
        )
        self._title = legible(self.name or f"{legible(run.target, 24)} by the formula")

    def label(self, ax: Axes, ylabel: str) -> None:
        if _is_wide(self.values):
            ax.set_xscale("log")
        ax.set_xlabel(self._title, **AS_TEXT)
        ax.set_ylabel(legible(ylabel), **AS_TEXT)


def _scatter(ax: Axes, run: Run, x: np.ndarray, y: np.ndarray) -> None:
    errors, is_crowded = run.sample.errors, len(x) > _CROWD
    ax.errorbar(
        x,
        y,
        None if errors is None else errors[-1],
        fmt="o",
        color=POINTS,
        markersize=2 if is_crowded else 3.5,
        markeredgewidth=0,
        elinewidth=0.6,
        alpha=0.5 if is_crowded else 0.9,
        label="data",
    )


def _is_wide(values: np.ndarray) -> bool:
    """Whether they are positive and spread over decades, not just near zero now and then."""
    least, middle, most = values.min(), np.median(values), values.max()
    return bool(least > 0 and most / _WIDE_RANGE > least and middle < most / _LOW_MEDIAN)


_PANELS = {"fit": _fit, "residuals": _residuals, "front": _front, "convergence": _convergence}
KINDS = ("summary", *_PANELS, "tree")
_SINGLE = ", ".join(KINDS[1:])
