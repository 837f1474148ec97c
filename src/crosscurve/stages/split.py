"""Read each task's table, and fix its sizes, repeats and parts.

The rows of each repeat are not stored: they follow from the seed in the schedule.
"""

from collections.abc import Iterator

from crosscurve.config.params import Params
from crosscurve.config.study import Study
from crosscurve.data.description import Description
from crosscurve.data.table import Table
from crosscurve.engine.prepare import prepare
from crosscurve.engine.schedule import Schedule
from crosscurve.errors import InputError
from crosscurve.stages import paths


def prepared_tasks(
    params: Params, name: str, study: Study
) -> Iterator[tuple[str, Table, Description, Schedule]]:
    for task_name, task in study.active_tasks.items():
        try:
            yield task_name, *prepare(study, task, params.seed, params.repeats_scale)
        except InputError as error:
            raise InputError(f"studies.{name}.tasks.{task_name}: {error}") from None


def run(params: Params, name: str) -> None:
    folder = paths.fresh_output("split", name)
    for task, table, description, schedule in prepared_tasks(params, name, params.studies[name]):
        (folder / task).mkdir(exist_ok=True)
        table.save(folder / task / "table.npz")
        (folder / task / "schedule.json").write_bytes(schedule.model_dump_json().encode())
        (folder / task / "description.json").write_bytes(description.model_dump_json().encode())
