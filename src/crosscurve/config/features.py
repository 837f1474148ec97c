"""The options of a feature map."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from crosscurve.config.base import Block


class FeatureMap(Block):
    """Written as its kind alone, or as a mapping."""

    kind: Literal["polynomial", "rbf"]
    degree: Annotated[int, Field(ge=2)] = 2
    centres: PositiveInt = 100
    gamma: PositiveFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_a_kind(cls, values: Any) -> Any:
        return {"kind": values} if isinstance(values, str) else values
