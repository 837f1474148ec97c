"""Softmax regression: p(k | x) ∝ exp(wₖ · x + bₖ).

Two classes share one weight vector, which makes it logistic regression.
"""

from collections.abc import Iterator, Sequence

from crosscurve.config.learners import SoftmaxSpec
from crosscurve.data.table import Ints, Table
from crosscurve.learners.base import Fits, Seeds, outputs
from crosscurve.learners.tuning import fits_along


def fit_sizes(
    spec: SoftmaxSpec, table: Table, orders: Ints, sizes: Sequence[int], seeds: Seeds
) -> Iterator[Fits]:
    return fits_along(spec, table, table.labels, orders, sizes, outputs(len(table.classes)))
