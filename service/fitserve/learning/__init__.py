"""Building estimators, preparing columns, splitting, scoring and checking."""
