"""Prediction options. Each module has `OPTION = (name, apply)`.

`apply(model, frame, options, answer)` runs when the request sets that option, and changes the answer.
"""
