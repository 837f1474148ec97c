"""Fit every learner at every size and repeat. No other stage fits anything."""

from crosscurve.config.params import Params
from crosscurve.engine.run import open_runner, run_job
from crosscurve.progress import progress
from crosscurve.stages import paths
from crosscurve.stages.stored import load_job, scores_path


def run(params: Params, name: str) -> None:
    study, folder = params.active_studies[name], paths.output("curves", name)
    with open_runner(params.workers) as runner:
        for number, task in enumerate(study.active_tasks, 1):
            job = load_job(name, study, task)
            fits = sum(job.schedule.repeats) * len(job.learners)
            with progress(f"{number}/{len(study.active_tasks)} {task}, {fits:,} fits") as report:
                results = run_job(job, runner, report)
            (folder / task).mkdir(exist_ok=True)
            for learner, scores in results.items():
                scores.save(scores_path(name, task, learner))
