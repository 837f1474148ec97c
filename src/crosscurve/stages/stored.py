"""Read back what the split and curves stages wrote."""

from pathlib import Path

from crosscurve.config.study import Study
from crosscurve.data.description import Description
from crosscurve.data.table import Table
from crosscurve.engine.blocks import Job
from crosscurve.engine.schedule import Schedule
from crosscurve.engine.scores import Scores
from crosscurve.stages import paths


def load_job(name: str, study: Study, task: str) -> Job:
    folder = paths.output("split", name) / task
    table = Table.load(folder / "table.npz")
    schedule = Schedule.model_validate_json((folder / "schedule.json").read_bytes())
    deciding = study.stakes(study.tasks[task]) is not None
    return Job(table, schedule, study.learners_for(len(table.classes)), study.metrics, deciding)


def load_description(name: str, task: str) -> Description:
    path = paths.output("description", name) / f"{task}.json"
    return Description.model_validate_json(path.read_bytes())


def scores_path(name: str, task: str, learner: str) -> Path:
    return paths.output("curves", name) / task / f"{learner}.npz"


def load_scores(name: str, task: str, job: Job) -> dict[str, Scores]:
    return {learner: Scores.load(scores_path(name, task, learner)) for learner in job.learners}
