"""The studies on synthetic worlds, as one part of the report."""

from collections.abc import Iterator

import pandas as pd

from crosscurve.report.blocks import Block, Heading, Paragraph
from crosscurve.report.scope import SimulationScope
from crosscurve.report.sections import efron, fits, growth, regimes

_SECTIONS = {"regimes": regimes, "sample_complexity": growth, "efron": efron}


def findings(studies: list[SimulationScope]) -> Iterator[Paragraph]:
    if studies:
        said = (_SECTIONS[study.spec.kind].finding(study, study.spec) for study in studies)
        yield Paragraph(" ".join(said), "Where the truth is known.")


def blocks(studies: list[SimulationScope]) -> Iterator[Block]:
    if not studies:
        return
    yield Heading("Where the truth is known", menu="Theory")
    yield Paragraph(
        "Real tables end before their curves level off, so the theory is tested on synthetic "
        "worlds. Every repeat draws new rows. A straight boundary between two Gaussian classes is "
        "scored exactly, and any other by numerical integration."
    )
    for study in studies:
        yield from _SECTIONS[study.spec.kind].blocks(study, study.spec)
    yield from fits.outcomes(pd.concat(study.table("fits") for study in studies))
