"""Learning from rows that come later, or that do not fit in memory together."""
