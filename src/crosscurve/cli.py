"""The command line: arguments in, exit status out."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from crosscurve.errors import InputError

app = typer.Typer(
    help="Generative or discriminative classifier, at your sample size?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.callback()
def _commands() -> None:
    # A learner named by import path may be a file in the working folder.
    sys.path.append(str(Path.cwd()))


@app.command(hidden=True)
def stage(
    name: Literal["plan", "split", "curves", "calibration", "analysis", "report", "track"],
    study: Annotated[str | None, typer.Argument()] = None,
) -> None:
    """Run one stage of the pipeline, as dvc.yaml does."""
    from crosscurve.config.params import read_params
    from crosscurve.stages.paths import PARAMS

    arguments = [] if study is None else [study]
    import_module(f"crosscurve.stages.{name}").run(read_params(PARAMS), *arguments)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
