"""The options of the Gaussian discriminants."""

from numbers import Real
from typing import Any, Literal

from pydantic import field_validator

from crosscurve.config.spec import Family, LearnerSpec


class LdaSpec(LearnerSpec):
    module = "crosscurve.learners.lda"

    family: Family = "generative"
    shrinkage: Literal["ledoit-wolf"] | float = "ledoit-wolf"
    missing: Literal["impute", "marginalise"] = "impute"
    unlabelled: Literal["em"] | None = None

    @field_validator("shrinkage", mode="before")
    @classmethod
    def _known_shrinkage(cls, value: Any) -> Any:
        if value in (None, "none"):
            return 0.0
        if value == "ledoit-wolf" or (isinstance(value, Real) and 0 <= float(value) <= 1):
            return value
        raise ValueError(f"should be ledoit-wolf, none or a number from 0 to 1, not {value!r}")


class QdaSpec(LearnerSpec):
    module = "crosscurve.learners.qda"

    family: Family = "generative"
