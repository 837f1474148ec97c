"""What each run holds, as plain values: results in, records out."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosscurve.analysis.results import Results, TaskResult

# Values by step. A curve's steps are training sizes; a final figure has the one step 0.
Series = dict[int, float]
# Some rows of a table. Slicing as many data frames would take seconds.
Columns = dict[str, np.ndarray]
Pair = dict[str, Any]  # a row of the comparisons

SUMMARY = "report"  # the name of the record that holds the report
_CROSSOVER = ("crossover", "crossover_low", "crossover_high")
# MLflow cannot overwrite these, so other values in them are another setting.
_FIXED_TABLES = ("curves", "comparisons", "fits", "published", "tracked")
_DRAWN = ("reliability", "isotonic")
_LONGEST_VALUE = 6000


@dataclass(frozen=True)
class Record:
    name: str  # unique within a setting
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, Series]
    # Figures are slow to draw, so a hash of what they show stands for them until they are needed.
    files: Callable[[], dict[str, bytes]]
    files_hash: str

    @property
    def content_hash(self) -> str:
        return _hash(self.tags, self.metrics, self.files_hash)


def setting_id(results: Results, settings: dict[str, Any]) -> str:
    """A name for what was fitted and what came of it, whatever the title and the bins."""
    tasks = [
        task.model_dump(include={"study", "task", "data_hash", "schedule", "learners", "decision"})
        for task in results.tasks
    ]
    tables = [results.tables[name].to_csv() for name in _FIXED_TABLES if name in results.tables]
    return _hash(settings, tasks, tables)[:8]


def own_rows(results: Results) -> dict[tuple[str, ...], dict[str, Columns]]:
    """Study, task and learner → its rows of each table."""
    own: dict[tuple[str, ...], dict[str, Columns]] = defaultdict(dict)
    for name, table in results.tables.items():
        if "task" in table and "learner" in table:
            columns = {column: table[column].to_numpy() for column in table}
            for place, rows in table.groupby(["study", "task", "learner"]).indices.items():
                own[place][name] = {column: values[rows] for column, values in columns.items()}
    return own


def learner_records(results: Results, settings: dict[str, Any]) -> Iterator[Record]:
    own, pairs = own_rows(results), _comparisons(results)
    for task in results.tasks:
        here = [pair for pair in pairs if (pair["study"], pair["task"]) == (task.study, task.task)]
        for learner in task.learners:
            tables = own[task.study, task.task, learner]
            yield _learner_record(results, task, learner, tables, here, settings)


def summary_record(results: Results, settings: dict[str, Any], title: str, report: Path) -> Record:
    files = {"report.html": report.read_bytes()}
    if "curves" in results.tables:
        files["curves.csv"] = results.tables["curves"].to_csv(index=False).encode()
    tasks = results.tables["fits"][["study", "task"]].drop_duplicates()
    studies = tasks["study"].unique()
    verdicts = Counter(f"{_prefix(p)}verdicts_{p['verdict']}" for p in _comparisons(results))
    finals = {"tasks": len(tasks), **_fit_counts(results.tables["fits"])}
    finals |= verdicts
    return Record(
        name=SUMMARY,
        params=flat(settings | {"study": ", ".join(studies)}),
        tags=flat({"kind": "summary", "title": title, "study": ", ".join(studies)}),
        metrics=finite({key: {0: value} for key, value in finals.items()}),
        files=lambda: files,
        files_hash=sha256(files["report.html"]).hexdigest(),
    )


def _comparisons(results: Results) -> list[Pair]:
    return results.tables.get("comparisons", pd.DataFrame()).to_dict("records")


def _prefix(pair: Pair) -> str:
    """The plain keys are about error."""
    return "" if pair["metric"] == "error" else f"{pair['metric']}_"


def _decision(task: TaskResult) -> dict[str, Any]:
    """The rule is kept apart from `balance`, which is among a learner's options."""
    if (decision := task.decision) is None:
        return {}
    params = {
        "costs": json.dumps(dict(zip(decision.actions, decision.costs, strict=True))),
        "reject_by_row": decision.reject_by_row,
        "shares": json.dumps(decision.shares),
    }
    if ranges := decision.ranges:
        params["rule"] = "; ".join(f"{act}: {low:.4g} to {high:.4g}" for act, low, high in ranges)
    if len(ranges) == 2:
        params["threshold"] = f"{ranges[0][2]:.6g}"
    return {"decision": params}


def _learner_record(
    results: Results,
    task: TaskResult,
    learner: str,
    own: dict[str, Columns],
    pairs: list[Pair],
    settings: dict[str, Any],
) -> Record:
    info, schedule = task.learners[learner], task.schedule
    place = {"study": task.study, "task": task.task, "learner": learner}
    params = settings | info.options | place | schedule.model_dump()
    params |= {"model": info.model, "family": info.family, "data": task.data.source}
    params |= {"rows": task.data.rows, "classes": len(task.data.classes)} | _decision(task)
    tags = place | {"kind": "curve", "data_hash": task.data_hash}
    curves, finals = curves_and_finals(own)

    for opponent, pair in _opponents(pairs, learner):
        # The first opponent also fills the plain keys, so that one column sorts all runs.
        first = tags.setdefault("compared_with", opponent) == opponent
        for suffix in ["", f"_vs_{opponent}"] if first else [f"_vs_{opponent}"]:
            finals |= {_prefix(pair) + key + suffix: pair[key] for key in _CROSSOVER}
            tags[f"{_prefix(pair)}verdict{suffix}"] = pair["verdict"]
    if "reliability" in own:
        # Each number of bins gets a curve of its own, since a logged curve cannot be replaced.
        tags["bins"] = str(len(set(own["reliability"]["bin_low"])))
        curves[f"ece_{tags['bins']}_bins"] = _series(own["calibration"], "ece")
        finals["final_calibration_error"] = own["calibration"]["ece"][-1]

    drawn = [
        own[name][axis] for name in _DRAWN if name in own for axis in ("predicted", "observed")
    ]
    return Record(
        name="/".join(place.values()),
        params=flat(params),
        tags=flat(tags),
        metrics=finite(curves | {key: {0: value} for key, value in finals.items()}),
        files=partial(_figures, results, task, learner),
        files_hash=_hash([values.tolist() for values in drawn]),
    )


def curves_and_finals(own: dict[str, Columns]) -> tuple[dict[str, Series], dict[str, Any]]:
    """One learner's curves, and its final figures."""
    curves: dict[str, Series] = {}
    finals = _fit_counts(own["fits"]) if "fits" in own else {}
    # A learner whose every fit failed has no curves.
    for metric in dict.fromkeys(own["curves"]["metric"]) if "curves" in own else ():
        chosen = own["curves"]["metric"] == metric
        rows = {column: values[chosen] for column, values in own["curves"].items()}
        curves[metric] = _series(rows, "mean")
        finals[f"final_{metric}"] = rows["mean"][-1]
        if metric == "error":
            curves |= {f"error_{bound}": _series(rows, bound) for bound in ("low", "high")}
            finals["final_size"] = rows["size"][-1]
    if points := own.get("published"):
        curves["published_error"] = _series(points, "published")
        finals["published_distance"] = np.abs(points["mean"] - points["published"]).mean()
    if more := own.get("tracked"):
        for name, step, value in zip(more["name"], more["step"], more["value"], strict=True):
            if pd.isna(step):
                finals[name] = value
            else:
                curves.setdefault(name, {})[step] = value
    return curves, finals


def _opponents(pairs: list[Pair], learner: str) -> Iterator[tuple[str, Pair]]:
    for pair in pairs:
        for side, other in (("generative", "discriminative"), ("discriminative", "generative")):
            if pair[side] == learner:
                yield pair[other], pair


def _fit_counts(fits: pd.DataFrame | Columns) -> dict[str, Any]:
    return {"fits": fits["fits"].sum()} | {
        f"{outcome}_fits": fits[outcome].sum() for outcome in ("failed", "unconverged", "separated")
    }


def _figures(results: Results, task: TaskResult, learner: str) -> dict[str, bytes]:
    from crosscurve.report.calibration import reliability_figure
    from crosscurve.report.drawing import to_svg

    figure = reliability_figure(results, task.study, task.task, learner)
    return {} if figure is None else {"reliability.svg": to_svg(figure).encode()}


def _series(rows: Columns, column: str) -> Series:
    return dict(zip(rows["size"], rows[column], strict=True))


def finite(metrics: dict[str, Series]) -> dict[str, Series]:
    """MLflow stores infinity as 1.8e308, and a fractional step breaks its search."""
    return {
        _key(name): points
        for name, series in metrics.items()
        if (points := {int(s): float(v) for s, v in series.items() if pd.notna(v) and v < math.inf})
    }


def flat(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    keys: dict[str, str] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            keys |= flat(value, f"{prefix}{name}.")
        else:
            # A list of equal values, as the repeats at each size may be, reads as that value.
            items = [*map(str, value)] if isinstance(value, list | tuple) else [str(value)]
            text = items[0] if len(set(items)) == 1 else ", ".join(items)
            keys[_key(f"{prefix}{name}")] = text[:_LONGEST_VALUE]
    return keys


def _key(name: str) -> str:
    """MLflow refuses most punctuation in a key."""
    return re.sub(r"[^\w.-]", "_", name)[:250]


def _hash(*values: Any) -> str:
    return sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]
