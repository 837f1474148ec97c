"""The action of least expected cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crosscurve.data.table import Floats

REJECT = "reject"


@dataclass(frozen=True)
class Rule:
    actions: tuple[str, ...]  # classes, then perhaps `reject`
    costs: Floats  # (actions, true classes)
    # Whether each row brings its own cost of rejecting, in place of the last row of `costs`.
    reject_by_row: bool = False

    @classmethod
    def most_probable(cls, classes: tuple[str, ...]) -> Self:
        return cls(classes, 1 - np.eye(len(classes)))

    def decide(self, probabilities: Floats, reject_costs: Floats | None = None) -> np.ndarray:
        """Indexes into `actions`, from (…, classes). A tie goes to the earlier action."""
        expected = probabilities @ self.costs.T
        if self.reject_by_row:
            expected[..., -1] = reject_costs
        return expected.argmin(axis=-1)
