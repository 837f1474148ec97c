"""Studies that are more than learning curves on tables. Each says what it is with a `kind`."""

from importlib import import_module
from typing import Any, ClassVar

from crosscurve.config.base import Block
from crosscurve.config.learners import OutsideSpec
from crosscurve.config.spec import LearnerSpec

# Imported by name, so that a study depends on the code of its own kind alone.
KINDS = {
    "regimes": "simulation.Regimes",
    "sample_complexity": "simulation.SampleComplexity",
    "efron": "simulation.Efron",
    "regions": "regions.Regions",
    "descent": "descent.Descent",
    "shift": "shift.Shift",
    "missing": "missing.Missing",
    "sequences": "sequences.Sequences",
    "inference": "inference.Inference",
}


class Experiment(Block):
    # A module with `fit(spec, run) -> Tables`. The plan calls its `check(spec)`, if it has one.
    fitting: ClassVar[str]
    # A module with `analyse(spec, fitted) -> Tables`.
    analysing: ClassVar[str]
    # Keys that the analysis alone reads, so that changing them refits nothing.
    unfitted: ClassVar[frozenset[str]] = frozenset()

    kind: str
    enabled: bool = True

    @property
    def files(self) -> dict[str, str]:
        """The files that its fits read, by the keys that name them."""
        return {}

    @property
    def specs(self) -> dict[str, Any]:
        """Its learners by name. Each has at least a `family`."""
        return dict(getattr(self, "learners", {}))


def kind_named(kind: str) -> type[Experiment]:
    module, _, name = KINDS[kind].partition(".")
    return getattr(import_module(f"crosscurve.config.{module}"), name)


def learner_modules(specs: dict[str, Any]) -> list[str]:
    """Learners are imported by name, so following imports would not find them."""
    ours = [spec for spec in specs.values() if isinstance(spec, LearnerSpec)]
    outside = [spec.model.rpartition(".")[0] for spec in ours if isinstance(spec, OutsideSpec)]
    return [module for spec in ours for module in spec.modules] + outside
