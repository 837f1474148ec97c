"""Validate the parameters, then write down what each stage depends on.

Stages depend on these small files and not on `params.yaml` or the source, so each reruns only
when something that it reads or runs has changed.
"""

import json
from hashlib import sha256
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

from crosscurve.config.experiment import Experiment, learner_modules
from crosscurve.config.params import Params
from crosscurve.errors import InputError
from crosscurve.stages import paths
from crosscurve.stages.dispatch import stage_module
from crosscurve.stages.fingerprint import code_hash, folder_hash
from crosscurve.stages.inputs import STAGES, Stage, inputs

# These place, show and guard the work, and change no result.
_BYSTANDERS = ("crosscurve.engine.cluster", "crosscurve.engine.warmup", "crosscurve.progress")


def run(params: Params) -> None:
    plans = {paths.REPORT_PLAN: _report_plan(params)} | {
        paths.plan(stage, name): _study_plan(params, stage, name)
        for name in params.studies
        for stage in STAGES
    }
    changed = {
        path: text
        for path, plan in plans.items()
        if (text := f"{json.dumps(plan, indent=1)}\n".encode()) != _previous(path)
    }
    # Read new files now, since DVC deletes a stage's outputs before the stage can object.
    for name, study in params.active_studies.items():
        deciding = any(map(study.stakes, study.active_tasks.values()))
        stages = ["split", "curves", *["analysis"] * deciding]
        if any(paths.plan(stage, name) in changed for stage in stages):
            _try_tasks(params, name)
        if study.reference and paths.plan("analysis", name) in changed:
            _try_reference(name, Path(study.reference))
    for name, spec in params.active_experiments.items():
        if paths.plan("curves", name) in changed:
            _try_experiment(name, spec)
    for path, text in changed.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    for removed in set(paths.PLAN.rglob("*.json")) - set(plans):
        removed.unlink()


def _previous(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _try_tasks(params: Params, name: str) -> None:
    from crosscurve.decisions.setting import decision_for
    from crosscurve.engine.requirements import require_usable
    from crosscurve.stages.split import prepared_tasks

    study = params.active_studies[name]
    for task, table, _, schedule in prepared_tasks(params, name):
        try:
            require_usable(study.learners_for(len(table.classes)), table, schedule)
            decision_for(study, study.tasks[task], table.classes)
        except InputError as error:
            raise InputError(f"studies.{name}.tasks.{task}: {error}") from None


def _try_experiment(name: str, spec: Experiment) -> None:
    try:
        if check := getattr(import_module(spec.fitting), "check", None):
            check(spec)
    except InputError as error:
        raise InputError(f"studies.{name}: {error}") from None


def _try_reference(name: str, reference: Path) -> None:
    from crosscurve.analysis.replication import read_published

    try:
        read_published(reference)
    except InputError as error:
        raise InputError(f"studies.{name}.reference: {error}") from None


def _study_plan(params: Params, stage: Stage, name: str) -> dict[str, Any]:
    code = {}
    if module := stage_module(params, stage, name):
        code = code_hash([module, *_named_modules(params, stage, name)], skip=_BYSTANDERS)
    return {"inputs": inputs(params, stage, name), "code": code}


def _named_modules(params: Params, stage: Stage, name: str) -> list[str]:
    """Those that a stage imports by name, where following imports would not find them."""
    if spec := params.active_experiments.get(name):
        return (
            [spec.fitting, *learner_modules(spec.specs)] if stage == "curves" else [spec.analysing]
        )
    return learner_modules(params.active_studies[name].learners) if stage == "curves" else []


def _section_modules() -> list[str]:
    """The report imports its later sections by name."""
    sections = Path(str(files("crosscurve") / "report" / "sections")).glob("[!_]*.py")
    return [f"crosscurve.report.sections.{path.stem}" for path in sections]


def _report_plan(params: Params) -> dict[str, Any]:
    # The report also describes settings, among them those of tasks that are switched off.
    described = params.model_dump_json(exclude={"workers"})
    return {
        "params": sha256(described.encode()).hexdigest()[:16],
        "code": code_hash(["crosscurve.stages.report", *_section_modules()], skip=_BYSTANDERS),
        "templates": folder_hash(Path(str(files("crosscurve") / "report"))),
    }
