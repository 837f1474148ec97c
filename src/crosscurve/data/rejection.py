"""A column that holds the cost of leaving each row undecided."""

import numpy as np

from crosscurve.data.cells import Rows
from crosscurve.data.reader import ColumnReader
from crosscurve.data.table import Floats
from crosscurve.errors import InputError


def read_reject_costs(reader: ColumnReader, index: int, rows: Rows) -> Floats:
    costs = reader.numbers(reader.cells(index)[rows], index).values
    if len(bad := np.flatnonzero(~np.isfinite(costs))):
        raise InputError(
            f"--reject-column: column '{reader.grid.names[index]}' needs a number in every row, "
            f"and row {rows[bad[0]] + 1:,} of the data has none ({len(bad):,} such in all)."
        )
    return costs
