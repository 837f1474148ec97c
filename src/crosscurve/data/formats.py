"""Choose a reader for the source."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from crosscurve.config.source import Source
from crosscurve.data.grid import Grid
from crosscurve.data.notes import Notes


def read_grid(source: Source, frame: pd.DataFrame | None, notes: Notes) -> tuple[str, Grid]:
    name = "data frame" if frame is not None else Path(str(source.file)).name
    if frame is None:
        frame = pd.read_csv(source.file, dtype=str, keep_default_na=False)
    columns = [
        pa.chunked_array([pa.array(frame[c].astype("str"), pa.large_string())]) for c in frame
    ]
    return name, Grid(list(map(str, frame.columns)), columns, "CSV")
