"""Association rules."""

from pydantic import BaseModel, Field

from fitserve.schemas.common import Label, example


class Rule(BaseModel):
    """Baskets that have the items of `if` tend to have those of `then`."""

    model_config = example({"if": ["sauce"], "then": ["steak"], "support": 0.3, "confidence": 0.75, "lift": 1.875})
    held: list[Label] = Field(alias="if")
    then: list[Label]
    support: float = Field(description="The share of baskets that have both sides.")
    confidence: float = Field(description="Of the baskets that have `if`, the share that have `then`.")
    lift: float = Field(description="The confidence over the share of all baskets that have `then`.")
