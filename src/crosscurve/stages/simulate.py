"""The curves stage of a study on synthetic worlds."""

from crosscurve.config.params import Params
from crosscurve.engine.designs import Run, simulate
from crosscurve.engine.run import open_runner
from crosscurve.progress import progress
from crosscurve.stages import paths


def run(params: Params, name: str) -> None:
    with open_runner(params.workers) as runner, progress(name) as report:
        setting = Run(params.seed, params.repeats_scale, runner, report)
        tasks, fits = simulate(params.active_simulations[name], setting)
    tasks.to_parquet(paths.output("curves", name) / "tasks.parquet")
    fits.to_parquet(paths.output("curves", name) / "fits.parquet")
