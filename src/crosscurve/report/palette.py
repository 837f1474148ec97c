"""One colour for each learner: generative warm and solid, discriminative cool and dashed.

The colours are from the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
"""

from collections.abc import Iterable
from zlib import crc32

from crosscurve.config.learners import Family
from crosscurve.report.chart import Style

INK, MUTED, GRID = "#1f2328", "#636c76", "#e6e8eb"
GUIDE = Style("#8c959f", width=1)

_OWN: dict[tuple[str, Family], str] = {
    ("naive_bayes", "generative"): "#d55e00",
    ("lda", "generative"): "#e69f00",
    ("qda", "generative"): "#aa3377",
    ("multinomial_nb", "generative"): "#d55e00",
    ("tan", "generative"): "#994455",
    ("hmm", "generative"): "#d55e00",
    ("crf_spelling", "discriminative"): "#009e73",
    ("crf", "discriminative"): "#0072b2",
    ("logistic", "discriminative"): "#0072b2",
    ("softmax", "discriminative"): "#009e73",
    ("majority", "baseline"): "#8c8c8c",
}
_SPARE: dict[Family, tuple[str, ...]] = {
    "generative": ("#882255", "#cc79a7", "#8c510a", "#999933", "#cc6677"),
    "discriminative": ("#332288", "#56b4e9", "#117733", "#44aa99", "#6f63c9"),
    "baseline": ("#555555", "#b0b0b0"),
}


def styles(learners: Iterable[tuple[str, Family]]) -> dict[tuple[str, Family], Style]:
    """A colour follows from the name, and moves only if another name in the report has it."""
    colours: dict[tuple[str, Family], str] = {}
    for name, family in sorted(set(learners)):
        spare = _SPARE[family]
        start = crc32(name.encode()) % len(spare)
        free = (c for c in spare[start:] + spare[:start] if c not in colours.values())
        colours[name, family] = _OWN.get((name, family)) or next(free, spare[start])
    return {key: _style(colour, key[1]) for key, colour in colours.items()}


def _style(colour: str, family: Family) -> Style:
    if family == "generative":
        return Style(colour, marker="circle")
    if family == "discriminative":
        return Style(colour, dash=(6, 3), marker="square")
    return Style(colour, width=1.5, dash=(1.5, 2.5), marker="diamond", size=3)
