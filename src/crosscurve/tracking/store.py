"""Open the experiment, and write runs to it in a way that can be interrupted."""

import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, Metric, Param, Run, RunTag
from mlflow.store.db.db_types import DATABASE_ENGINES

from crosscurve.tracking.location import Location, environment_defaults, project_root, sqlite_uri
from crosscurve.tracking.records import Record

# Paths under this scheme are relative to the folder of artifacts, so they survive a move.
_RELATIVE = "mlflow-artifacts:/"
# By default MLflow tries a dead server for minutes.
_FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "5", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
_AT_WORK = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}
# A pooled connection would outlive a database that is deleted while a notebook stays open.
_NO_POOL = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    experiment_id: str
    location: Location

    def finished_runs(self, setting_id: str, setting: str | None) -> list[Run]:
        """The runs of these results, oldest first. What an interruption left is deleted."""
        runs: list[Run] = []
        query, token = f"tags.setting_id = '{setting_id}'", None
        while True:
            page = self.client.search_runs(
                [self.experiment_id], query, order_by=["start_time"], page_token=token
            )
            runs += [run for run in page if setting in (None, run.data.tags.get("setting"))]
            if not (token := page.token):
                break
        for run in runs:
            if run.info.status != "FINISHED":
                self.client.delete_run(run.info.run_id)
        return [run for run in runs if run.info.status == "FINISHED"]

    def create(self, record: Record, name: str, tags: dict[str, str]) -> None:
        run = self.client.create_run(self.experiment_id, tags=tags, run_name=name)
        self.fill(run, record)
        self.client.set_terminated(run.info.run_id)

    def fill(self, run: Run, record: Record) -> None:
        """Write what the run lacks. Its hash goes last, so a write that is cut short is redone."""
        now = int(time.time() * 1000)
        metrics = [
            Metric(key, value, now, step)
            for key, series in record.metrics.items()
            if run.data.metrics.get(key) != series[max(series)]
            for step, value in series.items()
        ]
        params = [Param(*item) for item in record.params.items() if item[0] not in run.data.params]
        tags = [RunTag(*item) for item in record.tags.items()]
        # The client cuts this into the batches that a server accepts.
        self.client.log_batch(run.info.run_id, metrics, params, tags, synchronous=True)
        self._write_files(run, record.files())
        self.client.set_tag(run.info.run_id, "content_hash", record.content_hash, synchronous=True)

    def _write_files(self, run: Run, files: dict[str, bytes]) -> None:
        address = run.info.artifact_uri
        if local := self._folder_of(address):
            _write(local, files)
            return
        with TemporaryDirectory() as folder:
            _write(Path(folder), files)
            self.client.log_artifacts(run.info.run_id, folder)

    def write_model(self, model: LoggedModel, folder: Path) -> None:
        if not (local := self._folder_of(model.artifact_location)):
            self.client.log_model_artifacts(model.model_id, str(folder))
            return
        shutil.copytree(folder, local)
        # A model must load without a server, so its address becomes a path; MLflow has no call
        # that sets one. It is relative if the database's is, and then survives a move as that does.
        pinned = Location(os.environ.get("MLFLOW_TRACKING_URI", ""), "").database
        fixed = pinned is not None and pinned.is_absolute()
        address = local.as_uri() if fixed else local.relative_to(project_root()).as_posix()
        change = "UPDATE logged_models SET artifact_location = :address WHERE model_id = :id"
        engine = sqlalchemy.create_engine(self.location.uri, poolclass=sqlalchemy.NullPool)
        with engine.begin() as connection:
            connection.execute(sqlalchemy.text(change), {"address": address, "id": model.model_id})

    def _folder_of(self, address: str) -> Path | None:
        """The client reaches an address among our own artifacts only through a server."""
        if (artifacts := self.location.artifacts) and address.startswith(_RELATIVE):
            return artifacts / address.removeprefix(_RELATIVE)
        return None


@contextmanager
def open_store(location: Location) -> Iterator[Store]:
    with ExitStack() as stack:
        chatter = logging.getLogger("mlflow.store.db.utils")
        stack.callback(chatter.setLevel, chatter.level)
        chatter.setLevel(logging.WARNING)
        if database := location.database:
            database.parent.mkdir(parents=True, exist_ok=True)
            # Two writers would race to create the tables, and both add the runs that are missing.
            stack.enter_context(FileLock(f"{database}.lock"))
            stack.enter_context(environment_defaults(_NO_POOL))
            if not database.exists():
                _create_database(database)
        if location.uri.partition(":")[0].partition("+")[0] in DATABASE_ENGINES:
            # MLflow would try a database that cannot be opened for 100 seconds.
            sqlalchemy.create_engine(location.uri, poolclass=sqlalchemy.NullPool).connect().close()
        with environment_defaults(_FIRST_CONTACT):
            client = MlflowClient(location.uri, registry_uri=location.uri)
            experiment_id = _experiment_id(client, location)
        with environment_defaults(_AT_WORK):
            yield Store(client, experiment_id, location)


def _create_database(database: Path) -> None:
    """Build it aside: this takes seconds, and MLflow cannot use a half-built one."""
    with TemporaryDirectory(prefix=f"{database.name}-", dir=database.parent) as folder:
        draft = Path(folder) / database.name
        MlflowClient(sqlite_uri(draft), registry_uri=sqlite_uri(draft)).search_experiments()
        draft.replace(database)


def _experiment_id(client: MlflowClient, location: Location) -> str:
    name = location.experiment
    if experiment := client.get_experiment_by_name(name):
        if experiment.lifecycle_stage == "active":
            return experiment.experiment_id
        # A deleted experiment keeps its name, and only a live one can be renamed.
        deleted = experiment.experiment_id
        client.restore_experiment(deleted)
        client.rename_experiment(deleted, f"{name} (deleted {deleted})")
        client.delete_experiment(deleted)
    return client.create_experiment(name, f"{_RELATIVE}runs" if location.artifacts else None)


def _write(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
