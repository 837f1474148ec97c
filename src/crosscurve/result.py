"""What `compare` returns."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from crosscurve.analysis.results import Recommendation, Results
from crosscurve.filenames import expanded
from crosscurve.folder import OutputFolder
from crosscurve.report import comparison as report
from crosscurve.terminal import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT = "report.html"
_TABLES = (
    "backtest brier_split calibration columns comparisons crossings curves differences fits "
    "forecast forecast_crossovers forecast_targets isotonic reliability"
)
_FIGURES = "calibration curves forecast headline reliability"
# What `save` may write, so that a file in the way is found before any fitting.
FILES = (
    REPORT,
    "curves.csv",
    "summary.json",
    *(f"tables/{name}.csv" for name in _TABLES.split()),
    *(f"figures/{name}.{ending}" for name in _FIGURES.split() for ending in ("svg", "csv")),
)


class Comparison:
    """The verdict on one table, with its tables and figures."""

    def __init__(self, results: Results, title: str, file: Path | None) -> None:
        self._results = results
        self._file = file and file.absolute()
        self.title = title
        self.tracked: str | None = None  # where in MLflow the run was logged

    @property
    def recommendation(self) -> Recommendation:
        """The `learner` to use for the rows that there are, and the `reason`."""
        return self._results.tasks[0].recommendation

    @property
    def sentences(self) -> list[str]:
        """The findings in plain words, the recommendation last."""
        return report.sentences(self._results)

    @property
    def warnings(self) -> list[str]:
        """What was odd in the table or the fits, and what was done about it."""
        return self.summary["warnings"]

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        return report.summary(self._results)

    @property
    def curves(self) -> pd.DataFrame:
        """The contents of `curves.csv`."""
        return self.tables["curves"]

    @property
    def final(self) -> pd.DataFrame:
        """Learners by metrics, at the largest size."""
        return report.final_table(self._results)

    @property
    def forecast(self) -> pd.DataFrame:
        """Each learner's error, extrapolated to 1, 2, 4 and 10 times the table's rows."""
        return self.tables["forecast"]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The numbers behind every sentence and figure. Editing them changes no saved file."""
        return {name: table.copy() for name, table in self._results.tables.items()}

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The report's figures by name, drawn on first use."""
        return report.figures(self._results)

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the report and its files as `--out` does, and return the folder."""
        folder = OutputFolder(expanded(out), self._file)
        folder.replace(lambda scratch: report.write_comparison(self._results, scratch, self.title))
        return folder.path

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return report.notebook_html(self._results)
