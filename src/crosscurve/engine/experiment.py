"""What the fits of a study with a `kind` are given."""

from dataclasses import dataclass

from crosscurve.engine.run import Progress
from crosscurve.engine.work import Runner


@dataclass(frozen=True)
class Run:
    seed: int
    repeats_scale: float
    runner: Runner
    progress: Progress
