"""The options of each learner."""

import math
from importlib import import_module
from inspect import signature
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from crosscurve.config.base import Block
from crosscurve.errors import InputError, nearest

Family = Literal["generative", "discriminative", "baseline"]


class LearnerSpec(Block):
    """What any learner may be told. `module` holds its `fit_sizes`."""

    module: ClassVar[str]

    model: str
    family: Family
    # Pair with this learner alone, not with all of the other family.
    opponent: str | None = None
    only: Literal["binary", "multiclass"] | None = None
    # Standardise numeric columns from the training subset.
    scale: bool = True


class NaiveBayesSpec(LearnerSpec):
    module = "crosscurve.learners.naive_bayes"

    family: Family = "generative"
    variance: Literal["per_class", "shared"] = "per_class"
    epsilon: PositiveFloat = 1e-9
    smoothing: PositiveFloat = 1.0
    priors: Literal["observed", "equal", "paper"] = "observed"
    levels: Literal["seen", "all"] = "seen"


class LdaSpec(LearnerSpec):
    module = "crosscurve.learners.lda"

    family: Family = "generative"
    shrinkage: Literal["ledoit-wolf"] | float = "ledoit-wolf"

    @field_validator("shrinkage", mode="before")
    @classmethod
    def _known_shrinkage(cls, value: Any) -> Any:
        if value in (None, "none"):
            return 0.0
        if value == "ledoit-wolf" or (isinstance(value, Real) and 0 <= float(value) <= 1):
            return value
        raise ValueError(f"should be ledoit-wolf, none or a number from 0 to 1, not {value!r}")


class SoftmaxSpec(LearnerSpec):
    module = "crosscurve.learners.softmax"

    family: Family = "discriminative"
    penalty: float | Literal["cv"] = 1.0
    tolerance: PositiveFloat = 1e-4
    max_iterations: PositiveInt = 1000

    @field_validator("penalty", mode="before")
    @classmethod
    def _known_penalty(cls, value: Any) -> Any:
        if value in (None, "none"):
            return 0.0
        if value == "cv" or (isinstance(value, Real) and 0 <= float(value) < math.inf):
            return value
        raise ValueError(f"should be a number from 0 up, none or cv, not {value!r}")


class LogisticSpec(SoftmaxSpec):
    module = "crosscurve.learners.logistic"

    separation: Literal["ridge", "random"] = "ridge"

    @model_validator(mode="after")
    def _random_needs_no_penalty(self) -> Self:
        if self.separation == "random" and self.penalty != 0:
            raise ValueError("'separation: random' needs 'penalty: 0'; with a penalty use 'ridge'")
        return self


class MajoritySpec(LearnerSpec):
    module = "crosscurve.learners.majority"

    family: Family = "baseline"


class OutsideSpec(LearnerSpec):
    """A scikit-learn classifier. Keys that are not ours go to its constructor."""

    module = "crosscurve.learners.outside"
    model_config = ConfigDict(extra="allow")

    # From Python a classifier may be given as an object; `model` then only describes it.
    instance: Any = Field(None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _guess_family(cls, values: dict[str, Any]) -> dict[str, Any]:
        generative = values["model"].startswith(("sklearn.naive_bayes", "sklearn.discriminant_"))
        return {"family": "generative" if generative else "discriminative"} | values

    @model_validator(mode="after")
    def _is_a_classifier(self) -> Self:
        estimator = self.build()
        if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
            raise ValueError(f"{self.model} is not a scikit-learn classifier")
        if hasattr(estimator, "__sklearn_tags__"):
            kind = estimator.__sklearn_tags__().estimator_type
            if kind not in ("classifier", None):
                raise ValueError(f"{self.model} is a {kind}, not a classifier")
        return self

    def build(self) -> Any:
        """The unfitted estimator."""
        if self.instance is not None:
            return self.instance
        module, _, name = self.model.rpartition(".")
        try:
            factory = getattr(import_module(module), name)
        except Exception as error:  # A user's module can fail in any way.
            raise InputError(f"cannot import {self.model}: {error}") from None
        try:
            return factory(**(self.model_extra or {}))
        except TypeError as error:
            valid = [*signature(factory).parameters] if callable(factory) else []
            for key in self.model_extra or {}:
                if key not in valid:
                    suggestion = nearest(key, [*valid, *LearnerSpec.model_fields])
                    raise ValueError(f"unknown key '{key}'; did you mean '{suggestion}'?") from None
            raise ValueError(f"cannot create {self.model}: {error}") from None


BUILT_IN: dict[str, type[LearnerSpec]] = {
    "naive_bayes": NaiveBayesSpec,
    "lda": LdaSpec,
    "logistic": LogisticSpec,
    "softmax": SoftmaxSpec,
    "majority": MajoritySpec,
}


def _as_spec(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    model = str(values["model"])
    if model not in BUILT_IN and "." not in model:
        raise ValueError(
            f"unknown learner '{model}'; did you mean '{nearest(model, BUILT_IN)}'? "
            "A variant names its `model`, and an outside learner goes by its import path"
        )
    return BUILT_IN.get(model, OutsideSpec).model_validate(values)


AnySpec = Annotated[SerializeAsAny[LearnerSpec], BeforeValidator(_as_spec)]


def named_learners(learners: Any, defaults: dict[str, dict[str, Any]]) -> Any:
    """A list of names or a mapping to options, as a mapping in which each names its model."""
    if isinstance(learners, list | tuple):
        learners = dict.fromkeys(map(str, learners))
    if not isinstance(learners, dict):
        return learners
    filled = {}
    for name, options in learners.items():
        if options is None or isinstance(options, dict):
            options = {"model": name} | (options or {})
            options = defaults.get(str(options["model"]), {}) | options
        filled[name] = options
    return filled


def applying(learners: dict[str, LearnerSpec], classes: int) -> dict[str, LearnerSpec]:
    """The learners that run on a task with so many classes."""
    kind = "binary" if classes == 2 else "multiclass"
    return {name: spec for name, spec in learners.items() if spec.only in (None, kind)}


DEFAULT_LEARNERS: dict[str, dict[str, Any]] = {
    "naive_bayes": {},
    "lda": {},
    "logistic": {"only": "binary"},
    "softmax": {"only": "multiclass"},
    "majority": {},
}

# Under the paper's protocol these replace the models' own defaults.
PAPER_OPTIONS: dict[str, dict[str, Any]] = {
    "naive_bayes": {
        "variance": "shared",
        "epsilon": 0.1,
        "priors": "paper",
        "levels": "all",
        "scale": False,
    },
    "logistic": {"penalty": 0.0, "separation": "random", "scale": False},
}
