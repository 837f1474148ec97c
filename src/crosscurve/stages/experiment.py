"""The curves stage of a study with a `kind`."""

from importlib import import_module

from crosscurve.config.params import Params
from crosscurve.engine.experiment import Run
from crosscurve.engine.run import open_runner
from crosscurve.progress import progress
from crosscurve.stages import paths


def run(params: Params, name: str) -> None:
    spec = params.active_experiments[name]
    with open_runner(params.workers) as runner, progress(name) as report:
        setting = Run(params.seed, params.repeats_scale, runner, report)
        fitted = import_module(spec.fitting).fit(spec, setting)
    for key, table in fitted.items():
        table.to_parquet(paths.output("curves", name) / f"{key}.parquet")
