"""Each label's share over time with its band, above the volume of posts."""

import io
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ctprep.shares.results import By, Share, Trends

MOST_LABELS = 8
MOST_GROUPS = 6

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_GREY = "#6b6b73"
# Inches. Fixed sizes spare the layout engine, which would take longer than the drawing.
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 9, 0.8, 0.45, 1.05, 0.55
_PANEL, _VOLUME, _GAP = 1.7, 0.8, 0.42
_MOST_MARKERS = 60
_STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 9.5,
    # Text stays text, and the same figure has the same bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "ctprep",
    "text.parse_math": False,
}


def draw(found: Trends) -> tuple[str, bytes]:
    """The figure as SVG and as PNG."""
    svg, png = io.StringIO(), io.BytesIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The SVG has such a label whole, for the viewer's own fonts.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        figure = _figure(found)
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
    return svg.getvalue(), png.getvalue()


def shown(found: Trends) -> tuple[list[str], list[str]]:
    """The commonest labels and the largest groups, which are all that fit."""
    labels, groups = defaultdict[str, float](float), Counter[str]()
    for row in found.shares:
        labels[row["label"]] += row["posts"] * (row["estimate"] or row["counted"])
        groups[row.get("group", "")] += row["posts"]
    commonest = sorted(labels, key=labels.__getitem__, reverse=True)[:MOST_LABELS]
    return sorted(commonest), [group for group, _ in groups.most_common(MOST_GROUPS)]


def _figure(found: Trends) -> Figure:
    labels, groups = shown(found)
    series = defaultdict(list)
    for row in found.shares:
        series[row["label"], row.get("group", "")].append(row)
    top = _TOP + 0.22 * (len(groups) > 1)
    height = top + len(labels) * (_PANEL + _GAP) + _VOLUME + _BOTTOM
    figure = Figure((_WIDTH, height))

    def panel(bottom: float, size: float, title: str) -> Axes:
        box = _LEFT / _WIDTH, bottom / height, 1 - (_LEFT + _RIGHT) / _WIDTH, size / height
        axes = figure.add_axes(box)
        axes.set_title(_short(title, 80), y=1)
        axes.grid(axis="y", alpha=0.25)
        axes.set_axisbelow(True)
        axes.set_xticks([])
        return axes

    for number, label in enumerate(labels):
        axes = panel(height - top - number * _GAP - (number + 1) * _PANEL, _PANEL, label)
        for place, group in enumerate(groups):
            is_grey = found.accuracy is not None and len(groups) == 1
            _plot(axes, series[label, group], found.by, place, is_grey)
        axes.set_ylim(0, min(max(axes.get_ylim()[1], 0.01), 1.02))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(
            PercentFormatter(1, None if axes.get_ylim()[1] < 0.06 else 0)
        )
    volume = panel(_BOTTOM, _VOLUME, "Posts")
    _volume(volume, [series[labels[0], group] for group in groups], found.by)
    _ticks(volume, found, groups)
    for axes in figure.axes[:-1]:
        axes.set_xlim(volume.get_xlim())
        axes.set_xticks(volume.get_xticks(), [""] * len(volume.get_xticks()))
    _heading(figure, found, groups, height)
    return figure


def _short(text: str, most: int) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _next(period: date, by: By) -> date:
    if by == "month":
        return (period + timedelta(31)).replace(day=1)
    return period + timedelta(7 if by == "week" else 1)


def _places(rows: Sequence[Share], by: By, place: int) -> list[float]:
    """Days, or with one period the number of the group."""
    return [place if by == "all" else (row["period"] or date.min).toordinal() for row in rows]


def _plot(axes: Axes, rows: Sequence[Share], by: By, place: int, is_grey: bool) -> None:
    points: list[Sequence[float | None]] = []
    for number, (x, row) in enumerate(zip(_places(rows, by, place), rows, strict=True)):
        # No line may suggest a share where there were no posts.
        if number and _next(rows[number - 1]["period"] or date.min, by) != row["period"]:
            points.append([None] * 5)
        points.append([x, row["counted"], row["estimate"], row["low"], row["high"]])
    days, counted, estimate, low, high = np.array(points, float).T
    colour, size = _COLOURS[place], 4 if len(rows) <= _MOST_MARKERS else 1.5
    axes.fill_between(days, low, high, color=colour, alpha=0.18, linewidth=0)
    # A band needs two periods in a row.
    is_blank = np.pad(np.isnan(estimate), 1, constant_values=True)
    alone = is_blank[:-2] & ~is_blank[1:-1] & is_blank[2:]
    axes.vlines(days[alone], low[alone], high[alone], color=colour, alpha=0.3, linewidth=6)
    axes.plot(
        days, counted, "x--", color=_GREY if is_grey else colour, linewidth=1, markersize=size
    )
    axes.plot(days, estimate, "o-", color=colour, linewidth=1.8, markersize=size)


def _volume(axes: Axes, groups: Sequence[Sequence[Share]], by: By) -> None:
    """Bars, with those of the groups on top of each other."""
    width = {"day": 0.8, "week": 5.6, "month": 24, "all": 0.4}[by]
    below = defaultdict[float, int](int)
    for place, rows in enumerate(groups):
        bars = []
        for x, row in zip(_places(rows, by, place), rows, strict=True):
            left, right, floor = x - width / 2, x + width / 2, below[x]
            below[x] += row["posts"]
            bars.append([(left, floor), (right, floor), (right, below[x]), (left, below[x])])
        colour = _COLOURS[place] if len(groups) > 1 else _GREY
        axes.add_collection(PolyCollection(bars, facecolor=colour, alpha=0.55, linewidth=0))
    margin = max(1.25 * width, (max(below) - min(below)) / 100) * (1 if by == "all" else 0.5)
    axes.set(xlim=(min(below) - margin, max(below) + margin), ylim=(0, 1.05 * max(below.values())))
    axes.yaxis.set_major_locator(MaxNLocator(3, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))


def _ticks(axes: Axes, found: Trends, groups: Sequence[str]) -> None:
    if found.by == "all":
        axes.set_xticks(range(len(groups)), [_short(group, 18) or "All posts" for group in groups])
        return
    days = [found.shares[0]["period"] or date.min]
    while days[-1] < (found.shares[-1]["period"] or date.min):
        days.append(_next(days[-1], found.by))
    days = days[:: -(-len(days) // 8)]
    names = [day.isoformat()[: 7 if found.by == "month" else 10] for day in days]
    axes.set_xticks([day.toordinal() for day in days], names)
    axes.set_xlabel(
        {"day": "Day", "week": "Week from Monday", "month": "Month"}[found.by] + " (UTC)"
    )


def _heading(figure: Figure, found: Trends, groups: Sequence[str], height: float) -> None:
    colour = _COLOURS[0] if len(groups) == 1 else _GREY
    if found.accuracy is None:
        title, ink = "Uncorrected counts of the classifier's answers", "#b3261e"
        keys: list[Any] = [Line2D([], [], color=colour, marker="x", linestyle="--", linewidth=1)]
        names = ["Count, which may be far from the true share"]
    else:
        title, ink = "Estimated share of posts", "black"
        if found.doubts:
            title, ink = title + ", from a sample that does not look random", "#b3261e"
        keys = [
            Line2D([], [], color=colour, marker="o", markersize=4),
            Patch(color=colour, alpha=0.18, linewidth=0),
            Line2D([], [], color=_GREY, marker="x", markersize=4, linestyle="--", linewidth=1),
        ]
        names = ["Estimate", "95% interval", "Uncorrected count"]
    left = _LEFT / _WIDTH
    figure.text(left, 1 - 0.3 / height, title, color=ink, size=13, weight="bold")
    legends = [(keys, names)]
    if len(groups) > 1:
        swatches = [Patch(color=colour) for colour in _COLOURS[: len(groups)]]
        legends.append((swatches, [_short(group, 66 // len(groups)) for group in groups]))
    for row, (keys, names) in enumerate(legends):
        corner = left, 1 - (0.62 + 0.22 * row) / height
        figure.legend(keys, names, loc=corner, ncols=len(keys), frameon=False, borderpad=0)
