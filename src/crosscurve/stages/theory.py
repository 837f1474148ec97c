"""The analysis stage of a study on synthetic worlds."""

import pandas as pd

from crosscurve.analysis.theory import analyse_simulation
from crosscurve.config.params import Params
from crosscurve.stages import paths


def run(params: Params, name: str) -> None:
    folder = paths.output("curves", name)
    tasks, fits = (pd.read_parquet(folder / f"{table}.parquet") for table in ("tasks", "fits"))
    results = analyse_simulation(name, params.active_simulations[name], tasks, fits)
    results.save(paths.output("analysis", name))
