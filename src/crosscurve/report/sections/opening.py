"""The first screen of a report on several tasks: the findings, and one figure."""

from collections import Counter
from dataclasses import replace

from crosscurve.report import answer
from crosscurve.report.blocks import Figure, Opening, Paragraph, View
from crosscurve.report.chart import Chart, Panel, value_axis
from crosscurve.report.curves import curve_panel, published_panel
from crosscurve.report.scope import StudyScope, TaskScope
from crosscurve.report.sections import calibration, replication, setup, verdicts
from crosscurve.report.words import counted

_MOST_PANELS = 4


def opening(studies: list[StudyScope], notes: list[str]) -> Opening:
    tasks = [task for study in studies for task in study.tasks]
    fits = sum(int(study.table("fits")["fits"].sum()) for study in studies)
    standfirst = (
        "Which kind of classifier is better with this many labels, when does that change, and can "
        f"its probabilities be trusted? From {counted(fits, 'fit')} on "
        f"{counted(len(tasks), 'task')}."
    )
    findings = [*map(_finding, studies), *calibration.findings(studies)]
    return Opening(" ".join([standfirst, *notes]), findings, _headline(studies[:_MOST_PANELS]))


def _finding(study: StudyScope) -> Paragraph:
    if finding := replication.finding(study):
        return finding
    if len(study.tasks) > 1:
        return verdicts.finding(study)
    (task,) = study.tasks
    return Paragraph(answer.reason(task), f"For {task.label}, use {answer.choice(task)}.")


def _swing(task: TaskScope) -> float:
    """The smaller of the two sides' best leads: above 0 if some pair's mean curves cross."""
    gaps = (task.of_pair("differences", pair)["mean"] for pair in task.pairs)
    return max((min(gap.max(), -gap.min()) for gap in gaps if len(gap)), default=-1.0)


def _headline(studies: list[StudyScope]) -> Figure:
    """One task of each study, and the same one wherever they share it."""
    shared = Counter(task.name for study in studies for task in study.tasks)
    first = max(studies[0].tasks, key=lambda task: (shared[task.name], _swing(task)))
    shown = [max(s.tasks, key=lambda t: (t.name == first.name, _swing(t))) for s in studies]
    panels = [_panel(study, task) for study, task in zip(studies, shown, strict=True)]
    title = "Test error against training size"
    if {task.name for task in shown} == {first.name}:
        title += f" on {first.name}"
        y = value_axis("Error", (mark for panel in panels for mark in panel.marks), "percent")
        panels = [replace(panel, y=y) for panel in panels]
    else:
        panels = [replace(p, title=task.label) for p, task in zip(panels, shown, strict=True)]
    caption = "Mean error on rows that the learner did not train on."
    if _swing(first) > 0 and len(studies[0].tasks) > 1:
        among = " that the studies share" if shared[first.name] > 1 else ""
        caption += (
            f" This is an example, not the average: of the tasks{among}, {first.name} has the "
            f"clearest crossing in {studies[0].name}."
        )
    return Figure("headline", caption, [View(Chart(title, panels, height=290))])


def _panel(study: StudyScope, task: TaskScope) -> Panel:
    title = f"{study.name}: {setup.character(study)}"
    if task.name in set(study.table("replication").get("task", ())):
        return published_panel(task, title)
    return curve_panel(task, "error", title, bands=False)
