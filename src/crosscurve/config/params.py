"""The whole of `params.yaml`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from crosscurve.config.base import Block
from crosscurve.config.study import Name, Study
from crosscurve.errors import InputError


class Report(Block):
    title: str = "Generative or discriminative?"


class Calibration(Block):
    bins: Annotated[int, Field(ge=1, le=1000)] = 10


class Workers(Block):
    """Where the fits run. This changes no result, so no stage depends on it."""

    jobs: PositiveInt | None = None
    scheduler: str | None = None


class Params(Block):
    seed: NonNegativeInt = 0
    repeats_scale: PositiveFloat = 1.0
    workers: Workers = Workers()
    report: Report = Report()
    calibration: Calibration = Calibration()
    studies: dict[Name, Study]

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.active_studies:
            raise ValueError("no study has an enabled task")
        return self

    @property
    def active_studies(self) -> dict[str, Study]:
        return {name: study for name, study in self.studies.items() if study.active_tasks}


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
