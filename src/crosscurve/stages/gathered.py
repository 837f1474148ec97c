"""The results of all studies, for the two stages that end the pipeline."""

from crosscurve.analysis.results import Results
from crosscurve.config.params import Params
from crosscurve.stages import paths


def gather(params: Params) -> Results:
    # From the parameters, never from the disk, where a removed study's outputs remain.
    folders = [
        paths.output(stage, study)
        for study in params.active_studies
        for stage in ("analysis", "calibration")
    ]
    folders += [paths.output("analysis", study) for study in params.active_experiments]
    return Results.join(map(Results.load, folders))
