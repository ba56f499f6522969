"""The values that a parameter may take, declared once for checking, for JSON Schema and for the manual."""

import math
from dataclasses import dataclass, replace
from typing import Any

from fitserve.errors import InvalidSpec, Location, suggest


class Values:
    """A set of JSON values. `a | b` is their union."""

    def accepts(self, value: Any) -> bool:
        raise TypeError(f"{type(self).__name__} declares no values.")

    def schema(self) -> dict[str, Any]:
        return {}

    def resolve(self, value: Any, task: str, loc: Location) -> Any:
        """The accepted value in the form that is stored; parts of a spec fill in their own defaults here."""
        return value

    def __or__(self, other: "Values") -> "Either":
        return Either((self, other))


@dataclass(frozen=True)
class Either(Values):
    options: tuple[Values, ...]

    def accepts(self, value: Any) -> bool:
        return any(option.accepts(value) for option in self.options)

    def resolve(self, value: Any, task: str, loc: Location) -> Any:
        return next(option for option in self.options if option.accepts(value)).resolve(value, task, loc)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [option.schema() for option in self.options]}

    def __or__(self, other: Values) -> "Either":
        return Either((*self.options, other))

    def __str__(self) -> str:
        return " or ".join(map(str, self.options))


@dataclass(frozen=True)
class Whole(Values):
    low: int = 1
    high: int = 2**31 - 1

    def accepts(self, value: Any) -> bool:
        return type(value) is int and self.low <= value <= self.high

    def schema(self) -> dict[str, Any]:
        return {"type": "integer", "minimum": self.low, "maximum": self.high}

    def __str__(self) -> str:
        return f"a whole number from {self.low:,}" + (f" to {self.high:,}" if self.high < 2**31 - 1 else "")


@dataclass(frozen=True)
class Real(Values):
    """An interval. `ends` is written as in mathematics: `(]` leaves out the lower bound."""

    low: float = 0
    high: float = math.inf
    ends: str = "[]"

    def accepts(self, value: Any) -> bool:
        if type(value) not in (int, float) or not abs(value) < 1e308:
            return False
        above = value >= self.low if self.ends[0] == "[" else value > self.low
        return above and (value <= self.high if self.ends[1] == "]" else value < self.high)

    def resolve(self, value: Any, task: str, loc: Location) -> float:
        return float(value)

    def schema(self) -> dict[str, Any]:
        bounds = {
            "minimum" if self.ends[0] == "[" else "exclusiveMinimum": self.low,
            "maximum" if self.ends[1] == "]" else "exclusiveMaximum": self.high,
        }
        return {"type": "number"} | {name: bound for name, bound in bounds.items() if math.isfinite(bound)}

    def __str__(self) -> str:
        if math.isfinite(self.high):
            return f"a number in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"
        if math.isfinite(self.low):
            return f"a number {'from' if self.ends[0] == '[' else 'above'} {self.low:g}"
        return "a number"


class Choice(Values):
    def __init__(self, *choices: str | bool | int | None) -> None:
        self.choices = choices

    def accepts(self, value: Any) -> bool:
        return any(type(value) is type(choice) and value == choice for choice in self.choices)

    def schema(self) -> dict[str, Any]:
        return {"enum": list(self.choices)}

    def __str__(self) -> str:
        words = {None: "null", True: "true", False: "false"}
        return " or ".join(words[c] if c is None or type(c) is bool else repr(c) for c in self.choices)


@dataclass(frozen=True)
class ListOf(Values):
    item: Values
    least: int = 1
    most: int = 100

    def accepts(self, value: Any) -> bool:
        return isinstance(value, list) and self.least <= len(value) <= self.most and all(map(self.item.accepts, value))

    def resolve(self, value: Any, task: str, loc: Location) -> list[Any]:
        return [self.item.resolve(item, task, (*loc, index)) for index, item in enumerate(value)]

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.item.schema(), "minItems": self.least, "maxItems": self.most}

    def __str__(self) -> str:
        count = self.least if self.least == self.most else f"{self.least} to {self.most}"
        return f"a list of {count}, each {self.item}"


@dataclass(frozen=True)
class MapOf(Values):
    item: Values

    def accepts(self, value: Any) -> bool:
        return isinstance(value, dict) and all(map(self.item.accepts, value.values()))

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": self.item.schema()}

    def __str__(self) -> str:
        return f"an object whose values are each {self.item}"


@dataclass(frozen=True)
class Param:
    values: Values
    default: Any

    def defaulting(self, default: Any) -> "Param":
        return replace(self, default=default)

    def resolve(self, value: Any, task: str, loc: Location) -> Any:
        if self.values.accepts(value):
            return self.values.resolve(value, task, loc)
        options = self.values.options if isinstance(self.values, Either) else (self.values,)
        words = [c for option in options if isinstance(option, Choice) for c in option.choices if isinstance(c, str)]
        hint = f" {suggest(value, words)}" if words and isinstance(value, str) else ""
        raise InvalidSpec(f"Parameter {loc[-1]!r} must be {self.values}, not {value!r:.80}.{hint}", loc=loc)

    def schema(self) -> dict[str, Any]:
        return self.values.schema() | {"default": self.default}


NULL = Choice(None)
FLAG = Choice(True, False)
POSITIVE = Real(0, ends="(]")
SHARE = Real(0, 1, "(]")
FRACTION = Real(0, 1, "()")
CLASS_WEIGHT = Param(Choice("balanced", None) | MapOf(Real()), None)
