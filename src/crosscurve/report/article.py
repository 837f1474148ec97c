"""The order of the report's sections."""

from collections.abc import Iterator, Sequence

from crosscurve.config.params import Params
from crosscurve.report.blocks import Block
from crosscurve.report.scope import SimulationScope, StudyScope
from crosscurve.report.sections import (
    calibration,
    fits,
    forecast,
    head_start,
    opening,
    primer,
    reading,
    replication,
    setup,
    table,
    theory,
    verdicts,
)


def article(
    studies: list[StudyScope],
    params: Params | None = None,
    simulations: Sequence[SimulationScope] = (),
) -> Iterator[Block]:
    """One table's results read as advice to its owner; those of more, as a study of studies."""
    only = studies[0].tasks[0] if sum(len(study.tasks) for study in studies) == 1 else None
    notes = setup.departures(params) if params else []
    if only:
        yield table.opening(only, notes)
        yield from table.cautions(only)
    else:
        yield opening.opening(studies, list(simulations), notes)
    yield from primer.blocks()
    for study in studies:
        yield from setup.blocks(study, params, alone=only is not None)
        yield from replication.blocks(study, params)
        yield from head_start.blocks(study)
        yield from table.blocks(only) if only else verdicts.blocks(study)
        yield from fits.blocks(study, alone=only is not None)
    yield from theory.blocks(list(simulations))
    if studies:
        yield from forecast.blocks(studies)
        yield from calibration.blocks(studies)
    if only:
        yield from reading.of_task(only)
