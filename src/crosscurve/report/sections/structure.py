"""Whether the two regimes appear in pairs larger than naive Bayes and logistic regression."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosscurve.analysis.results import LearnerInfo
from crosscurve.report import answer
from crosscurve.report.blocks import Block, Figure, Fold, Heading, Paragraph, Table, View
from crosscurve.report.chart import Chart, Mark, Panel, size_axis, value_axis
from crosscurve.report.graphs import STEADY, Found, graph_chart
from crosscurve.report.palette import styles
from crosscurve.report.scope import StudyScope, TaskScope
from crosscurve.report.sections.verdicts import explorer
from crosscurve.report.tally import OUTCOMES, outcome
from crosscurve.report.words import capital, counted, learner_name, listed, pair_name, score

_NETWORKS = ("tan", "bayes_net")
_REGRESSIONS = ("logistic", "softmax")


@dataclass
class _Contest:
    """A generative model and the regression with the same terms, on one task."""

    task: TaskScope
    comparison: dict[Any, Any]

    @property
    def pair(self) -> tuple[str, str]:
        return self.comparison["generative"], self.comparison["discriminative"]

    @property
    def is_larger(self) -> bool:
        return self.task.result.learners[self.pair[0]].model in _NETWORKS

    @property
    def outcome(self) -> str:
        return outcome(self.task, self.comparison)

    @property
    def name(self) -> str:
        return f"{learner_name(self.pair[0])} on {self.task.name}"

    def final(self, metric: str) -> list[float]:
        return [self.task.final.at[learner, metric] for learner in self.pair]


def claims(study: StudyScope) -> bool:
    """A study of many tables that merely includes a network is about something else."""
    infos = study.learners.values()
    networks = any(info.model in _NETWORKS for info in infos)
    return networks and (len(study.tasks) == 1 or any(map(_terms, infos)))


def finding(study: StudyScope) -> str:
    judged = [c for c in _contests(study) if c.is_larger and c.outcome != "not_judged"]
    if not judged:
        return "No learned network could be judged against a regression with the same terms."
    crossed = sum(c.outcome == "two_regimes" for c in judged)
    ahead = sum(c.comparison["ahead_at_largest"] == c.pair[1] for c in judged)
    return (
        f"With learned interactions, the two regimes appear in {crossed or 'none'} of "
        f"{counted(len(judged), 'comparison')}, and regression ends ahead in {ahead or 'none'}."
    )


def blocks(study: StudyScope) -> Iterator[Block]:
    contests = _contests(study)
    if not any(contest.is_larger for contest in contests):
        yield Heading("Which columns depend on each other?", 3)
        yield from _graphs(study)
        yield Paragraph(
            "To set a network against a regression with the same terms, add logistic or softmax "
            f"regression with the option interactions: {listed(_NETWORKS).replace('and', 'or')}."
        )
    else:
        yield Heading("Do the two regimes appear in larger pairs?", 3)
        yield Paragraph(" ".join(_answer(contests)), finding(study))
        yield Figure(
            f"{study.name}-pairs",
            "Each panel is one model fitted in two ways: by counting, for p(x, y), and by a "
            "regression with the same terms, for p(y | x). The graph is learned anew from every "
            "training set. Bands are 95% intervals.",
            [View(_curves(contests))],
        )
        yield from _graphs(study)
        yield Fold("Each pair at the largest size", [_results(contests)])
    yield Fold("Every curve and difference", [explorer(f"{study.name}-explorer", study.tasks)])


def _terms(info: LearnerInfo) -> str | None:
    """The network whose terms a learner has."""
    terms = info.options.get("interactions")
    return terms["model"] if isinstance(terms, dict) else terms


def _contests(study: StudyScope) -> list[_Contest]:
    return [
        _Contest(task, row)
        for task in study.tasks
        for row in task.comparisons
        if (rival := task.result.learners[row["discriminative"]]).model in _REGRESSIONS
        and task.result.learners[row["generative"]].model == (_terms(rival) or "naive_bayes")
    ]


def _answer(contests: list[_Contest]) -> Iterator[str]:
    yield (
        "TAN lets each column depend on one other beside the class; a searched network keeps "
        "only the arcs that pay for their parameters. Each meets a regression with its terms."
    )
    for kind, words in OUTCOMES.items():
        if names := [c.name for c in contests if c.is_larger and c.outcome == kind]:
            yield f"{capital(words)}: {listed(names, 4)}."
    if smallest := [c for c in contests if not c.is_larger and c.outcome != "not_judged"]:
        crossed = [c.task.name for c in smallest if c.outcome == "two_regimes"]
        yield (
            "Naive Bayes and the plain regression show the two regimes in "
            f"{len(crossed) or 'none'} of {counted(len(smallest), 'comparison')}"
            + (f" ({listed(dict.fromkeys(crossed), 3)})." if crossed else ".")
        )
    for metric, words in (("error", "error"), ("log_loss", "log loss")):
        both = [c.final(metric) for c in contests if c.is_larger and metric in c.task.metrics]
        if both := [values for values in both if np.isfinite(values).all()]:
            first, second = (score(metric, mean) for mean in np.mean(both, axis=0))
            yield f"At the largest size the networks’ mean {words} is {first}, against {second}."


def _curves(contests: list[_Contest]) -> Chart:
    sides = styles([("naive_bayes", "generative"), ("logistic", "discriminative")])
    rivals = Counter(contest.name for contest in contests)
    by_task: dict[str, list[tuple[_Contest, list[Mark]]]] = {}
    for contest in contests:
        marks = []
        for learner, ((_, family), style) in zip(
            contest.pair, sorted(sides.items())[::-1], strict=True
        ):
            rows = contest.task.table("curves", metric="error", learner=learner)
            line = replace(style, marker="") if len(rows) > 1 else style
            if len(rows):
                marks.append(
                    Mark(family, line, *(rows[c] for c in ("size", "mean", "low", "high")))
                )
        by_task.setdefault(contest.task.name, []).append((contest, marks))
    panels = []
    for own in by_task.values():
        y = value_axis("Error", [mark for _, marks in own for mark in marks], "percent")
        for contest, marks in own:
            alone = rivals[contest.name] == 1
            name = learner_name(contest.pair[0]) if alone else pair_name(*contest.pair)
            x = size_axis(contest.task.result.schedule.sizes)
            panels.append(Panel(f"{contest.task.name}: {name}", x, y, marks))
    columns = min(3, max(map(len, by_task.values())))
    return Chart("Each model fitted generatively and discriminatively", panels, columns, 150)


def _graphs(study: StudyScope) -> Iterator[Block]:
    figures = []
    for task in sorted(study.tasks, key=lambda task: len(task.result.data.columns)):
        learners = [name for name, info in task.result.learners.items() if info.model in _NETWORKS]
        # Recalibration changes no arc, so its variants would repeat a drawing.
        plain = [
            name for name in learners if "recalibrate" not in task.result.learners[name].options
        ]
        learners = plain or learners
        if chart := graph_chart(task, learners):
            caption = (
                "The graph of the first repeat, without the class itself. Arrows point from "
                "parent to child and do not show causes. Repeats share most of their rows at "
                "this size, so a fresh table would change more links."
            )
            view = View(chart, note=" ".join(_described(task, name) for name in learners))
            figures.append(Figure(f"{study.name}-graph-{len(figures) + 1}", caption, [view]))
    yield from figures[:1] or [Paragraph("There is no graph to draw: no arc was learned.")]
    if figures[1:]:
        yield Fold("The graphs of the other tables", figures[1:])


def _described(task: TaskScope, learner: str) -> str:
    graph = Found.of(task, learner)
    columns = sum(c.kind in ("numeric", "categorical") for c in task.result.data.columns)
    steady = f", {graph.steady.sum()} of them in {STEADY:.0%} of repeats or more"
    return capital(
        f"{learner_name(learner)} ties {len(graph.children)} of {counted(columns, 'column')} to "
        f"the class and has {counted(len(graph.arcs), 'link')} between columns"
        f"{steady if len(graph.arcs) else ''}."
    )


def _results(contests: list[_Contest]) -> Table:
    metrics = [m for m in ("error", "log_loss", "ece") if m in contests[0].task.final]
    names = {"error": "Error", "log_loss": "Log loss", "ece": "Calibration error"}
    rows = [
        (
            contest.task.name,
            learner_name(contest.pair[0]),
            OUTCOMES[contest.outcome],
            answer.crossover_interval(contest.comparison),
            *(" / ".join(score(m, value) for value in contest.final(m)) for m in metrics),
        )
        for contest in contests
    ]
    return Table(
        "The generative model’s score comes first, then that of the regression with its terms. "
        "Crossovers are in training rows, with 95% intervals.",
        ("Task", "Model", "What is established", "Crossover", *(names[m] for m in metrics)),
        rows,
        "lllr",
    )
