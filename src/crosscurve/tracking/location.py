"""Where runs are kept, and the environment in which MLflow is used."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

# No usage reports, no download of a model catalogue, and no chatter.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_SQLITE = "sqlite:///"


class TrackingError(Exception):
    """The store or server cannot be used. The message is short and names it."""


def project_root() -> Path:
    # A queued or temporary experiment runs in a copy that is then deleted. DVC names the original.
    return Path(os.environ.get("DVC_ROOT") or Path.cwd())


@dataclass(frozen=True)
class Location:
    uri: str
    experiment: str

    @classmethod
    def from_environment(cls) -> Self:
        uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
        if uri.startswith(_SQLITE):
            uri = sqlite_uri(project_root() / uri.removeprefix(_SQLITE))
        return cls(uri, os.environ.get("MLFLOW_EXPERIMENT_NAME") or "crosscurve")

    @property
    def database(self) -> Path | None:
        """The SQLite file, if the store is one."""
        if not self.uri.startswith(_SQLITE):
            return None
        return Path(self.uri.removeprefix(_SQLITE).partition("?")[0])

    @property
    def artifacts(self) -> Path | None:
        """Where `mlflow ui`, started beside the SQLite file, looks for the runs' files."""
        return self.database and self.database.with_name("mlartifacts")

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    def __str__(self) -> str:
        if self.database is None:
            return without_secrets(self.uri.partition("?")[0])
        near = self.database.is_relative_to(Path.cwd())
        return str(self.database.relative_to(Path.cwd()) if near else self.database)


def sqlite_uri(database: Path) -> str:
    return f"{_SQLITE}{database.as_posix()}"


def without_secrets(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@contextmanager
def environment_defaults(defaults: dict[str, str]) -> Iterator[None]:
    """Set the variables that the user has not, for a while: MLflow takes options no other way."""
    before = set(os.environ)
    os.environ.update({name: value for name, value in defaults.items() if name not in before})
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            del os.environ[name]
