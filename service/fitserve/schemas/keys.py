"""Keys, and what their holders may do."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from fitserve.errors import Forbidden
from fitserve.schemas.common import NAME, Strict, example

Role = Literal["predict", "train", "admin"]
RANKS: dict[Role, int] = {"predict": 0, "train": 1, "admin": 2}
KEY: dict[str, Any] = {"id": "3f2a9c1b7d4e", "role": "predict", "prefix": "acme-", "created_at": "2027-01-02T10:00:00Z"}


@dataclass(frozen=True)
class Caller:
    role: Role = "admin"
    prefix: str = ""
    id: str = "admin"

    def require(self, role: Role) -> None:
        if RANKS[self.role] < RANKS[role]:
            raise Forbidden(f"This needs a key with the role {role!r}; yours has {self.role!r}.")

    def sees(self, name: str) -> bool:
        return name.startswith(self.prefix)

    def require_name(self, name: str) -> None:
        if not self.sees(name):
            raise Forbidden(f"This key makes only names that start with {self.prefix!r}.")


class KeyRequest(Strict):
    model_config = example({"role": "predict", "prefix": "acme-"})
    role: Role
    prefix: str = Field("", pattern=f"^({NAME})?$", description="The key reaches only names that start with this.")


class Key(BaseModel):
    model_config = example(KEY)
    id: str
    role: Role
    prefix: str
    created_at: datetime


class NewKey(Key):
    model_config = example(KEY | {"key": "shown-once"})
    key: str = Field(description="Shown only now; the service keeps a hash.")
