"""What learners need of a table, checked before anything is fitted."""

from crosscurve.config.spec import LearnerSpec
from crosscurve.data.table import Table
from crosscurve.engine.needs import check_needs
from crosscurve.engine.schedule import Schedule
from crosscurve.errors import InputError


def require_usable(learners: dict[str, LearnerSpec], table: Table, schedule: Schedule) -> None:
    check_needs(table, schedule, learners)
    for name, spec in learners.items():
        if getattr(spec, "unlabelled", None) and table.unlabelled is None:
            raise InputError(
                f"{name} learns from rows without a label, and every row has one. "
                "Leave their target cells empty, or hide some labels with --hide-labels"
            )
