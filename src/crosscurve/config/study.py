"""A study: tasks × learners × a protocol × training sizes."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    model_validator,
)

from crosscurve.config.base import Block
from crosscurve.config.learners import (
    DEFAULT_LEARNERS,
    PAPER_OPTIONS,
    AnySpec,
    LearnerSpec,
    applying,
    named_learners,
)
from crosscurve.config.source import Source
from crosscurve.errors import nearest

Metric = Literal["error", "log_loss", "brier", "balanced_error", "auc"]
METRICS: tuple[Metric, ...] = get_args(Metric)
Protocol = Literal["holdout", "ng-jordan"]


def _plain_name(name: str) -> str:
    # Names become parts of file names and commands.
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("a name may hold only letters, digits, '_', '-' and '.'")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]


class SizeRange(Block):
    start: PositiveInt
    stop: PositiveInt
    step: PositiveInt = 1


def _expand_range(sizes: Any) -> Any:
    if isinstance(sizes, dict):
        steps = SizeRange.model_validate(sizes)
        if steps.stop < steps.start:
            raise ValueError(f"stop, {steps.stop}, is below start, {steps.start}")
        return range(steps.start, steps.stop + 1, steps.step)
    return sizes


Sizes = Annotated[
    tuple[PositiveInt, ...],
    Field(min_length=1),
    BeforeValidator(_expand_range),
    AfterValidator(lambda sizes: tuple(sorted(set(sizes)))),
]


class Task(Source):
    enabled: bool = True
    sizes: Sizes | None = None


class Study(Block):
    enabled: bool = True
    protocol: Protocol = "holdout"
    sizes: Sizes | None = None
    repeats: Annotated[int, Field(ge=2)] | None = None
    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.0
    metrics: tuple[Metric, ...] = METRICS
    # The error for which the forecast gives the rows needed.
    target_error: Annotated[float, Field(gt=0, lt=1)] | None = None
    # Published curves to draw ours over.
    reference: str | None = None
    learners: Annotated[dict[Name, AnySpec], Field(min_length=1)]
    tasks: Annotated[dict[Name, Task], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _fill_in_learners(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        paper = PAPER_OPTIONS if values.get("protocol") == "ng-jordan" else {}
        learners = values.get("learners")
        if learners is None:
            learners = list(paper) or DEFAULT_LEARNERS
        return values | {"learners": named_learners(learners, paper)}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.test + self.validation >= 1:
            raise ValueError("test and validation together leave no rows to train on")
        if "error" not in self.metrics or len(set(self.metrics)) < len(self.metrics):
            raise ValueError("metrics must include error, on which verdicts rest, and none twice")
        check_opponents(self.learners)
        return self

    @property
    def active_tasks(self) -> dict[str, Task]:
        return {name: task for name, task in self.tasks.items() if self.enabled and task.enabled}

    def learners_for(self, classes: int) -> dict[str, LearnerSpec]:
        return applying(self.learners, classes)


def check_opponents(learners: dict[str, LearnerSpec]) -> None:
    for name, spec in learners.items():
        if spec.opponent is None:
            continue
        if spec.opponent not in learners:
            raise ValueError(
                f"the opponent of {name}, '{spec.opponent}', is not in this study; "
                f"did you mean '{nearest(spec.opponent, learners)}'?"
            )
        families = {spec.family, learners[spec.opponent].family}
        if families != {"generative", "discriminative"}:
            raise ValueError(f"of {name} and its opponent, one must be of each family")


def pairs(learners: dict[str, LearnerSpec]) -> list[tuple[str, str]]:
    """The (generative, discriminative) pairs to compare."""
    return [
        (first, second)
        for first, generative in learners.items()
        for second, discriminative in learners.items()
        if (generative.family, discriminative.family) == ("generative", "discriminative")
        and (
            (generative.opponent, discriminative.opponent) == (None, None)
            or generative.opponent == second
            or discriminative.opponent == first
        )
    ]
