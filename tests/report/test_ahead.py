"""Figures drawn on a second core."""

from crosscurve.report.ahead import drawn_ahead
from crosscurve.report.blocks import Figure, Fold, View, figures_in
from crosscurve.report.chart import Chart, Mark, Panel, Style, probability_axis


def blocks():
    axis = probability_axis("p")
    for number in range(14):
        panel = Panel("", axis, axis, [Mark("line", Style("#000"), (0, 1), (0, number / 14))])
        yield Fold("more", [Figure(f"f{number}", "", [View(Chart(f"Chart {number}", [panel]))])])


def test_they_are_those_of_one_core():
    one, two = ([f.svg for f in figures_in(drawn_ahead(blocks(), jobs))] for jobs in (1, 2))
    assert one == two
    assert all(f"Chart {number}" in svg for number, svg in enumerate(two))
