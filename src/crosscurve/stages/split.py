"""Read each task's table, and fix its sizes, repeats and parts.

The rows of each repeat are not stored: they follow from the seed in the schedule.
"""

from collections.abc import Iterator

from crosscurve.config.params import Params
from crosscurve.data.description import Description
from crosscurve.data.table import Table
from crosscurve.engine.prepare import prepare
from crosscurve.engine.schedule import Schedule
from crosscurve.errors import InputError
from crosscurve.stages import paths


def prepared_tasks(params: Params, name: str) -> Iterator[tuple[str, Table, Description, Schedule]]:
    study = params.active_studies[name]
    for task_name, task in study.active_tasks.items():
        try:
            yield task_name, *prepare(study, task, params.seed, params.repeats_scale)
        except InputError as error:
            raise InputError(f"studies.{name}.tasks.{task_name}: {error}") from None


def run(params: Params, name: str) -> None:
    folder = paths.output("split", name)
    # Apart from the tables, so that a renamed file or a reworded warning refits nothing.
    descriptions = paths.output("description", name)
    for task, table, description, schedule in prepared_tasks(params, name):
        (folder / task).mkdir(exist_ok=True)
        table.save(folder / task / "table.npz")
        (folder / task / "schedule.json").write_bytes(schedule.model_dump_json().encode())
        (descriptions / f"{task}.json").write_bytes(description.model_dump_json().encode())
