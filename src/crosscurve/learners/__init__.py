"""Models that fit many nested training sets at once."""
