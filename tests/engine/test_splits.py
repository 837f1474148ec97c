from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare
from worlds import job_for, table_of

from crosscurve.engine.splits import TEST, TRAIN, VALIDATION
from crosscurve.errors import InputError


def sorted_classes(counts, groups=None):
    labels = np.repeat(np.arange(len(counts)), counts)
    return table_of(np.zeros((len(labels), 1)), labels, groups)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(3, 120), min_size=2, max_size=6).filter(lambda c: sum(c) > 30))
def test_parts_are_disjoint_and_stratified_and_every_subset_holds_every_class(counts):
    table = sorted_classes(counts)
    job = job_for(table, validation=0.1, repeats=3)
    draw = next(job.splitter.draws(range(3)))
    shares = np.array(counts) / len(table)
    for repeat, (order, test) in enumerate(zip(draw.orders, draw.test, strict=True)):
        parts = job.splitter.parts(repeat)
        assert sorted(order) == np.flatnonzero(parts == TRAIN).tolist()
        assert test.tolist() == np.flatnonzero(parts == TEST).tolist()
        assert (parts == VALIDATION).sum() == len(table) // 10
        for rows in (test, *(order[:size] for size in job.schedule.sizes)):
            found = np.bincount(table.labels[rows], minlength=len(counts))
            assert found.min() >= 1
            assert np.abs(found - shares * len(rows)).max() <= len(counts)
    assert (draw.orders[0] != draw.orders[1]).any()


def test_a_rare_class_is_in_every_subset_of_four():
    table = sorted_classes([95, 5])
    draw = next(job_for(table, sizes=[4], repeats=50).splitter.draws(range(50)))
    assert (table.labels[draw.orders].sum(axis=1) == 1).all()


def test_every_row_of_a_class_is_as_likely_to_come_first():
    draw = next(job_for(sorted_classes([20, 20]), repeats=4000).splitter.draws(range(4000)))
    assert chisquare(np.bincount(draw.orders[:, :2].ravel(), minlength=40)).pvalue > 0.01
    assert chisquare(np.bincount(draw.test.ravel(), minlength=40)).pvalue > 0.01


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(6, 60))
def test_groups_stay_on_one_side(seed, count):
    drawn = np.random.default_rng(seed).integers(0, count, 150)
    groups = np.unique(drawn, return_inverse=True)[1]
    table = sorted_classes([100, 47, 3], groups)
    draw = next(job_for(table, repeats=5).splitter.draws(range(5)))
    for order, test, tested in zip(draw.orders, draw.test, draw.test_counts, strict=True):
        assert tested > 0
        assert len(set(order)) == len(order)
        assert not set(groups[order]) & set(groups[test[:tested]])
        assert set(table.labels[order[:3]]) == {0, 1, 2}


def test_a_rare_class_in_few_large_groups_is_tested_in_proportion():
    table = sorted_classes([600, 60], np.arange(660) // 20)
    draw = next(job_for(table, repeats=500).splitter.draws(range(500)))
    tested = np.concatenate([t[:n] for t, n in zip(draw.test, draw.test_counts, strict=True)])
    assert table.labels[tested].mean() == pytest.approx(60 / 660, abs=0.02)


def test_groups_that_each_hold_a_whole_class_are_refused():
    with pytest.raises(InputError, match="group"):
        job_for(sorted_classes([10] * 6, np.arange(60) // 10))


def test_the_papers_subsets_are_uniform_among_those_with_both_classes():
    table = sorted_classes([4, 2])
    job = job_for(table, protocol="ng-jordan", sizes=[3], repeats=3000)
    draw = next(job.splitter.draws(range(3000)))
    found = Counter(tuple(sorted(order)) for order in draw.orders.tolist())
    assert set(found) == {c for c in combinations(range(6), 3) if max(c) > 3}
    assert chisquare(list(found.values())).pvalue > 0.01
    assert (np.sort(np.hstack([draw.orders, draw.test])) == np.arange(6)).all()


def test_default_sizes_rise_by_root_two_to_four_fifths_with_falling_repeats():
    schedule = job_for(sorted_classes([5000, 5001])).schedule
    ratios = np.diff(np.log2(schedule.sizes))
    assert (schedule.sizes[0], schedule.sizes[-1]) == (6, 8001)
    assert ((ratios > 0.24) & (ratios < 0.76)).all()
    assert (schedule.repeats[0], schedule.repeats[-1]) == (200, 10)


def test_repeats_that_were_asked_for_are_kept_at_every_size():
    assert set(job_for(sorted_classes([5000, 5000]), repeats=300).schedule.repeats) == {300}


@pytest.mark.parametrize("size", [2, 81])
def test_impossible_sizes_are_refused(size):
    with pytest.raises(InputError, match=f"between 3 .* and 80 .* not {size}"):
        job_for(sorted_classes([50, 25, 25]), sizes=[size])
