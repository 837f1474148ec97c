"""Where a task's table comes from and how to read it."""

from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, field_validator, model_validator

from crosscurve.config.base import Block

# Spellings for all columns, or by column.
Spellings = tuple[str, ...] | dict[str, tuple[str, ...]]

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


class Source(Block):
    """Every guess of the reader has a key here; `None` leaves the guess to it."""

    file: str | None = None
    openml: PositiveInt | None = None

    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    # The line that holds the column names, counted from 1; 0 when there is none.
    header: NonNegativeInt | None = None
    sheet: str | None = None
    # More spellings of a missing value.
    missing: Spellings = ()
    # Usual spellings of a missing value that are real values here, as NA is for Namibia.
    not_missing: Spellings = ()
    # Values that differ only in case are different values.
    keep_case: bool = False

    # Columns go by name, or by number from 1.
    target: str | None = None
    group: str | None = None
    # Holds the cost of rejecting each row, and is not learned from.
    reject_column: str | None = None
    drop: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    # Keep the columns of one type alone.
    use: Literal["numeric", "categorical", "text"] | None = None

    # Keep the rows of these classes alone.
    classes: tuple[str, ...] = ()
    # Two classes: this one, and all the others together.
    one_vs_rest: str | None = None
    # Two classes from a numeric target: above this value, and not.
    threshold: float | Literal["median"] | None = None
    duplicates: Literal["auto", "keep", "group", "drop"] = "auto"
    # Take the labels from this many random rows, to see what unlabelled rows are worth.
    hide_labels: NonNegativeInt = 0

    @field_validator(
        "missing", "not_missing", "drop", "numeric", "categorical", "text", "classes", mode="before"
    )
    @classmethod
    def _accept_one_for_many(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): cls._accept_one_for_many(item) for key, item in value.items()}
        if isinstance(value, str | int | float):
            value = [value]
        return tuple(map(_bool_as_text, value)) if isinstance(value, list | tuple) else value

    @field_validator("one_vs_rest", mode="before")
    @classmethod
    def _accept_bool_class(cls, value: Any) -> Any:
        return _bool_as_text(value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode("utf-8" if name is None else name)
        except LookupError:
            raise ValueError(f"unknown encoding '{name}'; try utf-8, cp1252 or gbk") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        delimiter = {**DELIMITER_NAMES, "\\t": "\t"}.get(given.lower(), given)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            names = ", ".join(DELIMITER_NAMES)
            raise ValueError(f"give one character or one of {names}, not {given!r}")
        return delimiter

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.file is not None and self.openml is not None:
            raise ValueError("give 'file' or 'openml', not both")
        if self.threshold is not None and (self.classes or self.one_vs_rest is not None):
            raise ValueError("'threshold' makes its own classes: omit 'classes' and 'one_vs_rest'")
        if len(set(self.classes)) == 1:
            raise ValueError("'classes' needs two or more; for one class, use 'one_vs_rest'")
        return self


def _bool_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value
