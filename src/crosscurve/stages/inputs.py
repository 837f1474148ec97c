"""The parameters and files that each of a study's stages reads."""

import json
from typing import Any, Literal, get_args

from crosscurve.config.decisions import Stakes
from crosscurve.config.params import Params
from crosscurve.errors import InputError
from crosscurve.filenames import expanded
from crosscurve.stages import paths
from crosscurve.stages.fingerprint import file_hash

Stage = Literal["split", "curves", "calibration", "analysis"]
STAGES: tuple[Stage, ...] = get_args(Stage)


def inputs(params: Params, stage: Stage, name: str) -> dict[str, Any]:
    common = {"seed": params.seed, "repeats_scale": params.repeats_scale}
    if (spec := params.active_experiments.get(name)) and stage in ("curves", "analysis"):
        fitting = stage == "curves"
        files = spec.files if fitting else {}
        hashes = {key: _hash(file, f"studies.{name}.{key}") for key, file in files.items()}
        unread = set(spec.unfitted) if fitting else None
        return common | spec.model_dump(mode="json", exclude=unread) | {"data": hashes}
    if name not in params.active_studies:
        return {}
    study = params.active_studies[name]

    def keys(*names: str) -> dict[str, Any]:
        return study.model_dump(mode="json", include=set(names))

    if stage == "split":
        tasks = {
            key: task.model_dump(mode="json", exclude=set(Stakes.model_fields))
            | {"data": _hash(task.file, f"studies.{name}.tasks.{key}.file")}
            for key, task in study.active_tasks.items()
        }
        # Whether some learner applies to each table is checked with the split.
        applies = sorted({str(s.only) for s in study.learners.values() if s.family != "baseline"})
        return (
            common
            | keys("protocol", "sizes", "repeats", "test")
            | {"validation": study.validation_share, "tasks": tasks, "for": applies}
        )
    stakes = {key: own for key, task in study.active_tasks.items() if (own := study.stakes(task))}
    if stage == "curves":
        # Whether scores are kept, and not what the costs are.
        return keys("learners", "metrics") | {"deciding": list(stakes)}
    # The order of the tasks is that of the tables' rows.
    ordered = {"tasks": list(study.active_tasks)}
    if stage == "calibration":
        return ordered | keys("learners") | {"bins": params.calibration.bins}
    reference = _hash(study.reference, f"studies.{name}.reference")
    costs = {
        key: own.model_dump(mode="json")
        | {"data": _hash(own.costs, f"studies.{name}.tasks.{key}.costs")}
        if isinstance(own.costs, str)
        else own.model_dump(mode="json")
        for key, own in stakes.items()
    }
    others = {"reference": reference, "stakes": costs}
    return ordered | keys("learners", "metrics", "target_error") | others


def require_planned(params: Params, stage: Stage, name: str) -> None:
    """Refuse inputs that were edited after the plan: DVC would cache the result as the plan's."""
    plan = paths.plan(stage, name)
    planned = json.loads(plan.read_bytes())["inputs"] if plan.exists() else None
    if name not in params.studies or planned != inputs(params, stage, name):
        raise InputError(
            f"the parameters or data of study {name} are not those that were planned. "
            "If they were edited during this run, run `dvc repro` again"
        )


def _hash(file: str | None, key: str) -> str | None:
    try:
        return None if file is None else file_hash(expanded(file))
    except OSError as error:
        raise InputError(f"{key}: cannot read {file}: {error.strerror}") from None
