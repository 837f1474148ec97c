"""Learning curves, paired differences and the map of who leads where."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from crosscurve.report.chart import Axis, Chart, Mark, Panel, Style, row_axis, size_axis, value_axis
from crosscurve.report.palette import GUIDE, INK, MUTED
from crosscurve.report.scope import StudyScope, TaskScope
from crosscurve.report.words import JUDGED, SHARES, capital, learner_name, metric_name, pair_name

_UNJUDGED = "left out of verdicts"
_BAND = Style(MUTED, shade=0.22)
_CROSSOVER = Style(INK, width=0, marker="diamond", size=8)


def curve_panel(task: TaskScope, metric: str, title: str = "", bands: bool = True) -> Panel:
    marks = []
    for name, style in task.styles.items():
        rows = task.table("curves", metric=metric, learner=name)
        band = (rows["low"], rows["high"]) if bands and name in task.contenders else ()
        if len(rows) == 1:  # A lone point and its interval need more ink to be seen.
            style = replace(style, size=8, shade=0.7)
        if len(rows):
            marks.append(Mark(learner_name(name), style, rows["size"], rows["mean"], *band))
    y = value_axis(capital(metric_name(metric)), marks, "percent" if metric in SHARES else "plain")
    return Panel(title, size_axis(task.result.schedule.sizes), y, marks)


def published_panel(task: TaskScope, title: str) -> Panel:
    """Our curves as lines over the published points, on the paper's linear axis."""
    marks = []
    for learner, rows in task.table("published").groupby("learner", sort=False):
        name, style = learner_name(str(learner)), task.styles[str(learner)]
        dots = replace(style, width=0, hollow=True, size=4.5)
        marks += [
            Mark(f"{name}, paper", dots, rows["size"], rows["published"]),
            Mark(name, replace(style, marker=""), rows["size"], rows["mean"]),
        ]
    x = size_axis(task.table("published")["size"], log=False)
    return Panel(title, x, value_axis("Error", marks, "percent"), marks)


def difference_panel(task: TaskScope, pair: tuple[str, str], metric: str) -> Panel:
    rows, x = task.of_pair("differences", pair, metric), size_axis(task.result.schedule.sizes)
    style = Style(INK, width=1.5, marker="" if len(rows) > 1 else "circle")
    line = Mark("difference", style, rows["size"], rows["mean"])
    zero = Mark("", GUIDE, (x.low, x.high), (0, 0))
    if metric in JUDGED:
        judged = rows[rows["band_low"].notna()]
        bounds = {"low": judged["band_low"], "high": judged["band_high"]}
        marks = [
            *_unjudged_spans(task, set(judged["size"]), x),
            zero,
            *([Mark("95% band", _BAND, judged["size"], **bounds)] if len(judged) else []),
            line,
            *_lead_marks(task, pair, rows, rows["mean"]),
            *_crossover_marks(task.of_pair("crossings", pair, metric), x),
        ]
    else:
        marks = [zero, replace(line, low=rows["low"], high=rows["high"])]
    share = metric in SHARES
    label = f"Difference in {metric_name(metric)}" + (", points" if share else "")
    y = value_axis(label, marks, "points" if share else "plain")
    return Panel(capital(f"{learner_name(pair[0])} less {learner_name(pair[1])}"), x, y, marks)


def _unjudged_spans(task: TaskScope, judged: set[int], x: Axis) -> list[Mark]:
    sizes = np.array(task.result.schedule.sizes, float)
    edges = [x.low, *np.sqrt(sizes[1:] * sizes[:-1]), x.high]
    runs = (
        list(steps)
        for counts, steps in groupby(range(len(sizes)), lambda step: sizes[step] in judged)
        if not counts
    )
    style = Style("#b8a984", shade=0.2)
    return [Mark(_UNJUDGED, style, (edges[r[0]], edges[r[-1] + 1]), kind="span") for r in runs]


def _lead_marks(
    task: TaskScope, pair: tuple[str, str], rows: pd.DataFrame, heights: pd.Series
) -> list[Mark]:
    return [
        Mark(
            f"{learner_name(learner)} ahead",
            replace(task.styles[learner], width=0, size=8),
            rows["size"][ahead],
            heights[ahead],
        )
        for learner in pair
        if (ahead := rows["ahead"] == learner).any()
    ]


def _crossover_marks(crossings: pd.DataFrame, x: Axis) -> list[Mark]:
    """A diamond on the zero line with its interval; an open side runs dotted to the edge."""
    marks = []
    for crossing in crossings.to_dict("records"):
        size = crossing["crossover"]
        for bound, edge in (
            (crossing["crossover_low"], x.low),
            (crossing["crossover_high"], x.high),
        ):
            end, dash = (edge, (2.0, 3.0)) if pd.isna(bound) else (bound, ())
            marks.append(Mark("", Style(INK, width=3, dash=dash), (size, end), (0, 0)))
        marks.append(Mark("crossover", _CROSSOVER, (size,), (0,)))
    return marks


def curves_chart(task: TaskScope, metric: str) -> Chart:
    return Chart(f"Learning curves on {task.label}", [curve_panel(task, metric)], height=250)


def pair_chart(task: TaskScope, pair: tuple[str, str], metric: str) -> Chart:
    """All learning curves, beside the paired difference of two of them."""
    panels = [curve_panel(task, metric, "Learning curves"), difference_panel(task, pair, metric)]
    return Chart(capital(f"{pair_name(*pair)} on {task.label}"), panels, height=250)


def lead_map(study: StudyScope) -> Chart:
    """A panel for each pair, a row for each task and a dot for each size."""
    by_pair = {pair: [t for t in study.tasks if pair in t.pairs] for pair in study.pairs}
    most = max(map(len, by_pair.values()))
    x = size_axis(size for task in study.tasks for size in task.result.schedule.sizes)
    panels = [
        Panel(
            capital(pair_name(*pair)),
            x,
            row_axis([task.name for task in tasks], most),
            [mark for row, task in enumerate(tasks, 1) for mark in _map_row(task, pair, row)],
        )
        for pair, tasks in by_pair.items()
    ]
    return Chart(f"Who has the lower error at each size, in {study.name}", panels, height=19 * most)


def _map_row(task: TaskScope, pair: tuple[str, str], row: int) -> list[Mark]:
    rows = task.of_pair("differences", pair)
    heights, judged = pd.Series(row, rows.index), rows["band_low"].notna()
    dot = Style("#8c959f", width=0, marker="circle", size=2.5)
    kinds = (
        (_UNJUDGED, dot, ~judged),
        ("too close to call", replace(dot, size=6, hollow=True), judged & rows["ahead"].isna()),
    )
    quiet = [
        Mark(name, style, rows["size"][at], heights[at]) for name, style, at in kinds if at.any()
    ]
    return quiet + _lead_marks(task, pair, rows, heights)
