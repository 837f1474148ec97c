"""How a table was read: what the report tells its owner."""

from typing import Literal

from pydantic import BaseModel


class Column(BaseModel):
    name: str
    kind: Literal["numeric", "categorical", "text", "ignored"]
    detail: str  # a phrase: "4 levels", "decimal comma", "an identifier"
    missing: int = 0


class Description(BaseModel):
    source: str  # a file's name without its folder, "OpenML data set 38" or "data frame"
    format: str  # a phrase: "CSV, UTF-8, semicolons, header on line 3"
    target: str
    group: str | None = None
    rows: int  # those used
    dropped: dict[str, int]  # reason → rows
    classes: dict[str, int]
    columns: list[Column]  # all but the target, in the file's order
    warnings: list[str]  # sentences that say what was found, what was done and how to undo it
