"""What all parameter blocks share: frozen, closed to unknown keys, and plain errors."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from crosscurve.errors import InputError, nearest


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
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        message = "Input should be a mapping of keys to values"
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {problem['input']!r}"
    return f"{key}: {message}" if key else message
