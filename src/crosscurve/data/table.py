"""The typed table that learners fit."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Table:
    """Numeric and categorical columns with a class for each row.

    Nothing is scaled or imputed: learners do that from their training rows.
    """

    numeric: Floats  # (rows, numeric columns); NaN where missing, never infinite
    codes: Ints  # (rows, categorical columns); indexes into that column's `levels`
    labels: Ints  # (rows,); indexes into `classes`
    levels: tuple[tuple[str | None, ...], ...]  # a missing value is the level None
    classes: tuple[str, ...]
    groups: Ints | None = None  # (rows,) from 0 without gaps; a group is never split
    # (rows, words): how often each word occurs in a row's text. The vocabulary is the whole
    # table's, so a learner must use only the words that its training rows hold.
    counts: "csr_array | None" = None
    vocabulary: tuple[str, ...] = ()
    unlabelled: "Table | None" = None  # rows without a class; their `labels` mean nothing
    reject_costs: Floats | None = None  # (rows,): the cost of leaving each undecided

    def __post_init__(self) -> None:
        # Compiled code is specialised on type and layout, so allow one of each.
        kinds = {"numeric": np.float64, "codes": np.int32, "labels": np.int32, "groups": np.int32}
        for name, dtype in kinds.items():
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.require(values, dtype, ["C", "W", "E"]))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def offsets(self) -> Ints:
        """Where each categorical column starts in a one-hot coding; the last is its width."""
        return np.cumsum([0, *map(len, self.levels)], dtype=np.int32)

    @cached_property
    def hot(self) -> Ints:
        """The position of each categorical cell in a one-hot coding."""
        return self.codes + self.offsets[:-1]

    @property
    def width(self) -> int:
        """The number of columns after one-hot coding."""
        return self.numeric.shape[1] + int(self.offsets[-1])

    @cached_property
    def class_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.labels, minlength=len(self.classes))

    @property
    def independent_rows(self) -> int:
        """The rows of one group count as one."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    def digest(self) -> str:
        """A hash of the contents, whatever file they came from."""
        digest = sha256(json.dumps([self.numeric.shape, self.levels, self.classes]).encode())
        for values in (self.numeric, self.codes, self.labels, self.groups):
            if values is not None:
                digest.update(values.ravel().data)
        return digest.hexdigest()[:16]

    def save(self, path: Path) -> None:
        names = np.array(json.dumps({"levels": self.levels, "classes": self.classes}))
        groups = np.empty(0, np.int32) if self.groups is None else self.groups
        np.savez(
            path,
            numeric=self.numeric,
            codes=self.codes,
            labels=self.labels,
            groups=groups,
            names=names,
            reject_costs=np.empty(0) if self.reject_costs is None else self.reject_costs,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            names = json.loads(stored["names"].item())
            return cls(
                stored["numeric"],
                stored["codes"],
                stored["labels"],
                tuple(map(tuple, names["levels"])),
                tuple(names["classes"]),
                stored["groups"] if stored["groups"].size else None,
                reject_costs=stored["reject_costs"] if stored["reject_costs"].size else None,
            )
