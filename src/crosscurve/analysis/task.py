"""From one task's scores to its curves, differences, verdicts and forecasts."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosscurve.analysis.backtest import backtest
from crosscurve.analysis.edges import edge_tables
from crosscurve.analysis.forecast import forecast
from crosscurve.analysis.intervals import Estimate, difference, estimate
from crosscurve.analysis.recommend import finds_signal, recommend
from crosscurve.analysis.results import LearnerInfo, Results, Tables, TaskResult, frame
from crosscurve.analysis.verdict import (
    MIN_GROUPS,
    MIN_ROWS,
    MIN_ROWS_A_CLASS,
    Crossing,
    Judgement,
    judge,
    judged_sizes,
)
from crosscurve.config.study import pairs
from crosscurve.data.description import Description
from crosscurve.engine.blocks import Job
from crosscurve.engine.scores import Scores
from crosscurve.engine.threads import blas
from crosscurve.learners.base import OUTCOMES

_PAIR = {"generative": "str", "discriminative": "str", "metric": "str"}
_ESTIMATE = {"mean": "float", "low": "float", "high": "float", "repeats": "int"}
_CURVES = {"learner": "str", "size": "int", "metric": "str"} | _ESTIMATE
_BAND = {"band_low": "float", "band_high": "float", "ahead": "str"}
_DIFFERENCES = _PAIR | {"size": "int"} | _ESTIMATE | _BAND
_CROSSOVER = {"crossover": "Int64", "crossover_low": "Int64", "crossover_high": "Int64"}
_CROSSINGS = _PAIR | _CROSSOVER | {"ahead_after": "str"}
_LEADS = {"verdict": "str", "ahead_at_first": "str", "ahead_at_largest": "str"}
_COMPARISONS = _PAIR | _LEADS | _CROSSOVER | {"ahead_after": "str", "crossings": "int"}


def analyse(
    study: str,
    task: str,
    job: Job,
    description: Description,
    scores: dict[str, Scores],
    target_error: float | None = None,
) -> Results:
    judged = judged_sizes(job.table, job.schedule)
    signal = finds_signal(job, scores)
    fits = _fits(job, scores)
    # The products are small: more threads would only wait for each other.
    with blas().limit(limits=1):
        forecasts = forecast(job, scores, target_error) | {"backtest": backtest(job, scores)}
    tables = {
        "curves": _curves(job, scores),
        **_compare_pairs(job, scores, judged & (signal is not False)),
        "fits": fits,
        **forecasts,
        **edge_tables(job, description, scores),
    }
    result = TaskResult(
        study=study,
        task=task,
        data=description,
        data_hash=job.table.digest(),
        width=job.table.width,
        schedule=job.schedule,
        learners={
            name: LearnerInfo(
                model=spec.model,
                family=spec.family,
                options=spec.options,
            )
            for name, spec in job.learners.items()
        },
        signal=signal,
        obstacle=_obstacle(job, bool(judged.any()), signal),
        recommendation=recommend(job, scores, signal, bool(judged.any())),
        warnings=[*_design_warnings(job), *_warnings(fits, scores)],
    )
    return Results.of_task(study, task, tables, result)


def _rows(job: Job, values: Estimate, **more: Any) -> list[dict[str, Any]]:
    """One row for each size that has an estimate."""
    low, high = values.interval()
    columns = {"mean": values.mean, "low": low, "high": high, "repeats": values.repeats} | more
    return [
        {"size": size} | {name: column[step] for name, column in columns.items()}
        for step, size in enumerate(job.schedule.sizes)
        if np.isfinite(values.mean[step])
    ]


def _curves(job: Job, scores: dict[str, Scores]) -> pd.DataFrame:
    rows = [
        {"learner": name, "metric": metric} | row
        for name in job.learners
        for index, metric in enumerate(job.metrics)
        for row in _rows(job, estimate(scores[name], index, job.table.independent_rows))
    ]
    curves = frame(rows, _CURVES)
    # A Brier score summed over several classes reaches 2, and a log loss has no ceiling.
    ceilings = {"log_loss": np.inf, "brier": 1 if len(job.table.classes) == 2 else 2}
    curves["low"] = curves["low"].clip(lower=0)
    curves["high"] = np.minimum(curves["high"], [ceilings.get(m, 1) for m in curves["metric"]])
    return curves


def _compare_pairs(job: Job, scores: dict[str, Scores], judged: NDArray[np.bool_]) -> Tables:
    differences, comparisons, crossings = [], [], []
    for generative, discriminative in pairs(job.learners):
        names = {"generative": generative, "discriminative": discriminative}
        for index, metric in enumerate(job.metrics):
            pair, band = names | {"metric": metric}, {}
            gap = difference(
                scores[generative], scores[discriminative], index, job.table.independent_rows
            )
            if metric == "error":
                judgement = judge(np.array(job.schedule.sizes, float), gap, judged)
                ahead = [side and names[side] for side in judgement.leads]
                band = dict(zip(_BAND, (*judgement.band, ahead), strict=True))
                comparisons.append(comparison_row(judgement, names))
                crossings += [pair | _crossing(c, names) for c in judgement.crossings]
            differences += [pair | row for row in _rows(job, gap, **band)]
    return {
        "differences": frame(differences, _DIFFERENCES),
        "comparisons": comparisons_frame(comparisons),
        "crossings": frame(crossings, _CROSSINGS),
    }


def _crossing(crossing: Crossing, names: dict[str, str]) -> dict[str, Any]:
    return {
        "crossover": round(crossing.size),
        "crossover_low": crossing.low and math.floor(crossing.low),
        "crossover_high": crossing.high and math.ceil(crossing.high),
        "ahead_after": names[crossing.ahead_after],
    }


def comparisons_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return frame(rows, _COMPARISONS)


def comparison_row(judgement: Judgement, names: dict[str, str]) -> dict[str, Any]:
    ahead = [side and names[side] for side in judgement.leads]
    return {
        **names,
        "metric": "error",
        "verdict": judgement.verdict,
        "ahead_at_first": next(filter(None, ahead), None),
        "ahead_at_largest": ahead[-1],
        "crossings": sum(crossing.established for crossing in judgement.crossings),
    } | (_crossing(judgement.crossover, names) if judgement.crossover else {})


def _fits(job: Job, scores: dict[str, Scores]) -> pd.DataFrame:
    schedule = job.schedule
    return pd.concat(
        pd.DataFrame(
            {"learner": name, "size": schedule.sizes, "fits": schedule.repeats}
            | {word: (scores[name].status & bit > 0).sum(axis=1) for word, bit in OUTCOMES.items()}
        )
        for name in job.learners
    ).reset_index(drop=True)


def _obstacle(job: Job, judged: bool, signal: bool | None) -> str | None:
    table = job.table
    if judged:
        no_signal = (
            "No learner finds any signal: none ranks the classes measurably better than chance."
        )
        return no_signal if signal is False else None
    if len(table) < MIN_ROWS:
        need = f"it has {len(table)} rows, and a verdict needs {MIN_ROWS}"
    elif table.independent_rows < MIN_GROUPS:
        need = f"it has {table.independent_rows} groups, and a verdict needs {MIN_GROUPS}"
    else:
        need = f"no training set has {MIN_ROWS_A_CLASS} rows each of two classes"
    return f"The table is too small for a verdict: {need}."


def _design_warnings(job: Job) -> Iterator[str]:
    table, schedule = job.table, job.schedule
    if table.groups is not None:
        sizes = np.bincount(table.groups)
        if untested := sizes[sizes > schedule.test_rows].sum():
            yield (
                f"{untested / len(table):.0%} of the rows lie in groups larger than the test part "
                f"of {schedule.test_rows:,} rows. They are trained on but never tested, so every "
                "score describes the other rows alone."
            )
    if schedule.protocol == "holdout" and "auc" not in job.metrics and pairs(job.learners):
        yield (
            "AUC is not among the metrics, so nothing checks that there is any signal. With "
            "unbalanced classes even pure noise can then get a verdict."
        )


def _warnings(fits: pd.DataFrame, scores: dict[str, Scores]) -> list[str]:
    warnings = []
    for name, counts in fits.groupby("learner", sort=False).sum().iterrows():
        problem = scores[str(name)].problem
        outcomes = {
            "failed": "failed, and are left out of its curves"
            + (f" (the first said: {problem})" if problem else ""),
            "unconverged": "did not converge, and are left out of its curves; "
            "raise its max_iterations",
            "warned": "warned that they had not converged, and are averaged in",
        }
        warnings += [
            f"{counts[word]:,} of the {counts['fits']:,} fits of {name} {happened}."
            for word, happened in outcomes.items()
            if counts[word]
        ]
    return warnings
