"""Rasters, labels and arrows, in the drawing, the page's data and the CSV."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.backends.backend_agg import FigureCanvasAgg

from crosscurve.report.blocks import Figure, View
from crosscurve.report.chart import Chart, Mark, Panel, Style, bare_axis
from crosscurve.report.drawing import draw
from crosscurve.report.page import Page

BLACK = Style("#000000", shade=1)


def chart_of(*marks, y=(0, 4)):
    return Chart("", [Panel("", bare_axis(0, 4), bare_axis(*y), list(marks))], square=True)


def raster(cells):
    return Mark("on", BLACK, (0, 4), (0, 4), kind="cells", cells=np.array(cells))


def painted(chart):
    """The darkness of the panel's pixels, from its top left corner."""
    figure = draw(chart)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    left, low, right, high = figure.axes[0].bbox.extents.round().astype(int)
    return 1 - np.asarray(canvas.buffer_rgba())[::-1][low:high, left:right, 0][::-1] / 255


@pytest.mark.parametrize(("y", "expected"), [((0, 4), [0, 0, 1, 0.5]), ((4, 0), [1, 0.5, 0, 0])])
def test_cells_are_drawn_in_place_on_a_square(y, expected):
    pixels = painted(chart_of(raster([[1, 0.5], [0, np.nan]]), y=y))
    assert abs(pixels.shape[0] - pixels.shape[1]) <= 1
    np.testing.assert_allclose(pixels[[50, 50, -50, -50], [50, -50, 50, -50]], expected, atol=0.01)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(arrays(float, (4, 4), elements=st.sampled_from([0, 0.3, 1])))
def test_a_raster_can_be_rebuilt_from_its_csv(cells):
    rebuilt = np.zeros((4, 4))
    for run in chart_of(raster(cells)).table().to_dict("records"):
        rebuilt[int(run["y"]), round(run["low"]) : round(run["high"])] = run["count"]
    np.testing.assert_allclose(rebuilt, cells)


def test_a_large_raster_stays_small():
    figure = Figure("f", "", [View(chart_of(raster(np.tri(200))))])
    data = re.search(r'id="figures">(.*?)</script>', Page("", [figure]).html())[1]
    (mark,) = json.loads(data)["figures"]["f"]["views"][0]["chart"]["panels"][0]["marks"]
    assert mark["runs"][2] == [10, 3, 0, 197]
    assert max(len(data), len(figure.svg)) < 10_000


def test_an_arrow_stops_at_the_boxes_and_points_at_the_second():
    names = Mark("node", Style("#ffffff"), (1, 3), (2, 2), kind="text", texts=("<a>", "$b$"))
    chart = chart_of(names, Mark("arc", Style("#000000", 1), (1, 3), (2, 2), kind="arrows"))
    ink = painted(chart).sum(axis=0)
    inked, quarter = np.flatnonzero(ink), len(ink) / 4
    assert quarter + 10 < inked[0] < quarter + 30
    assert 3 * quarter - 30 < inked[-1] < 3 * quarter - 10
    assert ink.argmax() > inked[-1] - 15
    assert chart.table()["series"].tolist() == ["node: <a>", "node: $b$", "arc", "arc"]
    assert "&lt;a&gt;" in Figure("f", "", [View(chart)]).svg
