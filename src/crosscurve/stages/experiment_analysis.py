"""The analysis stage of a study with a `kind`."""

from importlib import import_module

import pandas as pd

from crosscurve.analysis.results import Results
from crosscurve.config.params import Params
from crosscurve.stages import paths


def run(params: Params, name: str) -> None:
    spec, stored = params.active_experiments[name], paths.output("curves", name).glob("*.parquet")
    fitted = {path.stem: pd.read_parquet(path) for path in sorted(stored)}
    tables = import_module(spec.analysing).analyse(spec, fitted)
    for table in tables.values():
        table.insert(0, "study", name)
    Results([], tables).save(paths.output("analysis", name))
