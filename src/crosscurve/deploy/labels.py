"""The classes as the Python values that a user's `y` would hold."""

import re
from typing import Any

import pandas as pd

from crosscurve.data.cells import spelling
from crosscurve.data.typed import from_frame


def python_labels(
    classes: tuple[str, ...], target: str, frame: pd.DataFrame | None
) -> tuple[Any, ...]:
    """Those of the frame's own column or, from a file, those that pandas would read."""
    if frame is not None:
        column = frame.iloc[:, from_frame(frame.head(0), "").names.index(target)].dropna()
        first = column.iloc[:1].tolist()[0]
        if not isinstance(first, int | float):
            return classes
        if isinstance(first, float):
            numbers = pd.to_numeric(pd.Series(classes), errors="coerce").astype(float)
            exact = [spelling(repr(number)) for number in numbers] == list(classes)
            return tuple(numbers) if exact else classes
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes):
        return tuple(map(int, classes))
    if sorted(name.lower() for name in classes) == ["false", "true"]:
        return tuple(name.lower() == "true" for name in classes)
    return classes
