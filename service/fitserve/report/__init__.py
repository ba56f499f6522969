"""A model's report: one HTML page that needs nothing else.

Each module of `sections` has `SECTIONS`, a list of functions that take the `Subject` and give a `Section` or None.
Only those modules import `charts`, so the charting library is loaded when the first report is drawn.
"""
