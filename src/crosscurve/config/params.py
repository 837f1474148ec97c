"""The whole of `params.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from crosscurve.config.base import Block
from crosscurve.config.experiment import KINDS, Experiment, kind_named
from crosscurve.config.study import Name, Study
from crosscurve.errors import InputError, nearest


class Report(Block):
    title: str = "Generative or discriminative?"


class Calibration(Block):
    bins: Annotated[int, Field(ge=1, le=1000)] = 10


class Workers(Block):
    """Where the fits run. This changes no result, so no stage depends on it."""

    jobs: PositiveInt | None = None
    scheduler: str | None = None


def _by_kind(values: Any) -> Any:
    if isinstance(values, Study | Experiment):
        return values
    if not isinstance(values, dict) or "kind" not in values:
        return Study.model_validate(values)
    if (kind := str(values["kind"])) not in KINDS:
        raise ValueError(
            f"unknown kind '{kind}'; did you mean '{nearest(kind, KINDS)}'? "
            "A study of tables has no kind"
        )
    return kind_named(kind).model_validate(values)


AnyStudy = Annotated[SerializeAsAny[Block], BeforeValidator(_by_kind)]


class Params(Block):
    seed: NonNegativeInt = 0
    repeats_scale: PositiveFloat = 1.0
    # Run these studies alone.
    only: tuple[Name, ...] | None = None
    workers: Workers = Workers()
    report: Report = Report()
    calibration: Calibration = Calibration()
    studies: dict[Name, AnyStudy]

    @field_validator("only", mode="before")
    @classmethod
    def _accept_one_for_many(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("studies")
    @classmethod
    def _share_bins(cls, studies: dict[str, Block], info: ValidationInfo) -> dict[str, Block]:
        """A study with a `bins` key follows `calibration.bins`, unless it sets its own."""
        bins = {"bins": info.data.get("calibration", Calibration()).bins}
        return {
            name: study.model_copy(update=bins)
            if "bins" in type(study).model_fields.keys() - study.model_fields_set
            else study
            for name, study in studies.items()
        }

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if unknown := [name for name in self.only or () if name not in self.studies]:
            raise ValueError(
                f"only: there is no study '{unknown[0]}'; "
                f"did you mean '{nearest(unknown[0], self.studies)}'?"
            )
        if not (self.active_studies or self.active_experiments):
            raise ValueError("no study has an enabled task")
        return self

    @property
    def _chosen(self) -> dict[str, Block]:
        return {name: s for name, s in self.studies.items() if name in (self.only or self.studies)}

    @property
    def active_studies(self) -> dict[str, Study]:
        """The studies of tables that have something to do."""
        studies = self._chosen.items()
        return {name: s for name, s in studies if isinstance(s, Study) and s.active_tasks}

    @property
    def active_experiments(self) -> dict[str, Experiment]:
        studies = self._chosen.items()
        return {name: s for name, s in studies if isinstance(s, Experiment) and s.enabled}


def read_params(path: Path) -> Params:
    try:
        # YAML 1.2, as DVC reads it: 1e-3 is a number and `no` is a word.
        return Params.checked(YAML(typ="safe", pure=True).load(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except MarkedYAMLError as error:
        raise InputError(f"{path}, line {error.problem_mark.line + 1}: {error.problem}") from None
    except (YAMLError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
