"""Refuse, before anything is fitted, a learner whose options the table cannot serve."""

from crosscurve.config.spec import LearnerSpec
from crosscurve.data.limits import MAX_ENCODED_COLUMNS, require_memory
from crosscurve.data.table import Table
from crosscurve.engine.schedule import Schedule
from crosscurve.errors import InputError


def check_needs(table: Table, schedule: Schedule, learners: dict[str, LearnerSpec]) -> None:
    columns, largest = table.numeric.shape[1], schedule.sizes[-1]
    for name, spec in learners.items():
        if spec.needs_validation and not schedule.validation_rows:
            raise InputError(
                f"{name} needs validation rows, and that share of {len(table):,} rows is less "
                "than one. Raise 'validation'"
            )
        if spec.features is None:
            continue
        what = f"{spec.features.kind} map of {name}"
        if not columns:
            raise InputError(
                f"the {what} needs a numeric column, and the table has none. Leave out 'features'"
            )
        made = spec.features.width(columns, largest)
        if made + table.width - columns > MAX_ENCODED_COLUMNS:
            remedy = "fewer 'centres'"
            if spec.features.kind == "polynomial":
                remedy = f"{'a lower degree, ' * (spec.features.degree > 2)}fewer columns or rbf"
            raise InputError(
                f"the {what} would make {made:,} columns of {columns:,}, and the limit is "
                f"{MAX_ENCODED_COLUMNS:,} with one for each level of a category. Use {remedy}"
            )
        # The mapped rows, a copy of them row by row, and the learner's own.
        require_memory(3 * 8 * made * largest, f"The {what}")
