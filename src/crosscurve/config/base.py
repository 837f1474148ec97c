"""What all parameter blocks share: frozen, closed to unknown keys, and plain errors."""

import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from crosscurve.errors import InputError, nearest

# Among the keys that lead to a problem, pydantic lists the alternatives of a union that it tried.
_TYPE_NAME = re.compile(r"float|(tuple|dict|literal)?\[.*\]")
_IN_YAML_WORDS = {
    "model_type": "Input should be a mapping of keys to values",
    "dict_type": "Input should be a mapping of keys to values",
    "tuple_type": "Input should be a list in brackets",
    "too_short": "Input should not be empty",
    "missing": "this key is required",
}


class Block(BaseModel):
    """One mapping in `params.yaml`."""

    # YAML reads a class called 0 or a column called 2019 as a number.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config.get("extra") != "allow":
            for key in values:
                if key not in cls.model_fields:
                    suggestion = nearest(str(key), cls.model_fields)
                    raise ValueError(f"unknown key '{key}'; did you mean '{suggestion}'?")
        return values

    @classmethod
    def checked(cls, values: Any) -> Self:
        """Validate `values`, raising an `InputError` with one line for each bad key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("\n".join(map(_describe, error.errors()))) from None


def _describe(problem: Any) -> str:
    key = ".".join(part for part in map(str, problem["loc"]) if not _TYPE_NAME.fullmatch(part))
    message = _IN_YAML_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    if problem["type"] not in ("value_error", "missing", "too_short"):
        message += f", not {problem['input']!r}"
    return f"{key}: {message}" if key else message
