"""A random sample of a model's training rows, which new rows are measured against."""

import io

import numpy as np
import polars as pl

from fitserve.learning.data import Rows
from fitserve.learning.task import Loaded, Trained

REFERENCE = "reference.arrow"
MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 3000, 200, 300_000


def keep_reference(trained: Trained, frame: pl.DataFrame, rows: Rows | None = None) -> None:
    """Sample these `rows` of the frame, or all of them."""
    names = [feature.name for feature in trained.info.features if feature.name in frame]
    rows = np.arange(frame.height) if rows is None else rows
    if not names or not len(rows):
        return
    count = min(len(rows), max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // len(names))))
    sample = pl.DataFrame([frame[name] for name in names])[np.random.default_rng(0).choice(rows, count, replace=False)]
    sample.write_ipc(written := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
    trained.files[REFERENCE] = written.getvalue()


def reference(model: Loaded) -> pl.DataFrame | None:
    """The sample, in random order."""
    content = model.file(REFERENCE)
    return None if content is None else pl.read_ipc(content)
