"""Fit every learner at every size and repeat. No other stage fits anything."""

from crosscurve.config.params import Params
from crosscurve.engine.run import open_runner, run_job
from crosscurve.progress import progress
from crosscurve.stages import paths
from crosscurve.stages.inputs import require_planned
from crosscurve.stages.stored import load_job, scores_path


def run(params: Params, name: str) -> None:
    require_planned(params, "curves", name)
    study, folder = params.studies[name], paths.fresh_output("curves", name)
    if not study.active_tasks:  # A study that is switched off needs no scheduler.
        return
    with open_runner(params.workers) as runner:
        for number, task in enumerate(study.active_tasks, 1):
            job = load_job(name, study, task)
            fits = sum(job.schedule.repeats) * len(job.learners)
            with progress(f"{number}/{len(study.active_tasks)} {task}, {fits:,} fits") as report:
                results = run_job(job, runner, report)
            (folder / task).mkdir(exist_ok=True)
            for learner, scores in results.items():
                scores.save(scores_path(name, task, learner))
