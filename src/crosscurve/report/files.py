"""Tables and JSON as files: rounded, safe to open, and the same bytes on every run."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from crosscurve.analysis.results import Results

# A spreadsheet runs a cell that starts like this, unless the cell is just a number.
# The page's script is given the same pattern.
FORMULA = r"^(?![+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])"


def rounded(value: float) -> float | int | None:
    """Six significant digits; whole numbers stay exact, and JSON has no NaN."""
    if not math.isfinite(value):
        return None
    return int(value) if value == int(value) else float(f"{value:.6g}")


def plain(value: Any) -> Any:
    """Nested values from pandas, as strict JSON can hold them."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if pd.isna(value):
        return None
    value = value.item() if hasattr(value, "item") else value
    return rounded(value) if isinstance(value, float) else value


def to_csv(table: pd.DataFrame) -> str:
    guarded = {
        str(name): column.astype(object).replace(FORMULA, "'", regex=True)
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    return table.assign(**guarded).to_csv(
        index=False, lineterminator="\n", float_format=lambda value: str(rounded(value))
    )


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def table_files(results: Results) -> dict[str, str]:
    """Every table of the results, and one of how each column was read."""
    columns = pd.DataFrame(
        {"study": task.study, "task": task.task} | column.model_dump()
        for task in results.tasks
        for column in task.data.columns
    )
    tables = results.tables | {"columns": columns}
    return {f"tables/{name}.csv": to_csv(table) for name, table in tables.items()}


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
