"""One description of a figure, which matplotlib and the page's script both draw.

Limits, ticks and colours are settled here, so that the two drawings cannot disagree.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from crosscurve.report.words import number

Numbers: TypeAlias = Sequence[float] | np.ndarray | pd.Series
Unit = Literal["plain", "percent", "points"]
CSV_COLUMNS = ("panel", "series", "x", "y", "low", "high", "count")


@dataclass(frozen=True)
class Style:
    colour: str
    width: float = 2  # of the line; 0 leaves the markers alone
    dash: tuple[float, ...] = ()
    marker: Literal["", "circle", "square", "diamond"] = ""
    size: float = 4  # of the marker
    hollow: bool = False
    shade: float = 0.13  # the opacity of a band, a bar or a span


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    log: bool = False
    named: bool = False  # a value stands for its tick's label


@dataclass
class Mark:
    """A line through (x, y), a band from `low` to `high`, or both; or else bars or a span.

    Bars are equally wide and share the axis between them. A span covers x[0] to x[1].
    """

    label: str  # a mark without one is a guide, in neither the legend nor the CSV
    style: Style
    x: Numbers
    y: Numbers = ()
    low: Numbers = ()
    high: Numbers = ()
    count: Numbers = ()  # written above the bars
    kind: Literal["line", "bars", "span"] = "line"


@dataclass
class Panel:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]


@dataclass
class Chart:
    title: str
    panels: list[Panel]
    columns: int = 2  # at most; a narrow page takes fewer
    height: int = 230  # of each panel's plotting area, in pixels
    legend: dict[str, Mark] = field(init=False)

    def __post_init__(self) -> None:
        self.columns = min(self.columns, len(self.panels))
        marks = [mark for panel in self.panels for mark in panel.marks if mark.label]
        # Lines first: they are what the figure is about.
        self.legend = {m.label: m for m in sorted(marks, key=lambda mark: not is_line(mark))}

    def table(self) -> pd.DataFrame:
        """Every point that is drawn."""
        rows = [
            (panel.title, mark.label, x, dict(panel.y.ticks)[y] if panel.y.named else y, *more)
            for panel in self.panels
            for mark in panel.marks
            if mark.label
            for x, y, *more in zip_longest(mark.x, mark.y, mark.low, mark.high, mark.count)
        ]
        return pd.DataFrame(rows, columns=list(CSV_COLUMNS))


def as_array(values: Numbers) -> np.ndarray:
    # NumPy takes many times longer over a Series than the Series itself does.
    return values.to_numpy(float) if isinstance(values, pd.Series) else np.asarray(values, float)


def is_line(mark: Mark) -> bool:
    return mark.kind == "line" and len(mark.y) > 0


def size_axis(sizes: Iterable[float], log: bool = True) -> Axis:
    """Training rows, with a little room at both ends."""
    first, *_, last = sorted([*sizes] * 2)
    if not log and first < last:
        ticks = _round_values(0, 1.04 * last, 4)
        return Axis("Training rows", 0, 1.04 * last, _labelled(ticks[ticks % 1 == 0]))
    room = max((last / first) ** 0.04, 1.05)
    low, high = first / room, last * room
    decades = 10 ** np.arange(math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = np.outer(decades, steps).ravel()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if len(ticks) <= 6:
            break
    shown = ticks if len(ticks) > 1 else sorted({first, last})
    return Axis("Training rows", low, high, _labelled(shown), log=True)


def _round_values(low: float, high: float, most: int) -> np.ndarray:
    values = np.round(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high), 10)
    return values[(values >= low) & (values <= high)]


def _labelled(sizes: Iterable[float]) -> tuple[tuple[float, str], ...]:
    return tuple((float(size), number(size)) for size in sizes)


def value_axis(label: str, marks: Iterable[Mark], unit: Unit, zero: bool = False) -> Axis:
    """An axis that holds all the marks, and 0 if `zero`."""
    parts = [as_array(part) for m in marks for part in (m.y, m.low, m.high)]
    values = np.concatenate([*parts, [0.0] * zero])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    room = max(0.05 * (high - low), 0.001)
    low, high = (max(low - room, 0.0) if low > 0 else low - room), high + room
    ticks = _round_values(low, high, 6)
    factor, suffix = (1 if unit == "plain" else 100), ("%" if unit == "percent" else "")
    labels = tuple((float(tick), number(factor * tick, ",g") + suffix) for tick in ticks)
    return Axis(label, float(low), float(high), labels)


def probability_axis(label: str) -> Axis:
    return Axis(label, -0.02, 1.02, tuple((step / 4, f"{25 * step}%") for step in range(5)))


def row_axis(names: Sequence[str], rows: int) -> Axis:
    """Names from the top down, at 1, 2, …, with room for `rows` of them."""
    ticks = tuple((float(row), name) for row, name in enumerate(names, 1))
    return Axis("", rows + 0.6, 0.4, ticks, named=True)
