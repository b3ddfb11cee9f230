"""Curves of the best training error against the evaluations spent."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from symgp.experiments.trial import Trial, checkpoints

_COLUMNS = 4
_DASHES = ("-", "-.", ":")
_COLOURS = 10  # in Matplotlib's cycle; further methods differ by their dashes
# Sizes in inches.
_PANEL_WIDTH, _PANEL_HEIGHT, _LEGEND_HEIGHT = 2.6, 2.2, 0.6
_LEAST_WIDTH, _LEAST_HEIGHT = 5.0, 3.0


def convergence_figure(panels: Mapping[str, Sequence[Trial]], methods: Sequence[str]) -> Figure:
    """Each method's median with its quartiles shaded. One with no history is a dashed level."""
    rows = math.ceil(len(panels) / _COLUMNS)
    columns = math.ceil(len(panels) / rows)
    width = max(_PANEL_WIDTH * columns, _LEAST_WIDTH)
    height = max(_PANEL_HEIGHT * rows, _LEAST_HEIGHT) + _LEGEND_HEIGHT
    figure = Figure(figsize=(width, height), layout="constrained")
    lines = {}
    for place, (title, trials) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place, xscale="log", yscale="log")
        axes.set_title(title, parse_math=False, fontsize="medium")
        axes.tick_params(which="both", labelsize="small")
        for index, method in enumerate(methods):
            if own := [trial for trial in trials if trial.method == method]:
                lines[method] = _draw(axes, own, index)
    figure.supxlabel("evaluations", fontsize="medium")
    figure.supylabel("training error", fontsize="medium")
    legend = figure.legend(
        list(lines.values()), list(lines), loc="outside upper center", ncols=columns + 2
    )
    for label in legend.get_texts():
        label.set_parse_math(False)
    return figure


def _draw(axes: Axes, trials: Sequence[Trial], index: int) -> Line2D:
    """Draw the curve of the method at `index`, and return its line for the legend."""
    colour = f"C{index % _COLOURS}"
    counts = checkpoints(max(trial.budget for trial in trials))
    has_history = any(trial.history for trial in trials)
    errors = [[t.error_after(n) if has_history else t.train for n in counts] for t in trials]
    low, high = np.quantile(errors, [0.25, 0.75], axis=0, method="nearest")
    axes.fill_between(counts, low, high, color=colour, alpha=0.12, linewidth=0)
    dashes = _DASHES[index // _COLOURS % len(_DASHES)] if has_history else "--"
    return axes.plot(counts, np.median(errors, axis=0), color=colour, linestyle=dashes)[0]
