"""Traces fitted library objects into steps."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from types import MethodType
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse

from fitserve.discovery import discover
from fitserve.serving.compiled.inputs import Inputs, Layout
from fitserve.serving.compiled.program import LIBRARY, Plan, Step, bind

COMPARED_CELLS = 2**16
"""Steps whose arrays are no larger are made once, however many members of a blend ask for them."""


class Unsupported(Exception):
    """There is no rule for this object as it is set up."""


@dataclass(frozen=True, eq=False)
class Value:
    """A matrix that the program will compute."""

    slot: int
    example: np.ndarray
    """What it is for a few rows."""
    op: str = ""
    inputs: tuple["Value", ...] = ()
    params: dict[str, Any] = field(default_factory=dict)
    sparse: bool = False
    """The library has a sparse matrix here. The program's are all dense."""

    @property
    def width(self) -> int:
        return self.example.shape[1]

    def made_by(self, op: Callable[..., Any]) -> bool:
        return self.op == op.__name__


@dataclass(frozen=True)
class Frame:
    """Columns of the table that have not become numbers yet."""

    names: tuple[str, ...]


@cache
def registry(attribute: str) -> dict[Any, Any]:
    groups = discover("fitserve.serving.compiled.families", attribute)
    return {key: rule for group in groups for key, rule in group.items()}


def for_all(classes: Sequence[type], **rules: Callable[..., Any]) -> dict[tuple[type, str], Callable[..., Any]]:
    """`RULES` that several classes share, by method."""
    return {(kind, method): rule for kind in classes for method, rule in rules.items()}


def parts_of(whole: Any) -> Iterable[tuple[str | int, Any]]:
    if isinstance(whole, MethodType):
        return [("__self__", whole.__self__)]
    return enumerate(whole) if isinstance(whole, list | tuple) else getattr(whole, "__dict__", {}).items()


def path_to(wanted: Any, root: Any) -> list[str | int]:
    """The attributes and keys that lead from the artifact to one of its parts."""
    queue: deque[tuple[Any, list[str | int]]] = deque([(root, [])])
    seen = set()
    while queue:
        here, path = queue.popleft()
        if here is wanted:
            return path
        if id(here) not in seen:
            seen.add(id(here))
            queue += ((part, [*path, key]) for key, part in parts_of(here) if not isinstance(part, str | int | float))
    raise Unsupported(f"a {type(wanted).__name__} is no part of the artifact")


def fingerprint(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes()) if value.size <= COMPARED_CELLS else object()
    return repr(value)


class Graph:
    def __init__(self, artifact: Any, layout: Layout, example: Inputs) -> None:
        self.artifact, self.layout = artifact, layout
        self.values = [Value(slot, part) for slot, part in enumerate(example)]
        self.numbers, self.codes, self.dates, self.texts = self.values
        self.made: dict[Any, Value] = {}
        self.called: dict[Any, tuple[Any, Any]] = {}

    def add(self, op: Callable[..., Any], *inputs: Value, **params: Any) -> Value:
        """The result of one of the families' `OPS`."""
        return self.step(op.__name__, inputs, params)

    def step(self, op: str, inputs: tuple[Value, ...], params: dict[str, Any]) -> Value:
        if not all(isinstance(x, Value) for x in inputs):
            raise Unsupported(f"{op} takes numbers, not a table's columns")
        params = {k: np.ascontiguousarray(v) if isinstance(v, np.ndarray) else v for k, v in params.items()}
        slots = tuple(x.slot for x in inputs)
        key = op, slots, tuple((name, fingerprint(value)) for name, value in params.items())
        if key not in self.made:
            with np.errstate(all="ignore"):
                example = bind(Step(op, slots, params), lambda: self.artifact)(*(x.example for x in inputs))
            self.made[key] = Value(len(self.values), example, op, inputs, params)
            self.values.append(self.made[key])
        return self.made[key]

    def call(self, fitted: Any, method: str, x: Any) -> Any:
        """`fitted.method(x)`: compiled where there is a rule, and otherwise left to the library."""
        key = id(fitted), method, (x.slot, x.sparse) if isinstance(x, Value) else x
        if key not in self.called:
            # The object is kept, so that no other comes to have its id.
            self.called[key] = fitted, self.trace(fitted, method, x)
        return self.called[key][1]

    def trace(self, fitted: Any, method: str, x: Any) -> Any:
        name = type(fitted).__name__
        try:
            if (type(fitted), method) not in registry("RULES"):
                raise Unsupported(f"there is no rule for {name}.{method}")
            return registry("RULES")[type(fitted), method](self, fitted, x)
        except Unsupported:
            if not isinstance(x, Value):
                raise
        params = {"name": name, "path": path_to(fitted, self.artifact), "method": method, "sparse": x.sparse}
        result = self.step(LIBRARY, (x,), params)
        stays_sparse = x.sparse and method == "transform" and issparse(fitted.transform(csr_matrix(x.example)))
        return replace(result, sparse=stays_sparse)

    def plan(self, outputs: dict[str, Value], labels: bool) -> Plan:
        """The steps that these outputs need."""
        first = len(Inputs._fields)
        needed = {*range(first), *(value.slot for value in outputs.values())}
        for value in reversed(self.values):
            if value.slot in needed:
                needed.update(x.slot for x in value.inputs)
        kept = [value for value in self.values if value.slot in needed]
        slots = {value.slot: slot for slot, value in enumerate(kept)}
        steps = [Step(value.op, tuple(slots[x.slot] for x in value.inputs), value.params) for value in kept[first:]]
        ends = {name: slots[value.slot] for name, value in outputs.items()}
        return Plan(steps, ends, labels, max(value.width for value in kept))
