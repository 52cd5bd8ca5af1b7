"""Drawing charts with matplotlib."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from fsdask.report.plotting.algorithm_styles import GREY, Style
from fsdask.report.plotting.chart_types import Chart, Dots, Heat, Line, Lines, Ranks

Styles = dict[str, Style]

# Labels are users' text, so $x$ is not mathematics and a_b% is not LaTeX.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_SMALL: dict[str, Any] = _PLAIN | {"fontsize": "small"}
_INCHES_PER_LETTER = 0.07
_LEGEND_ROWS = 18
_FRONT = "#D5D9E0"


def size_of(chart: Chart) -> tuple[float, float]:
    """The width and height of a chart's figure in inches, with room for the labels."""
    if isinstance(chart, Lines):
        names = [f"{line.name} {line.note}" for line in chart.lines if line.role != "null"]
        return 4.6 + math.ceil((len(names) + 1) / _LEGEND_ROWS) * (0.7 + _inches(names)), 3.9
    if isinstance(chart, Heat):
        width = 1.8 + _inches(chart.rows) + 0.4 * len(chart.columns)
        return max(width, 5), 0.9 + 0.7 * _inches(chart.columns) + max(0.22 * len(chart.rows), 2)
    if isinstance(chart, Ranks):
        return 5 + 2 * _inches(chart.names), 0.9 + 0.2 * _depth(chart)
    return 4.5 + _inches(chart.names), 1.2 + 0.24 * len(chart.names)


def _inches(labels: list[str]) -> float:
    return _INCHES_PER_LETTER * max(map(len, labels))


def draw(chart: Chart, ax: Axes, styles: Styles) -> None:
    ax.set_title(chart.title, loc="left", fontsize="medium", fontweight="bold", **_PLAIN)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    if isinstance(chart, Lines):
        _lines(chart, ax, styles)
    elif isinstance(chart, Heat):
        _heat(chart, ax)
    elif isinstance(chart, Ranks):
        _ranks(chart, ax, styles)
    else:
        _dots(chart, ax, styles)


def _lines(chart: Lines, ax: Axes, styles: Styles) -> None:
    sizes = sorted({k for line in chart.lines for k in line.sizes or ()})
    legend, guides = [], []
    for line in chart.lines:
        dash = "_" if len(line.x) == 1 else ""  # one point makes no line
        if line.role == "algorithm":
            handle = _algorithm(line, ax, styles[line.name], sizes, not chart.unit_square)
            legend.append((handle, f"{line.name}, {line.note}" if line.note else line.name))
        elif line.role == "null":
            ax.plot(line.x, line.y, ":", color=styles[line.name].colour, marker=dash, lw=1.1)
        else:
            look: dict[str, Any] = {"color": GREY, "lw": 1, "ls": "--", "marker": dash}
            if line.role == "covariates":
                look |= {"color": "0.15", "lw": 1.3, "ls": "-."}
            if line.role == "front":
                look = {"color": _FRONT, "lw": 7, "marker": "o", "ms": 13, "zorder": 1}
            guides.append((ax.plot(line.x, line.y, **look)[0], line.name))
        for x, y, label in zip(line.x, line.y, line.labels or (), strict=False):
            ax.annotate(label, (x, y), (4, 8), textcoords="offset points", **_SMALL)
    nulls = [line for line in chart.lines if line.role == "null"]
    if nulls:
        guides.append((Line2D([], [], color="0.3", ls=":"), "shuffled labels"))
    for line in nulls:
        alpha = min(0.15, 0.3 / len(nulls))  # the bands overlap
        band: Any = line.lower, line.upper
        ax.fill_between(line.x, *band, color=styles[line.name].colour, alpha=alpha, lw=0)

    if chart.y_limits:
        ax.set_ylim(chart.y_limits)
    if chart.log_x:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    if chart.x_ticks:
        ticks = chart.x_ticks[:: math.ceil(len(chart.x_ticks) / 10)]
        ax.set_xticks(ticks, list(map(str, ticks)))
    elif not chart.unit_square:
        ax.margins(0.1)
    ax.set_xlabel(chart.x_label, **_PLAIN)
    ax.set_ylabel(chart.y_label, **_PLAIN)
    ax.grid(axis="y" if chart.x_ticks else "both", color="0.92")
    handles, names = zip(*legend, *guides, strict=True)
    # Texts are set afterwards, since a legend drops a label that starts with an underscore.
    box = ax.legend(
        handles,
        ["name"] * len(names),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=math.ceil(len(names) / _LEGEND_ROWS),
        frameon=False,
        fontsize="small",
        handlelength=3,
        labelspacing=0.35,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **_PLAIN)


def _algorithm(line: Line, ax: Axes, style: Style, sizes: list[int], markers: bool) -> Line2D:
    look: dict[str, Any] = {"color": style.colour, "dashes": style.dashes, "ms": 4.5}
    marker = style.marker if markers else ""
    if line.sizes:
        ax.plot(line.x, line.y, lw=0.9, **look)
        widths = 3.5 + 4.5 * np.searchsorted(sizes, line.sizes) / max(1, len(sizes) - 1)
        ax.scatter(line.x, line.y, widths**2, style.colour, marker=style.marker, lw=0, zorder=3)
    else:
        ax.plot(line.x, line.y, marker=marker, **look)
    if line.lower is not None and line.upper is not None:
        ax.vlines(line.x, line.lower, line.upper, color=style.colour, lw=1, alpha=0.5)
    return Line2D([], [], marker=marker, **look)


def _heat(chart: Heat, ax: Axes) -> None:
    mesh = ax.pcolormesh(chart.values, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.5)
    ax.invert_yaxis()
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(np.arange(len(chart.columns)) + 0.5, chart.columns, **slanted, **_SMALL)
    ax.set_yticks(np.arange(len(chart.rows)) + 0.5, chart.rows, **_SMALL)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(mesh, ax=ax, label=chart.label, shrink=0.6, aspect=15)


def _dots(chart: Dots, ax: Axes, styles: Styles) -> None:
    for row, name in enumerate(chart.names):
        colour, marker, _ = styles[name]
        ax.hlines(row, chart.lower[row], chart.upper[row], color=colour, alpha=0.5)
        ax.plot(chart.values[row], row, color=colour, marker=marker)
    ax.set_yticks(range(len(chart.names)), chart.names, **_SMALL)
    ax.set(xscale="log", xlabel=chart.x_label, ylim=(len(chart.names) - 0.4, -0.6))
    ax.grid(axis="x", color="0.92")


def _depth(chart: Ranks) -> float:
    """Rows below the axis: the bars, the names and the ruler."""
    return 0.4 * len(chart.alike) + math.ceil(len(chart.names) / 2) + 2


def _ranks(chart: Ranks, ax: Axes, styles: Styles) -> None:
    n = len(chart.names)
    top = 1 + 0.4 * len(chart.alike)
    for place, (name, rank) in enumerate(zip(chart.names, chart.values, strict=True)):
        left = place < n / 2
        edge, y = (1, top + place) if left else (n, top + n - 1 - place)
        colour, marker, _ = styles[name]
        ax.plot([rank, rank, edge], [0, y, y], color=colour, lw=1.1, clip_on=False)
        ax.plot(rank, 0, color=colour, marker=marker, ms=5, clip_on=False, zorder=4)
        side: dict[str, Any] = _SMALL | {"ha": "right" if left else "left", "va": "center"}
        ax.annotate(
            f"{name} ({rank:.2f})",
            (edge, y),
            (-5 if left else 5, 0),
            textcoords="offset points",
            **side,
        )
    for row, ends in enumerate(chart.alike):
        y = 0.55 + 0.4 * row
        ax.plot(chart.values[list(ends)], [y, y], "_-", color="0.2", lw=3, clip_on=False)
    length = chart.critical_difference
    if length is not None:
        y = _depth(chart) - 0.2
        ax.plot([1, min(1 + length, n)], [y, y], "|-", color="0.2", lw=1, clip_on=False)
        text = f"critical difference {length:.2f}"
        ax.annotate(text, (1, y), (4, 4), textcoords="offset points", **_SMALL)
    ax.set(xlim=(1, n), ylim=(_depth(chart), 0), yticks=[], xticks=range(1, n + 1, 1 + n // 16))
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
