"""How many fits ended in each way."""

import pandas as pd

from crosscurve.learners.base import OUTCOMES


def count_outcomes(fits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """From a row for each fit, with its `status`, to one for each value of `keys`."""
    flags = {word: fits["status"] & bit > 0 for word, bit in OUTCOMES.items()}
    return fits[keys].assign(fits=1, **flags).groupby(keys, sort=False).sum().reset_index()
