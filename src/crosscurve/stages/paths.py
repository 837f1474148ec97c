"""Where the pipeline's files live, relative to the project. `dvc.yaml` must agree."""

from pathlib import Path

PARAMS = Path("params.yaml")
RESULTS = Path("results")
PLAN = RESULTS / "plan"
REPORT_PLAN = PLAN / "report.json"
REPORTS = Path("reports")


def plan(stage: str, study: str) -> Path:
    return PLAN / study / f"{stage}.json"


def output(stage: str, study: str) -> Path:
    return RESULTS / stage / study


def fresh_output(stage: str, study: str) -> Path:
    folder = output(stage, study)
    folder.mkdir(parents=True, exist_ok=True)
    # DVC cannot restore an empty folder, which a study that is switched off would leave.
    (folder / ".keep").touch()
    return folder
