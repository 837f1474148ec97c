"""What is logged, and what a second logging adds."""

import os
import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

from crosscurve.tracking import TrackingError
from crosscurve.tracking.store import Store

pytestmark = pytest.mark.usefixtures("quick_figures")
LOGISTIC = "today/pima/logistic"
NAMES = {
    "paper/voting_records/naive_bayes",
    "paper/voting_records/logistic",
    "today/pima/naive_bayes",
    "today/pima/lda",
    LOGISTIC,
    "report",
}


def search(client, query=""):
    return client.search_runs([client.get_experiment_by_name("crosscurve").experiment_id], query)


def one_of_each(client, query=""):
    """The runs by name, which must be those of exactly one complete setting."""
    runs = search(client, query)
    assert sorted(run.data.tags["record"] for run in runs) == sorted(NAMES)
    assert {run.info.status for run in runs} == {"FINISHED"}
    return {run.data.tags["record"]: run for run in runs}


def history(client, run, key):
    return sorted((m.step, m.value) for m in client.get_metric_history(run.info.run_id, key))


def artifact(run, name):
    return Path("mlartifacts", run.info.artifact_uri.removeprefix("mlflow-artifacts:/"), name)


def test_a_run_holds_its_parameters_curves_finals_and_provenance(log, client, results):
    assert log().endswith("has 6 runs (6 new, 0 updated), in experiment crosscurve at mlflow.db")
    runs = one_of_each(client)
    run, own = runs[LOGISTIC], "study == 'today' and learner == 'logistic'"
    expected = {"penalty": "1.0", "seed": "7", "repeats": "20", "sizes": "12, 50, 400"}
    assert expected.items() <= run.data.params.items()
    for metric, rows in results.tables["curves"].query(own).groupby("metric"):
        assert history(client, run, metric) == list(zip([12, 50, 400], rows["mean"], strict=True))
        assert run.data.metrics[f"final_{metric}"] == rows["mean"].iloc[-1]
    ece = results.tables["calibration"].query(own)["ece"]
    assert run.data.metrics["final_calibration_error"] == ece.iloc[-1]
    assert (run.data.metrics["fits"], run.data.metrics["failed_fits"]) == (60, 0)
    assert run.data.tags["data_hash"] == results.tasks[1].data_hash
    assert run.data.tags["version.numpy"] == np.__version__
    assert "published_distance" in runs["paper/voting_records/logistic"].data.metrics
    assert artifact(runs["report"], "report.html").read_text() == "<h1>A title</h1>"


def test_crossovers_sort_and_a_missing_bound_is_left_out(log, client, results):
    results = deepcopy(results)
    table = results.tables["comparisons"]
    table["crossover"] = pd.array([None, 85, 30], "Int64")
    table["crossover_low"] = pd.array([None, 52, 20], "Int64")
    table["crossover_high"] = pd.array([None, None, 44], "Int64")
    log(results)
    runs = one_of_each(client)
    assert {k: v for k, v in runs[LOGISTIC].data.metrics.items() if "crossover" in k} == {
        "crossover": 85,
        "crossover_low": 52,
        "crossover_vs_naive_bayes": 85,
        "crossover_low_vs_naive_bayes": 52,
        "crossover_vs_lda": 30,
        "crossover_low_vs_lda": 20,
        "crossover_high_vs_lda": 44,
    }
    assert runs[LOGISTIC].data.tags["compared_with"] == "naive_bayes"
    (early,) = search(client, "metrics.crossover < 50")
    assert early.data.tags["learner"] == "lda"


def test_odd_keys_infinity_and_a_learner_without_curves_are_logged(log, client, results):
    results = deepcopy(results)
    curves = results.tables["curves"].query("learner != 'lda'").copy()
    curves.loc[(curves["metric"] == "log_loss") & (curves["size"] == 12), "mean"] = np.inf
    results.tables["curves"] = curves
    log(results, settings={"missing": {"a (%)": ["?", "-"]}, "long": "x" * 7000})
    runs = one_of_each(client)
    assert runs[LOGISTIC].data.params["missing.a____"] == "?, -"
    assert [step for step, _ in history(client, runs[LOGISTIC], "log_loss")] == [50, 400]
    assert "final_error" not in runs["today/pima/lda"].data.metrics


def test_a_repeat_a_title_and_bins_add_no_run(log, client, results_with):
    log()
    before = one_of_each(client)
    assert "(0 new, 0 updated)" in log()
    assert "(0 new, 1 updated)" in log(title="Another")
    assert artifact(before["report"], "report.html").read_text() == "<h1>Another</h1>"

    coarse = results_with({"calibration.bins": 3})
    assert "(0 new, 5 updated)" in log(coarse, title="Another")
    run = one_of_each(client)[LOGISTIC]
    assert run.info.run_id == before[LOGISTIC].info.run_id
    assert run.data.tags["bins"] == "3"
    assert run.data.metrics["final_calibration_error"] == coarse.tables["calibration"].ece.iloc[-1]
    assert [len(history(client, run, k)) for k in ("error", "ece_3_bins", "ece_10_bins")] == [3] * 3


def test_another_penalty_is_another_setting(log, client, results_with):
    log()
    log(results_with({"studies.today.learners.logistic.penalty": 50}))
    both = search(client, f"tags.record = '{LOGISTIC}'")
    assert {run.data.params["penalty"] for run in both} == {"1.0", "50.0"}
    assert len({run.info.run_name for run in both}) == 2
    for run in both:
        one_of_each(client, f"tags.setting = '{run.data.tags['setting']}'")


def test_a_dvc_experiment_names_the_setting_and_logs_to_its_project(log, client, folder, tmp_path):
    with pytest.MonkeyPatch.context() as experiment:
        experiment.chdir(tmp_path)
        experiment.setenv("DVC_ROOT", str(folder))
        experiment.setenv("DVC_EXP_NAME", "it's-new")
        experiment.setenv("DVC_EXP_BASELINE_REV", "abc123")
        log()
    assert not (tmp_path / "mlflow.db").exists()
    assert "setting it's-new has 6 runs (0 new, 0 updated)" in log()
    assert one_of_each(client)["report"].data.tags["mlflow.source.git.commit"] == "abc123"


@pytest.mark.parametrize("step", ["fill", "_write_files"])
def test_an_interrupted_logging_is_completed(log, client, step):
    real, calls = getattr(Store, step), iter(range(2))

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        real(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, step, interrupted)
        log()
    assert "(4 new, 0 updated)" in log()
    one_of_each(client)


def test_a_deleted_run_and_a_deleted_experiment_are_logged_again(log, client):
    log()
    client.delete_run(one_of_each(client)[LOGISTIC].info.run_id)
    assert "(1 new, 0 updated)" in log()
    client.delete_experiment(one_of_each(client)[LOGISTIC].info.experiment_id)
    assert "(6 new, 0 updated)" in log()
    one_of_each(client)


def test_a_deleted_database_gets_its_runs_in_the_same_process(log):
    log()
    Path("mlflow.db").unlink()
    assert "(6 new, 0 updated)" in log()
    shutil.copyfile("mlflow.db", "read-afresh.db")
    one_of_each(MlflowClient(f"sqlite:///{Path('read-afresh.db').resolve()}"))


def test_a_moved_folder_keeps_its_runs_and_their_files(log, folder, monkeypatch):
    log()
    monkeypatch.chdir(moved := folder.rename(folder.with_name("moved")))
    assert "(0 new, 1 updated)" in log(title="Moved")
    runs = one_of_each(MlflowClient(f"sqlite:///{moved}/mlflow.db"))
    assert artifact(runs["report"], "report.html").read_text() == "<h1>Moved</h1>"
    assert artifact(runs[LOGISTIC], "reliability.svg").exists()
    assert not folder.exists()


def test_a_users_own_run_and_environment_are_left_alone(log, folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    monkeypatch.delenv("MLFLOW_MODEL_CATALOG_URI")
    with mlflow.start_run(experiment_id="0") as own:
        before = dict(os.environ), mlflow.get_tracking_uri()
        log()
        assert (dict(os.environ), mlflow.get_tracking_uri()) == before
        assert mlflow.active_run().info.run_id == own.info.run_id
        assert mlflow.get_run(own.info.run_id).data.metrics == {}


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("sqlite:///report.html", "report.html: file is not a database"),
        ("sqlite:///report.html/runs.db", "runs.db: File exists"),
        ("nonsense://here", "at nonsense://here: "),
    ],
)
def test_an_unusable_store_is_named(log, monkeypatch, uri, cause):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(TrackingError, match=cause):
        log()


def test_importing_the_package_does_not_import_mlflow():
    code = "import sys, crosscurve.tracking; sys.exit('mlflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
