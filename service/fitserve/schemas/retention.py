"""How many versions of a model are kept."""

from pydantic import Field

from fitserve.schemas.common import Strict, example


class Retention(Strict):
    model_config = example({"keep_last": 10})
    keep_last: int | None = Field(
        ge=1,
        lt=10**9,
        strict=True,
        description="The newest versions to keep, besides any that an alias points at. Null keeps all.",
    )
