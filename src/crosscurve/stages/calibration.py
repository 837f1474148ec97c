"""Reliability diagrams and calibration errors, from the predictions that were kept."""

from crosscurve.analysis.calibration import calibrate
from crosscurve.analysis.results import Results
from crosscurve.config.params import Params
from crosscurve.progress import progress
from crosscurve.stages import paths
from crosscurve.stages.stored import load_job, load_scores


def run(params: Params, name: str) -> None:
    study, parts = params.active_studies[name], []
    with progress(f"calibration of {name}") as report:
        for task in study.active_tasks:
            job = load_job(name, study, task)
            tables = calibrate(job, load_scores(name, task, job), params.calibration.bins)
            parts.append(Results.of_task(name, task, tables))
            report(len(parts) / len(study.active_tasks))
    Results.join(parts).save(paths.output("calibration", name))
