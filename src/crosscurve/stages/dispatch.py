"""Which module runs a stage. Each is imported by name, so none depends on another's code."""

from importlib import import_module

from crosscurve.config.params import Params
from crosscurve.stages import paths
from crosscurve.stages.inputs import Stage, require_planned

# A study with a kind reads its own files and keeps its own predictions.
_EXPERIMENT = {"curves": "experiment", "analysis": "experiment_analysis"}


def stage_module(params: Params, stage: Stage, name: str) -> str | None:
    """None where a study gives the stage nothing to do."""
    if name in params.active_studies:
        return f"crosscurve.stages.{stage}"
    if name in params.active_experiments and stage in _EXPERIMENT:
        return f"crosscurve.stages.{_EXPERIMENT[stage]}"
    return None


def run_for_study(params: Params, stage: Stage, name: str) -> None:
    require_planned(params, stage, name)
    for output in (stage, "description") if stage == "split" else (stage,):
        folder = paths.output(output, name)
        folder.mkdir(parents=True, exist_ok=True)
        # DVC cannot restore an empty folder.
        (folder / ".keep").touch()
    if module := stage_module(params, stage, name):
        import_module(module).run(params, name)
