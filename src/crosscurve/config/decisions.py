"""What actions cost, and how common the classes will be."""

import os
from typing import Any

from pydantic import PositiveFloat, field_validator

from crosscurve.config.base import Block


class Stakes(Block):
    """A task's own keys replace its study's."""

    # A CSV file, or a mapping of each action to its cost under each true class.
    costs: str | dict[str, Any] | None = None
    # The cost of leaving a row undecided.
    reject: float | None = None
    # The classes' shares where the model will be used.
    shares: dict[str, PositiveFloat] | None = None

    @field_validator("costs", "shares", mode="before")
    @classmethod
    def _as_plain_values(cls, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "columns"):  # a data frame, laid out as the file is
            heading = [name for name in value.columns if str(name).casefold() == "action"]
            value = value.set_index(heading[0]) if heading else value
            return _with_text_keys(value.to_dict("index"))
        return _with_text_keys(value)

    @field_validator("shares", mode="before")
    @classmethod
    def _accept_one_line(cls, value: Any) -> Any:
        """As a command gives them: a=0.9,b=0.1."""
        if not isinstance(value, str | list):
            return value
        items = value.split(",") if isinstance(value, str) else [*map(str, value)]
        if not all("=" in item for item in items):
            raise ValueError("give each class and its share, as in no=0.9,yes=0.1")
        shares = {item.rpartition("=")[0].strip(): item.rpartition("=")[2] for item in items}
        if len(shares) < len(items):
            raise ValueError("a class is given more than one share")
        return shares


def _with_text_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {str(key): _with_text_keys(item) for key, item in value.items()}
