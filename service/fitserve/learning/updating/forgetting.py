"""Whether an update has lost what the version before it knew."""

from fitserve.learning.diagnosis.comparison import Entrant, compare
from fitserve.learning.metrics import as_loss
from fitserve.schemas.evaluations import Baseline

MOST_ROWS = 5000


def forgotten(new: Entrant, old: Entrant, metric: str, baseline: Baseline | None) -> str | None:
    """The harm in words, if there is any. The rows are the old version's own."""
    comparison, ref = compare(new, old, metric), old.model.ref
    if comparison.better == ref:
        return f"It suits the new rows, but not those that {ref} held out. {comparison.reason}"
    if comparison.difference is not None:
        return None
    # Its training rows favour the old version, so only a large loss counts.
    ours, theirs, blind = new.score(metric), old.score(metric), baseline.metrics.get(metric) if baseline else None
    if as_loss(metric, ours) <= as_loss(metric, theirs if blind is None else (theirs + blind) / 2):
        return None
    return f"It suits the new rows, but on those of {ref} its {metric} is {ours:.4g} against {theirs:.4g}."
