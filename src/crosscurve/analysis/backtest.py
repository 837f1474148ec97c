"""The forecast put to the test: hide the largest sizes, forecast them, and compare."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from crosscurve.analysis.forecast import ERROR, GAIN, STATUS, outlooks, predictions
from crosscurve.analysis.intervals import estimate
from crosscurve.analysis.results import frame
from crosscurve.engine.blocks import Job
from crosscurve.engine.scores import Scores

VISIBLE = 1 / 4  # of the largest size
_CURVE = ["study", "task", "learner"]
_MEASURED = {"learner": "str", "size": "int", "measured": "float", "last_seen": "float"}


def backtest(job: Job, scores: dict[str, Scores]) -> pd.DataFrame:
    """One row for each contender and hidden size."""
    sizes = np.array(job.schedule.sizes, float)
    visible = int((sizes <= VISIBLE * sizes[-1]).sum())
    rows: list[dict[str, Any]] = []
    if visible:
        error, last = job.metrics.index("error"), job.schedule.sizes[visible - 1]
        for name, outlook in outlooks(*_first_sizes(job, scores, visible), last).items():
            mean = estimate(scores[name], error, job.table.independent_rows).mean
            made = predictions(outlook, sizes[visible:], last)
            rows += [
                {"learner": name, "size": size, "measured": value, "last_seen": mean[visible - 1]}
                | row
                for size, value, row in zip(sizes[visible:], mean[visible:], made, strict=True)
            ]
    return frame(rows, _MEASURED | ERROR | GAIN | STATUS).dropna(subset=["measured", "last_seen"])


def _first_sizes(job: Job, scores: dict[str, Scores], count: int) -> tuple[Job, dict[str, Scores]]:
    """The task as if fitting had stopped early, so that nothing hidden can reach the forecast."""
    shorter, schedule = copy.copy(job), job.schedule
    shorter.schedule = schedule.model_copy(
        update={"sizes": schedule.sizes[:count], "repeats": schedule.repeats[:count]}
    )
    return shorter, {
        name: replace(whole, per_repeat=whole.per_repeat[:count], influence=whole.influence[:count])
        for name, whole in scores.items()
    }


@dataclass(frozen=True)
class Record:
    """How forecasts fared. Each curve counts once, however many sizes it had hidden.

    The means are over the curves that were not declined, and NaN if there are none.
    """

    curves: int
    declined: int
    miss: float  # the mean absolute error of the forecast
    baseline_miss: float  # that of repeating the last value seen
    coverage: float
    width: float
    gain_coverage: float
    gain_width: float

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        made = table[table["declined"].isna()]
        measured, gain = made["measured"], made["last_seen"] - made["measured"]
        each = {
            "miss": (made["error"] - measured).abs(),
            "baseline_miss": gain.abs(),
            "coverage": measured.between(made["low"], made["high"]),
            "width": made["high"] - made["low"],
            "gain_coverage": gain.between(made["gain_low"], made["gain_high"]),
            "gain_width": made["gain_high"] - made["gain_low"],
        }
        means = made[_CURVE].assign(**each).groupby(_CURVE).mean()
        curves = len(table[_CURVE].drop_duplicates())
        return cls(curves, curves - len(means), **{name: means[name].mean() for name in each})

    @property
    def tested(self) -> int:
        return self.curves - self.declined

    @property
    def saving(self) -> float:
        """The share of the baseline's miss that the forecast avoids."""
        return 1 - self.miss / self.baseline_miss if self.baseline_miss else np.nan
