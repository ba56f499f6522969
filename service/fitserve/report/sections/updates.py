"""An updated version beside its parent."""

from fitserve.learning.metrics import as_loss
from fitserve.report import charts
from fitserve.report.parts import Section, Subject, Table, metric_name
from fitserve.schemas.updates import Updated


def update(subject: Subject) -> Section | None:
    if "update" not in subject.evaluation.details:
        return None
    done, metric = Updated(**subject.evaluation.details["update"]), str(subject.evaluation.metric)
    text, names = f"It continued from {done.parent} on {done.rows:,} new rows.", [done.parent, subject.model.model]
    if not (done.before and done.after):
        return Section(20, "Update", text=f"{text} None were held out to compare the two.")
    pairs = {
        name: (old, new)
        for name, old in done.before.items()
        if old is not None and (new := done.after.get(name)) is not None
    }
    rows = [
        [metric_name(name), old, new, "same" if old == new else "better" if as_loss(name, new - old) < 0 else "worse"]
        for name, (old, new) in pairs.items()
    ]
    chart = charts.bars("Before and after", names, pairs[metric], x=metric_name(metric)) if metric in pairs else None
    text += f" Both are scored on the same {done.holdout_rows:,} held-out rows."
    return Section(20, "Update", [chart, Table(["Metric", *names, "Change"], rows)], text)


SECTIONS = [update]
