"""The baseline: every row gets the class shares of the training subset."""

from collections.abc import Iterator, Sequence

import numpy as np

from crosscurve.config.learners import MajoritySpec
from crosscurve.data.table import Ints, Table
from crosscurve.learners.base import Fits, Seeds, as_outputs, outputs
from crosscurve.learners.linear import LinearFits


def fit_sizes(
    spec: MajoritySpec, table: Table, orders: Ints, sizes: Sequence[int], seeds: Seeds
) -> Iterator[Fits]:
    classes = len(table.classes)
    labels = table.labels[orders]
    for size in sizes:
        counts = [np.bincount(repeat[:size], minlength=classes) for repeat in labels]
        fits = LinearFits.zeros(table, len(orders), outputs(classes))
        fits.bias[:] = as_outputs(np.log(counts), axis=1)
        yield fits
