"""Estimators and preprocessing as plain data. Each module here may hold a list named ENTRIES."""

from typing import Any, Literal

from fitserve.catalogue.entry import Entry, Role
from fitserve.discovery import discover
from fitserve.errors import InvalidSpec, Location, listing, suggest

__all__ = ["Entry", "Impossible", "Part", "Role", "able", "entries", "find", "inside", "members", "resolve"]

Part = dict[str, Any]
"""`{"kind", "params"}`."""


class Impossible(InvalidSpec):
    """Values that are each allowed, but not together or not for this table. In a search, only the candidate fails."""


def entries(role: Role | None = None) -> list[Entry]:
    return [entry for group in discover(__name__, "ENTRIES") for entry in group if role in (None, entry.role)]


def find(role: Role, kind: str, task: str, loc: Location = ()) -> Entry:
    """The entry of this kind for the task. One kind may have several entries, for different tasks."""
    named = [entry for entry in entries(role) if entry.kind == kind]
    for entry in named:
        if entry.supports(task):
            return entry
    suitable = [entry.kind for entry in entries(role) if entry.supports(task)]
    if not named:
        raise InvalidSpec(f"There is no {role} {kind!r:.80}. {suggest(kind, suitable)}", loc=loc)
    tasks = " and ".join(name for entry in named for name in entry.classes)
    raise InvalidSpec(
        f"The {role} {kind!r} does {tasks}, not {task}. Set `task`, or choose from {listing(suitable, 40)}.",
        loc=loc,
    )


def resolve(role: Role, part: str | dict[str, Any], task: str, loc: Location) -> dict[str, Any]:
    """Check a kind and its parameters, and return `{"kind", "params"}` with every default filled in."""
    kind, given = (part, {}) if isinstance(part, str) else (part["kind"], part.get("params", {}))
    entry = find(role, kind, task, loc)
    declared = entry.params_for(task)
    for name in given:
        if name not in declared:
            hint = "Set `seed` in the spec." if name == "random_state" else suggest(name, declared)
            raise InvalidSpec(f"The {role} {kind!r} has no parameter {name!r:.80}. {hint}", loc=(*loc, "params", name))
    params = {
        name: param.resolve(given.get(name, param.default), task, (*loc, "params", name))
        for name, param in declared.items()
    }
    for fault, found in entry.faults(params).items():
        if found:
            raise Impossible(f"In the {role} {kind!r}, {fault}.", loc=(*loc, "params"))
    return {"kind": kind, "params": params}


def members(params: dict[str, Any]) -> list[Part]:
    """The estimators that an estimator or step hands its matrix to."""
    parts = params.get("estimators") or ([params["estimator"]] if params.get("estimator") else [])
    return [*parts, params["final_estimator"]] if params.get("passthrough") else parts


def inside(part: Part) -> list[Part]:
    """A resolved estimator and all that it is made of."""
    params = part["params"]
    nested = [*params.get("estimators", []), params.get("estimator"), params.get("final_estimator")]
    return [part, *(inner for member in nested if member for inner in inside(member))]


def able(role: Role, part: Part, task: str, ability: Literal["weights", "missing", "sparse"]) -> bool:
    """Whether a resolved part, and every estimator inside it, has this flag of its entry."""
    entry, params = find(role, part["kind"], task), part["params"]
    if not getattr(entry, ability) or (ability == "sparse" and entry.dense_for(params)):
        return False
    inner = inside(part)[1:] if ability == "weights" else members(params)
    return all(able("estimator", member, task, ability) for member in inner)
