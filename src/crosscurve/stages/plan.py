"""Validate the parameters, then write down what each stage depends on.

Stages depend on these small files and not on `params.yaml` or the source, so each reruns only
when something that it reads or runs has changed.
"""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from crosscurve.config.learners import LearnerSpec, OutsideSpec
from crosscurve.config.params import Params
from crosscurve.config.study import Study, Task
from crosscurve.errors import InputError
from crosscurve.stages import paths
from crosscurve.stages.fingerprint import code_hash, file_hash, folder_hash

# These run where the work is sent, and change no result.
_PLACEMENT = ("crosscurve.engine.cluster", "crosscurve.progress")


def run(params: Params) -> None:
    plans = {paths.PLAN / "report.json": _report_plan(params)}
    for name, study in params.studies.items():
        for stage, plan in _study_plans(params, name, study).items():
            plans[paths.PLAN / name / f"{stage}.json"] = plan
    texts = {path: json.dumps(plan, indent=1) + "\n" for path, plan in plans.items()}
    for name, study in params.studies.items():
        if _changed(paths.PLAN / name / "split.json", texts):
            _try_tasks(params, name, study)
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def _changed(path: Path, texts: dict[Path, str]) -> bool:
    return not path.exists() or path.read_bytes() != texts[path].encode()


def _try_tasks(params: Params, name: str, study: Study) -> None:
    """Read the tables now, since DVC deletes a stage's outputs before the stage can object."""
    from crosscurve.stages.split import prepared_tasks

    for _ in prepared_tasks(params, name, study):
        pass


def _code(stage: str, *more: str) -> dict[str, str]:
    return code_hash([f"crosscurve.stages.{stage}", *more], skip=_PLACEMENT)


def _study_plans(params: Params, name: str, study: Study) -> dict[str, dict[str, Any]]:
    tasks = {
        task_name: task.model_dump(mode="json") | {"data": _data_hash(name, task_name, task)}
        for task_name, task in study.active_tasks.items()
    }
    learners = study.model_dump(mode="json")["learners"]
    modules = [module for spec in study.learners.values() for module in _modules(spec)]
    splitting = study.model_dump(
        mode="json", include={"protocol", "sizes", "repeats", "test", "validation"}
    )
    common = {"seed": params.seed, "repeats_scale": params.repeats_scale}
    # Whether some learner applies to each table is checked with the split.
    applies = sorted({str(s.only) for s in study.learners.values() if s.family != "baseline"})
    return {
        "split": common | splitting | {"tasks": tasks, "for": applies, "code": _code("split")},
        "curves": {
            "learners": learners,
            "metrics": study.metrics,
            "code": _code("curves", *modules),
        },
        "calibration": {
            "bins": params.calibration.bins,
            "learners": learners,
            "code": _code("calibration"),
        },
        "analysis": {
            "tasks": list(tasks),
            "learners": learners,
            "metrics": study.metrics,
            "reference": _reference_hash(name, study),
            "code": _code("analysis"),
        },
    }


def _report_plan(params: Params) -> dict[str, Any]:
    return {
        "report": params.report.model_dump(),
        "bins": params.calibration.bins,
        "studies": {
            name: [study.enabled, {key: task.enabled for key, task in study.tasks.items()}]
            for name, study in params.studies.items()
        },
        "code": _code("report"),
        "templates": folder_hash(Path(str(files("crosscurve") / "report" / "templates"))),
    }


def _modules(spec: LearnerSpec) -> list[str]:
    outside = [spec.model.rpartition(".")[0]] if isinstance(spec, OutsideSpec) else []
    return [spec.module, *outside]


def _data_hash(study: str, name: str, task: Task) -> str | None:
    if task.file is None:
        return None
    try:
        return file_hash(Path(task.file).expanduser())
    except OSError as error:
        key = f"studies.{study}.tasks.{name}.file"
        raise InputError(f"{key}: cannot read {task.file}: {error.strerror}") from None


def _reference_hash(name: str, study: Study) -> str | None:
    if study.reference is None or not study.active_tasks:
        return None
    from crosscurve.analysis.replication import read_published

    try:
        read_published(Path(study.reference))
    except InputError as error:
        raise InputError(f"studies.{name}.reference: {error}") from None
    return file_hash(Path(study.reference))
