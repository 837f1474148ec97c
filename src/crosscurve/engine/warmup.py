"""Compile the learners side by side before their first use, or ahead of it:

python -m crosscurve.engine.warmup
"""

import sys
from collections.abc import Iterable
from contextlib import suppress

import joblib
import numpy as np

from crosscurve.compiled import cache_folder
from crosscurve.config.learners import (
    LdaSpec,
    LearnerSpec,
    LogisticSpec,
    MajoritySpec,
    NaiveBayesSpec,
)
from crosscurve.config.study import METRICS
from crosscurve.data.table import Table
from crosscurve.engine.blocks import Job
from crosscurve.engine.schedule import Schedule
from crosscurve.learners.base import Rows, learner_for

# One stand-in for each body of compiled code, slowest first. None stands for the engine's own.
_BODIES: dict[str, LearnerSpec | None] = {
    "regression": LogisticSpec(model="logistic"),
    "lda": LdaSpec(model="lda"),
    "engine": None,
    "naive_bayes": NaiveBayesSpec(model="naive_bayes"),
    "hyperplane": LogisticSpec(model="logistic", penalty=0, separation="random"),
}


def _body(spec: LearnerSpec) -> str:
    if getattr(spec, "separation", None) == "random":
        return "hyperplane"
    return "regression" if spec.model in ("logistic", "softmax") else spec.model


def compile_ahead(learners: Iterable[LearnerSpec], jobs: int) -> None:
    """Numba compiles on one core for each process, so give each body a process."""
    needed = {"engine", *map(_body, learners)}
    missing = [body for body in _BODIES if body in needed and not (cache_folder() / body).exists()]
    # Where the cache cannot be marked, each kernel is compiled or loaded when it is called.
    with suppress(OSError):
        if missing:
            cache_folder().mkdir(parents=True, exist_ok=True)
            print("Compiling the learners. This happens once.", file=sys.stderr)
            joblib.Parallel(min(jobs, len(missing)))(map(joblib.delayed(_compile), missing))


def _compile(body: str) -> None:
    rows = np.arange(8, dtype=np.int32)
    table = Table(np.eye(8), np.empty((8, 0), np.int32), rows % 2, (), ("a", "b"))
    if spec := _BODIES[body]:
        batches = learner_for(spec).fit_sizes(spec, table, rows[None], [8], np.zeros(1, np.uint32))
        next(batches).scores(Rows.of(table, rows[None]))
    else:
        for protocol in ("holdout", "ng-jordan"):
            schedule = Schedule(
                protocol=protocol, seed=0, sizes=(4,), repeats=(1,), test_rows=4, validation_rows=0
            )
            learners: dict[str, LearnerSpec] = {"majority": MajoritySpec(model="majority")}
            Job(table, schedule, learners, METRICS).run(range(1))
    (cache_folder() / body).touch()


if __name__ == "__main__":
    compile_ahead(filter(None, _BODIES.values()), joblib.cpu_count())
