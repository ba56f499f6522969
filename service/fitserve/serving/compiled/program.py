"""A compiled model: its steps, their stored form, and running them."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import isfinite
from typing import Any, Self

import numpy as np
import orjson
from scipy.sparse import csr_matrix, issparse

from fitserve.discovery import discover
from fitserve.learning.output import TIE, Output
from fitserve.serving.compiled.inputs import Inputs

STEPS, ARRAYS = "compiled.json", "compiled.npz"
LIBRARY = "library"
"""The step that calls one of the artifact's own objects."""
CELLS, LIBRARY_CELLS = 2**17, 2**21
"""Rows go through in chunks of about this many cells: to stay in the processor's cache, or to spread a call's cost."""


class Declined(ValueError):
    """These rows lead to values that are not finite, so the pipeline is to answer them or say why it cannot."""


@dataclass(frozen=True)
class Step:
    op: str
    inputs: tuple[int, ...]
    """Slots. The first hold the `Inputs`, and each step fills the next."""
    params: dict[str, Any]


@cache
def operations() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for group in discover("fitserve.serving.compiled.families", "OPS"):
        for op in group:
            if found.setdefault(op.__name__, op) is not op:
                raise NameError(f"Two operations are named {op.__name__}.")
    return found


def call_library(fitted: Any, method: str, sparse: bool, x: np.ndarray) -> np.ndarray:
    result = getattr(fitted, method)(csr_matrix(x) if sparse else x)
    if method == "predict" and hasattr(fitted, "classes_"):
        result = np.searchsorted(fitted.classes_, result)
    return np.asarray(result.toarray() if issparse(result) else result, float).reshape(len(x), -1)


def bind(step: Step, artifact: Callable[[], Any]) -> Callable[..., np.ndarray]:
    if step.op == LIBRARY:
        fitted = artifact()
        for key in step.params["path"]:
            fitted = fitted[key] if isinstance(fitted, list | tuple) else getattr(fitted, key)
        return partial(call_library, fitted, step.params["method"], step.params["sparse"])
    op = operations()[step.op]
    return op(**step.params) if isinstance(op, type) else partial(op, **step.params)


@dataclass(frozen=True)
class Plan:
    """A program as plain data."""

    steps: list[Step]
    outputs: dict[str, int]
    """The slots of `values`, `proba` and `scores`, as far as there are any.

    Without `values`, the likeliest class is predicted. Where two are as likely, `on_ties` decides if it is there; the
    steps after `proba` run only then.
    """
    labels: bool
    """Whether `values` are places in the model's classes."""
    width: int
    """Of the widest matrix."""

    @property
    def library_calls(self) -> list[str]:
        return sorted({step.params["name"] for step in self.steps if step.op == LIBRARY})

    def files(self) -> dict[str, bytes]:
        arrays: dict[str, Any] = {}
        steps = []
        for place, step in enumerate(self.steps):
            held = {name: value for name, value in step.params.items() if isinstance(value, np.ndarray)}
            arrays |= {f"{place}.{name}": value for name, value in held.items()}
            steps.append(vars(step) | {"params": {k: v for k, v in step.params.items() if k not in held}})
        archive = io.BytesIO()
        np.savez(archive, allow_pickle=False, **arrays)
        document = orjson.dumps(vars(self) | {"steps": steps}, option=orjson.OPT_SERIALIZE_NUMPY)
        return {STEPS: document, ARRAYS: archive.getvalue()}

    @classmethod
    def load(cls, document: bytes, archive: Any) -> Self:
        """`archive` is a path or a file."""
        fields = orjson.loads(document)
        steps = [Step(step["op"], tuple(step["inputs"]), step["params"]) for step in fields["steps"]]
        with np.load(archive) as arrays:
            for key, array in arrays.items():
                place, name = key.split(".")
                steps[int(place)].params[name] = array
        return cls(**fields | {"steps": steps})


class Program:
    def __init__(self, plan: Plan, artifact: Callable[[], Any]) -> None:
        """`artifact` is called only where a step needs the library."""
        self.plan = plan
        calls = [(bind(step, artifact), step.inputs) for step in plan.steps]
        always = plan.outputs["proba"] + 1 - len(Inputs._fields) if "on_ties" in plan.outputs else len(calls)
        self.calls, self.calls_on_ties = calls[:always], calls[always:]
        self.chunk = max(16, (LIBRARY_CELLS if plan.library_calls else CELLS) // plan.width)

    def __call__(self, inputs: Inputs) -> Output:
        rows = len(inputs.numbers)
        if rows <= self.chunk:
            return self.run(inputs)
        starts = range(0, rows, self.chunk)
        return Output.join([self.run([part[start : start + self.chunk] for part in inputs]) for start in starts])

    @np.errstate(all="ignore")
    def run(self, inputs: Sequence[np.ndarray]) -> Output:
        slots, outputs = extend(list(inputs), self.calls), self.plan.outputs
        proba = require_finite(slots[outputs["proba"]]) if "proba" in outputs else None
        if proba is None or "values" in outputs:
            values = require_finite(slots[outputs["values"]]).ravel()
            scores = slots[outputs["scores"]] if "scores" in outputs else None
            return Output(values.astype(np.intp) if self.plan.labels else values, proba, scores)
        values = proba.argmax(1)
        if "on_ties" in outputs and len(tied := ties(proba)):
            values[tied] = extend([slot[tied] for slot in slots], self.calls_on_ties)[outputs["on_ties"]].ravel()
        return Output(values, proba)


def extend(slots: list[np.ndarray], calls: list[tuple[Callable[..., np.ndarray], tuple[int, ...]]]) -> list[np.ndarray]:
    for call, reads in calls:
        slots.append(call(slots[reads[0]]) if len(reads) == 1 else call(*[slots[slot] for slot in reads]))
    return slots


def ties(proba: np.ndarray) -> Any:
    """The rows whose two likeliest classes are as likely."""
    if len(proba) == 1:
        ranked = sorted(proba.tolist()[0])
        return [0] if ranked[-2] >= ranked[-1] - TIE else []
    by_class = proba.T.copy()
    return np.flatnonzero(np.add.reduce(by_class >= np.maximum.reduce(by_class) - TIE) > 1)


def require_finite(x: np.ndarray) -> np.ndarray:
    if not isfinite(np.add.reduce(x, None)):
        raise Declined
    return x
