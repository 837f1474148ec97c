"""Generative or discriminative classifier, at your sample size?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crosscurve.api import compare
    from crosscurve.errors import InputError
    from crosscurve.learners.estimators import LDA, Logistic, NaiveBayes, SeparationWarning, Softmax
    from crosscurve.result import Comparison

    __version__: str

__all__ = [
    "LDA",
    "Comparison",
    "InputError",
    "Logistic",
    "NaiveBayes",
    "SeparationWarning",
    "Softmax",
    "__version__",
    "compare",
]

# Loaded on first use: pandas and scikit-learn take seconds, which every command would pay.
_HOMES = {"compare": "api", "Comparison": "result", "InputError": "errors"} | dict.fromkeys(
    ("LDA", "Logistic", "NaiveBayes", "SeparationWarning", "Softmax"), "learners.estimators"
)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
