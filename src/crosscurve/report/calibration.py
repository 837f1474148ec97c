"""Reliability diagrams, and calibration error against training size."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosscurve.analysis.calibration import BAND, TOP_LABEL
from crosscurve.analysis.results import Results
from crosscurve.report.chart import (
    Chart,
    Mark,
    Panel,
    Style,
    probability_axis,
    size_axis,
    value_axis,
)
from crosscurve.report.drawing import draw
from crosscurve.report.palette import GUIDE, INK, MUTED
from crosscurve.report.scope import TaskScope, positions, tasks_of
from crosscurve.report.words import learner_name

Columns = dict[str, np.ndarray]
# The learner, the size and the class; None stands for the top label.
DiagramKey = tuple[str, int, str | None]

_PREDICTED, _OBSERVED = map(probability_axis, ("Predicted probability", "Share that came true"))
_DIAGONAL = Mark("", GUIDE, (0, 1), (0, 1))
_BAND = f"{BAND[1] - BAND[0]:.0%} consistency band"
# The fullest bin's bar rises this far up the panel.
_TALLEST_BAR = 0.2


@dataclass
class Diagram:
    """One learner's predictions at one size, of the top label or of one class."""

    style: Style
    bins: Columns
    isotonic: Columns
    brier: dict[str, float]

    def binned_marks(self, joined: bool) -> list[Mark]:
        count, filled = self.bins["count"], self.bins["count"] > 0
        middles = (self.bins["bin_low"] + self.bins["bin_high"]) / 2
        heights = _TALLEST_BAR * count / count.max()
        bars = Style(MUTED, shade=0.22)
        dots = replace(self.style, width=1, size=7)
        if not joined:
            dots = Style(INK, width=0, marker="circle", size=5, hollow=True)
        return [
            Mark("predictions in the bin", bars, middles, heights, count=count, kind="bars"),
            Mark("binned", dots, self.bins["predicted"][filled], self.bins["observed"][filled]),
        ]

    def isotonic_marks(self) -> list[Mark]:
        x, y, low, high = (
            self.isotonic[column] for column in ("predicted", "observed", "band_low", "band_high")
        )
        line = replace(self.style, marker="") if len(x) > 1 else self.style
        return [
            Mark(_BAND, replace(self.style, shade=0.18), x, low=low, high=high),
            Mark("isotonic", line, x, y),
        ]


def diagrams(task: TaskScope, **equal: object) -> dict[DiagramKey, Diagram]:
    bins, isotonic, brier = (
        _by_diagram(task.table(name, **equal))
        for name in ("reliability", "isotonic", "brier_split")
    )
    return {
        key[:3]: Diagram(
            task.styles[key[0]],
            bins[key],
            isotonic[key],
            {part: values[0] for part, values in brier[key].items()},
        )
        for key in bins
    }


def _by_diagram(table: pd.DataFrame) -> dict[tuple[Any, ...], Columns]:
    # Plain arrays, since a report has over a thousand diagrams and a data frame each is slow.
    columns = {
        str(name): values.to_numpy() for name, values in table.select_dtypes("number").items()
    }
    rows = positions(table, ("learner", "size", "class", "view"))
    return {key: {name: values[at] for name, values in columns.items()} for key, at in rows.items()}


def diagram_chart(task: TaskScope, key: DiagramKey, diagram: Diagram) -> Chart:
    learner, size, label = key
    subject = "top label" if label is None else f"class {label}"
    marks = {"Binned": diagram.binned_marks(joined=True), "Isotonic": diagram.isotonic_marks()}
    return Chart(
        f"Reliability of {learner_name(learner)} on {task.label}: {size:,} rows, {subject}",
        [Panel(title, _PREDICTED, _OBSERVED, [_DIAGONAL, *marks[title]]) for title in marks],
        height=270,
    )


def reliability_chart(task: TaskScope, learner: str) -> Chart | None:
    """Top-label diagrams at a small, a middle and the largest size."""
    panels = [
        Panel(
            f"{size:,} training rows",
            _PREDICTED,
            _OBSERVED,
            [_DIAGONAL, *diagram.isotonic_marks(), *diagram.binned_marks(joined=False)],
        )
        for (_, size, _), diagram in diagrams(task, learner=learner, view=TOP_LABEL).items()
    ]
    if not panels:
        return None
    title = f"Reliability of {learner_name(learner)} on {task.label}"
    caveat = ": its scale is arbitrary" if task.has_arbitrary_scale(learner) else ""
    return Chart(title + caveat, panels, columns=3, height=210)


def reliability_figure(results: Results, study: str, task: str, learner: str) -> Figure | None:
    """None for a learner that gave no probabilities."""
    scope = next(t for t in tasks_of(results) if (t.result.study, t.name) == (study, task))
    chart = reliability_chart(scope, learner)
    return draw(chart) if chart else None


def calibration_error_chart(task: TaskScope) -> Chart:
    """How far the probabilities are off at each size, and in which direction."""
    errors, excesses = [], []
    for learner, rows in task.table("calibration").groupby("learner", sort=False):
        name, style = learner_name(str(learner)), task.styles[str(learner)]
        errors.append(Mark(name, style, rows["size"], rows["ece"]))
        excesses.append(Mark(name, style, rows["size"], rows["confidence"] - rows["accuracy"]))
    x = size_axis(task.result.schedule.sizes)
    excesses.insert(0, Mark("", GUIDE, (x.low, x.high), (0, 0)))
    return Chart(
        f"Calibration against training size on {task.label}",
        [
            Panel(title, x, value_axis("Percentage points", marks, "points", zero=True), marks)
            for title, marks in (
                ("Expected calibration error", errors),
                ("Overconfidence: confidence less accuracy", excesses),
            )
        ],
    )
