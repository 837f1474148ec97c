"""The report as a page and as Markdown, with its figures, tables and metrics."""

import pandas as pd

from crosscurve.config.params import Params
from crosscurve.report import files
from crosscurve.report.ahead import drawn_ahead
from crosscurve.report.article import article
from crosscurve.report.page import Page
from crosscurve.report.scope import experiments_of, studies_of
from crosscurve.report.summary import experiment_metrics, study_metrics
from crosscurve.stages import paths
from crosscurve.stages.gathered import gather

_PLOTTED = ["study", "task", "learner", "size", "mean"]


def run(params: Params) -> None:
    results = gather(params)
    studies = studies_of(results)
    experiments = experiments_of(results, params.active_experiments)
    blocks = drawn_ahead(article(studies, params, experiments), params.workers.jobs)
    page = Page(params.report.title, blocks)
    curves = results.tables.get("curves", pd.DataFrame(columns=[*_PLOTTED, "metric"]))
    # A panel for each synthetic world would bury those of the tables.
    plotted = curves["study"].isin(params.active_studies or params.active_experiments)
    errors = curves.loc[plotted & (curves["metric"] == "error"), _PLOTTED]
    metrics = {study.name: study_metrics(study) for study in studies}
    metrics |= {study.name: experiment_metrics(study) for study in experiments}
    written = {
        "report.html": page.html(),
        "report.md": page.markdown(),
        "metrics.json": files.to_json(metrics),
        "plots/error.csv": files.to_csv(errors.rename(columns={"mean": "error"})),
    }
    files.write(paths.REPORTS, written | page.figure_files() | files.table_files(results))
