"""Where a task's table comes from and how to read it."""

from typing import Literal

from pydantic import PositiveInt

from crosscurve.config.base import Block


class Source(Block):
    """Every guess of the reader has a key here; `None` leaves the guess to it."""

    file: str | None = None
    openml: PositiveInt | None = None

    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    # The line that holds the column names, counted from 1; 0 when there is none.
    header: int | None = None
    sheet: str | None = None
    # More spellings of a missing value: for all columns, or by column.
    missing: tuple[str, ...] | dict[str, tuple[str, ...]] = ()

    # Columns go by name, or by number from 1.
    target: str | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    # Keep the columns of one type alone.
    use: Literal["numeric", "categorical"] | None = None

    # Keep the rows of these classes alone.
    classes: tuple[str, ...] = ()
    # Two classes: this one, and all the others together.
    one_vs_rest: str | None = None
    # Two classes from a numeric target: above this value, and not.
    threshold: float | Literal["median"] | None = None
    duplicates: Literal["auto", "keep", "group", "drop"] = "auto"
