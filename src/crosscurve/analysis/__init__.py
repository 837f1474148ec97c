"""Intervals, verdicts and calibration: scores in, tables out."""
