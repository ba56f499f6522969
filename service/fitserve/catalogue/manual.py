"""The manual's reference page, written from the catalogue."""

import json
from collections.abc import Iterator

from fitserve import catalogue
from fitserve.catalogue import Entry
from fitserve.catalogue.params import Param

INTRODUCTION = """# Estimators and preprocessing

This page lists every kind that a [training spec](training.md) can name. `GET /estimators` gives the same facts as JSON
Schema. Parameters have the meaning that they have in the library class, and the spec's `seed` is every `random_state`.
Where a parameter takes a whole number or a fraction, `1` is a count and `1.0` is a share.

The page is generated from the catalogue by `fitserve estimators > docs/estimators.md`."""
HEADINGS = {
    "estimator": "Estimators",
    "scaler": "Scalers (`scale`)",
    "encoder": "Category encoders (`encode`)",
    "vectoriser": "Text vectorisers (`text`)",
    "step": "Steps (`steps`)",
}
ABILITIES = {
    "weights": "takes row weights",
    "missing": "takes missing numbers",
    "unlabelled": "learns from rows without a target",
    "update": "can be updated",
    "inverse": "can map back",
}


def line(name: str, param: Param, note: str = "") -> str:
    return f"| `{name}`{note} | `{json.dumps(param.default)}` | {param.values} |"


def parameters(entry: Entry) -> Iterator[str]:
    by_task = {task: entry.params_for(task) for task in entry.classes}
    for name in dict.fromkeys(name for params in by_task.values() for name in params):
        forms = {task: params[name] for task, params in by_task.items() if name in params}
        if len(forms) == len(by_task) and len({line(name, param) for param in forms.values()}) == 1:
            yield line(name, next(iter(forms.values())))
        else:
            yield from (line(name, param, f" ({task})") for task, param in forms.items())


def section(entry: Entry) -> Iterator[str]:
    yield f"### `{entry.kind}`"
    yield entry.summary
    tasks = (task + (f" (`{path.rpartition('.')[2]}`)" if path else "") for task, path in entry.classes.items())
    abilities = [words for ability, words in ABILITIES.items() if getattr(entry, ability)]
    yield " ".join([f"Tasks: {', '.join(tasks)}.", *(f"It {words}." for words in abilities)])
    if lines := list(parameters(entry)):
        yield "\n".join(["| Parameter | Default | Values |", "| --- | --- | --- |", *lines])


def reference_page() -> str:
    blocks = [INTRODUCTION]
    for role, heading in HEADINGS.items():
        entries = sorted((entry for entry in catalogue.entries() if entry.role == role), key=lambda entry: entry.kind)
        blocks += [f"## {heading}", *(block for entry in entries for block in section(entry))]
    return "\n\n".join(blocks)
