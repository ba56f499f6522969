"""Names, references, pages and problems."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fitserve.errors import InvalidInput, suggest

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}"
REFERENCE = re.compile(rf"({NAME})(?::([0-9]{{1,9}})|@({NAME}))?")
NAME_RULE = "up to 128 letters, digits, '_', '-' and '.', starting with a letter or digit"
PRODUCTION = "production"

Name = Annotated[str, Field(pattern=f"^{NAME}$", description=f"A name: {NAME_RULE}.")]
Label = bool | int | float | str
Cell = Label | None
Metrics = dict[str, float | None]
Item = TypeVar("Item")


def example(value: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [value]})


class Strict(BaseModel):
    """A request: unknown fields are refused, with the nearest right name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for name in given:
                if name not in cls.model_fields:
                    raise ValueError(f"There is no field {name!r:.80}. {suggest(name, cls.model_fields)}")
        return given


@dataclass(frozen=True)
class Ref:
    """`name`, `name:version` or `name@alias`."""

    name: str
    version: int | None = None
    alias: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := REFERENCE.fullmatch(text)):
            raise InvalidInput(f"{text!r:.200} is no reference. Use name, name:3 or name@alias; a name is {NAME_RULE}.")
        name, version, alias = match.groups()
        return cls(name, None if version is None else int(version), alias)


class Paging(Strict):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(None, description="The cursor of the next page; null on the last.", examples=[None])

    @classmethod
    def of(cls, everything: list[Item], paging: Paging) -> Self:
        """One page of a list that is held whole."""
        start = int(paging.cursor or 0)
        end = start + paging.limit
        return cls(items=everything[start:end], next=str(end) if end < len(everything) else None)


class Cause(BaseModel):
    loc: list[str | int]
    msg: str


class Problem(BaseModel):
    """An error, sent as `application/problem+json`."""

    model_config = example(
        {
            "status": 404,
            "title": "Not found",
            "code": "not_found",
            "detail": "There is no model 'wnie'. Did you mean 'wine'?",
            "errors": [],
        }
    )
    status: int
    title: str
    code: str
    detail: str
    errors: list[Cause] = []


class Health(BaseModel):
    model_config = example({"status": "ok", "version": "0.1.0"})
    status: str
    version: str
