"""The report as a page and as Markdown, with its figures, tables and metrics."""

from crosscurve.config.params import Params
from crosscurve.report import files
from crosscurve.report.article import article
from crosscurve.report.page import Page
from crosscurve.report.scope import studies_of
from crosscurve.report.summary import study_metrics
from crosscurve.stages import paths
from crosscurve.stages.gathered import gather


def run(params: Params) -> None:
    results = gather(params)
    studies = studies_of(results)
    page = Page(params.report.title, list(article(studies, params)))
    curves = results.tables["curves"]
    errors = curves.loc[curves["metric"] == "error", ["study", "task", "learner", "size", "mean"]]
    metrics = {study.name: study_metrics(study) for study in studies}
    written = {
        "report.html": page.html(),
        "report.md": page.markdown(),
        "metrics.json": files.to_json(metrics),
        "plots/error.csv": files.to_csv(errors.rename(columns={"mean": "error"})),
    }
    files.write(paths.REPORTS, written | page.figure_files() | files.table_files(results))
