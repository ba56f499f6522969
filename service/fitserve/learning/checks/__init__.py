"""Verdicts on a supervised model. Each module has `check(run, trained)`, which gives a `Check` or None.

A module is named after its code, and a code never changes its meaning.
"""
