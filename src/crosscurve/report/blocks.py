"""What a section yields, and every template knows how to show. All text is plain text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from crosscurve.report.chart import Chart
from crosscurve.report.drawing import svg_of


@dataclass
class Heading:
    text: str
    level: int = 2
    menu: str = ""  # its short name in the page's menu, if it is to be there


@dataclass
class Paragraph:
    text: str
    lead: str = ""  # set in bold before the text


@dataclass
class Bullets:
    items: Sequence[Paragraph]


@dataclass
class Caution:
    title: str
    sentences: Sequence[str]


@dataclass
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # For each column, l for words or r for numbers; the last letter goes on for the rest.
    align: str = "lr"

    @property
    def is_wide(self) -> bool:
        """Whether its cells need more room than the text's column has."""
        return sum(max(map(len, cells)) + 3 for cells in zip(*self.rows, strict=True)) > 84

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.header), self.align[-1])[: len(self.header)]


@dataclass
class View:
    chart: Chart
    choice: tuple[str, ...] = ()  # one value for each of the figure's choosers
    note: str = ""  # what this view shows, before the figure's own caption


@dataclass
class Figure:
    """One chart, or many behind choosers. The view at `start` is the one saved and printed."""

    name: str  # of its files, so never a user's free text
    caption: str
    views: Sequence[View]
    choosers: tuple[str, ...] = ()
    start: int = 0

    @property
    def shown(self) -> View:
        return self.views[self.start]

    @cached_property
    def svg(self) -> str:
        return svg_of(self.shown.chart)


@dataclass
class Fold:
    """Detail that stays closed until it is asked for."""

    summary: str
    blocks: Sequence["Block"]


@dataclass
class Opening:
    """The first screen."""

    standfirst: str
    findings: Sequence[Paragraph]
    figure: Figure
    further: Sequence[Paragraph] = ()  # a line for each later chapter


Block = Heading | Paragraph | Bullets | Caution | Table | Figure | Fold | Opening


def figures_in(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        match block:
            case Figure():
                yield block
            case Opening():
                yield block.figure
            case Fold():
                yield from figures_in(block.blocks)
