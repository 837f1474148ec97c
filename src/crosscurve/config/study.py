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
from crosscurve.config.decisions import Stakes
from crosscurve.config.features import FeatureMap
from crosscurve.config.learners import (
    DEFAULT_LEARNERS,
    PAPER_OPTIONS,
    AnySpec,
    LearnerSpec,
    applying,
    named_learners,
)
from crosscurve.config.source import Source
from crosscurve.config.spec import Balance, Recalibration
from crosscurve.config.variants import with_variants
from crosscurve.errors import nearest

Metric = Literal["error", "log_loss", "brier", "balanced_error", "auc"]
METRICS: tuple[Metric, ...] = get_args(Metric)
Protocol = Literal["holdout", "ng-jordan"]
Section = Literal["family", "text", "recalibration", "decisions", "structure", "unlabelled"]
DEFAULT_VALIDATION = 0.1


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


class Task(Source, Stakes):
    enabled: bool = True
    sizes: Sizes | None = None


class Study(Stakes):
    enabled: bool = True
    protocol: Protocol = "holdout"
    sizes: Sizes | None = None
    repeats: Annotated[int, Field(ge=2)] | None = None
    test: Annotated[float, Field(gt=0, lt=1)] = 0.2
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.0
    # These two are given to every learner that does not set its own.
    features: FeatureMap | None = None
    balance: Balance | None = None
    # These two add a variant beside each learner, so that before and after can be compared.
    recalibrate: Recalibration | None = None
    unlabelled: Literal["em"] | None = None
    metrics: tuple[Metric, ...] = METRICS
    # The error for which the forecast gives the rows needed.
    target_error: Annotated[float, Field(gt=0, lt=1)] | None = None
    # Show this section of the report alone, in place of the usual account of a study.
    section: Section | None = None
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
        return values | {"learners": with_variants(named_learners(learners, paper), values)}

    @property
    def validation_share(self) -> float:
        """A tenth, where a learner needs validation rows and the study sets none aside."""
        needed = any(spec.needs_validation for spec in self.learners.values())
        return self.validation or (DEFAULT_VALIDATION if needed else 0.0)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.test + self.validation_share >= 1:
            raise ValueError("test and validation together leave no rows to train on")
        if "error" not in self.metrics or len(set(self.metrics)) < len(self.metrics):
            raise ValueError("metrics must include error, on which verdicts rest, and none twice")
        for name, spec in self.learners.items():
            if spec.needs_validation and self.protocol != "holdout":
                raise ValueError(f"{name} needs validation rows, which only holdout sets aside")
        check_opponents(self.learners)
        return self

    @property
    def active_tasks(self) -> dict[str, Task]:
        return {name: task for name, task in self.tasks.items() if self.enabled and task.enabled}

    def stakes(self, task: Task) -> Stakes | None:
        """None unless the task is one of decisions."""
        keys = Stakes.model_fields
        given = {k: v for at in (self, task) for k in keys if (v := getattr(at, k)) is not None}
        return Stakes(**given) if given or task.reject_column is not None else None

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
    free = [spec for spec in learners.values() if spec.opponent is None]
    methods = {(spec.family, spec.recalibrate) for spec in free}

    def alike(first: LearnerSpec, second: LearnerSpec) -> bool:
        """Recalibrated in the same way, unless one has no such opponent."""
        twins = {(second.family, first.recalibrate), (first.family, second.recalibrate)}
        return first.recalibrate == second.recalibrate or not twins <= methods

    return [
        (first, second)
        for first, generative in learners.items()
        for second, discriminative in learners.items()
        if (generative.family, discriminative.family) == ("generative", "discriminative")
        and (
            generative.opponent == second
            or discriminative.opponent == first
            or (
                not (generative.opponent or discriminative.opponent)
                and alike(generative, discriminative)
            )
        )
    ]
