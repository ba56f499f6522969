"""Ways to get the predictions of several settings of one estimator for about the price of one.

Each module here has `SHORTCUTS = {kind: shortcut}`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fitserve.catalogue import Part
from fitserve.catalogue.entry import Params
from fitserve.discovery import discover
from fitserve.learning.context import Fit
from fitserve.learning.data import Problem
from fitserve.learning.output import Output

Outputs = Iterator[tuple[int, Output]]
"""A place in a family's variants, with that variant's output. Those that are left out are fitted one by one."""


@dataclass(frozen=True)
class Family:
    """Settings of an estimator that differ only in what its shortcut varies."""

    kind: str
    variants: list[Params]
    fit: Fit
    matrix: Any
    asked: Any
    """The matrix of the rows to predict."""

    def part(self, place: int) -> Part:
        return {"kind": self.kind, "params": self.variants[place]}

    def rising(self, name: str) -> list[int]:
        """The variants' places, by one parameter."""
        return sorted(range(len(self.variants)), key=lambda place: self.variants[place][name])


@dataclass(frozen=True)
class Shortcut:
    varies: tuple[str, ...]
    outputs: Callable[[Family], Outputs]
    applies: Callable[[Params], bool] = lambda params: True


def shortcut_for(part: Part, problem: Problem) -> Shortcut | None:
    found = next((group[part["kind"]] for group in discover(__name__, "SHORTCUTS") if part["kind"] in group), None)
    return found if found and found.applies(part["params"]) and not (problem.truth and problem.truth.parts) else None
