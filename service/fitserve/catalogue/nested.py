"""A parameter whose value is an estimator."""

from typing import Any

from fitserve import catalogue
from fitserve.catalogue.params import Values
from fitserve.errors import InvalidSpec, Location


class Nested(Values):
    def accepts(self, value: Any) -> bool:
        if not isinstance(value, dict):
            return isinstance(value, str)
        shaped = isinstance(value.get("kind"), str) and isinstance(value.get("params", {}), dict)
        return shaped and set(value) <= {"kind", "params"}

    def resolve(self, value: Any, task: str, loc: Location) -> dict[str, Any]:
        kind = value if isinstance(value, str) else value["kind"]
        entry = catalogue.find("estimator", kind, task, loc)
        if entry.class_for(task) is None or entry.unlabelled:
            raise InvalidSpec(f"{kind!r} cannot be part of another estimator.", loc=loc)
        return catalogue.resolve("estimator", value, task, loc)

    def schema(self) -> dict[str, Any]:
        fields = {"kind": {"type": "string"}, "params": {"type": "object"}}
        part = {"type": "object", "properties": fields, "required": ["kind"], "additionalProperties": False}
        return {"anyOf": [{"type": "string"}, part]}

    def __str__(self) -> str:
        return "an estimator"


ESTIMATOR = Nested()
