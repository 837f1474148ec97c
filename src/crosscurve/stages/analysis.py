"""Curves with intervals, verdicts, crossovers, forecasts and distances to published curves."""

from pathlib import Path

from crosscurve.analysis.replication import against_published, read_published
from crosscurve.analysis.results import Results
from crosscurve.analysis.task import analyse
from crosscurve.config.params import Params
from crosscurve.decisions.setting import decision_for
from crosscurve.stages import paths
from crosscurve.stages.stored import load_description, load_job, load_scores


def run(params: Params, name: str) -> None:
    study, parts = params.active_studies[name], []
    for task in study.active_tasks:
        job = load_job(name, study, task)
        description, scores = load_description(name, task), load_scores(name, task, job)
        decision = decision_for(study, study.tasks[task], job.table.classes)
        results = analyse(name, task, job, description, scores, study.target_error, decision)
        parts.append(results)
        if study.reference:
            published = read_published(Path(study.reference))
            tables = against_published(task, results.tables["curves"], published)
            parts.append(Results.of_task(name, task, tables))
    Results.join(parts).save(paths.output("analysis", name))
