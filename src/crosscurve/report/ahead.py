"""Draw a long report's figures on a second core, while its text is still being written."""

from collections.abc import Iterable
from concurrent.futures import Future

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from crosscurve.report.blocks import Block, Figure, figures_in
from crosscurve.report.drawing import svg_of

# A process takes as long to start as this many figures take to draw.
_FEWEST_FIGURES = 12


def drawn_ahead(blocks: Iterable[Block], jobs: int | None) -> list[Block]:
    if (jobs or joblib.cpu_count()) < 2:
        return list(blocks)
    kept: list[Block] = []
    figures: list[Figure] = []
    futures: list[Future[str]] = []
    with ProcessPoolExecutor(1) as pool:
        for block in blocks:
            kept.append(block)
            figures += figures_in([block])
            if len(figures) >= _FEWEST_FIGURES:
                futures += [pool.submit(svg_of, f.shown.chart) for f in figures[len(futures) :]]
        # This process draws from the back, until the two meet.
        for figure, future in reversed(list(zip(figures, futures, strict=False))):
            figure.svg = svg_of(figure.shown.chart) if future.cancel() else future.result()
    return kept
