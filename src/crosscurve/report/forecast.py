"""Forecasts and their backtests as charts. What is extrapolated is dotted, on a shaded ground."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from crosscurve.analysis.extrapolation import WINDOW
from crosscurve.report.chart import Axis, Chart, Mark, Panel, Style, size_axis, value_axis
from crosscurve.report.palette import GUIDE
from crosscurve.report.scope import TaskScope
from crosscurve.report.words import learner_name

_BEYOND = Style("#8c959f", shade=0.12)


def forecast_chart(task: TaskScope) -> Chart:
    """The errors to come, beside the gain over the table as it is."""
    made = list(_made(task, "forecast"))
    if not made:
        return Chart(f"No forecast for {task.label}", [_errors(task, [], task.largest, "")])
    gains = [
        _dotted(task, name, rows["size"], 1000 * rows[["gain", "gain_low", "gain_high"]])
        for name, rows in made
    ]
    x = size_axis(made[0][1]["size"])
    bought = Panel(
        "What more labels would buy",
        x,
        value_axis("Fewer errors per 1,000 predictions", gains, "plain", zero=True),
        [_ground("extrapolated", x.low, x), Mark("", GUIDE, (x.low, x.high), (0, 0)), *gains],
    )
    panels = [_errors(task, made, task.largest, "extrapolated"), bought]
    return Chart(f"Forecast for {task.label}", panels, height=250)


def backtest_chart(task: TaskScope) -> Chart:
    hidden = task.table("backtest")["size"].min()
    seen = max((size for size in task.result.schedule.sizes if size < hidden), default=task.largest)
    panel = _errors(task, list(_made(task, "backtest")), seen, "hidden from the forecast")
    return Chart(f"Backtest on {task.label}", [panel], height=250)


def _made(task: TaskScope, table: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in task.contenders:
        if len(rows := task.table(table, learner=name, declined=None)):
            yield name, rows


def _errors(task: TaskScope, made: list[tuple[str, pd.DataFrame]], seen: int, beyond: str) -> Panel:
    """The measured curves from where the fit starts, and the forecasts beyond the size `seen`."""
    marks = []
    for name in task.contenders:
        rows = task.table("curves", metric="error", learner=name)
        sizes, means = rows["size"].to_numpy(), rows["mean"].to_numpy()
        if (shown := sizes >= seen / WINDOW).any():
            style = replace(task.styles[name], dash=())
            marks.append(Mark(learner_name(name), style, sizes[shown], means[shown]))
    marks += [
        _dotted(task, name, rows["size"], rows[["error", "low", "high"]]) for name, rows in made
    ]
    x = size_axis([seen, *(size for mark in marks for size in mark.x)])
    ground = [_ground(beyond, seen, x)] if made else []
    return Panel(
        "Error, measured and forecast", x, value_axis("Error", marks, "percent"), ground + marks
    )


def _dotted(task: TaskScope, learner: str, sizes: pd.Series, values: pd.DataFrame) -> Mark:
    """`values` holds the forecast and its two bounds."""
    style = replace(task.styles[learner], dash=(2, 3), hollow=True, size=6, shade=0.1)
    middle, low, high = values.to_numpy().T
    return Mark(f"{learner_name(learner)}, forecast", style, sizes, middle, low, high)


def _ground(label: str, start: float, x: Axis) -> Mark:
    return Mark(label, _BEYOND, (start, x.high), kind="span")
