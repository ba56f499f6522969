from typing import Annotated

from fastapi import Query

from fitserve.api.access import ServicesDep, Trainer
from fitserve.api.bodies import FILE_CONTENT, FileBody, documented
from fitserve.api.routing import make_router
from fitserve.schemas.datasets import Rows
from fitserve.schemas.evaluations import Evaluation, NewScores, ScoreOptions
from fitserve.schemas.predictions import WINE

router = make_router("evaluating")
LABELLED = Rows.model_json_schema() | {"examples": [{"rows": [WINE | {"cultivar": "class_0"}]}]}


@router.get("/evaluate")
def get_evaluation(
    caller: Trainer, model: Annotated[str, Query(examples=["wine"])], services: ServicesDep
) -> Evaluation:
    """What training measured."""
    return services.evaluations.get(caller, model)


@router.post(
    "/evaluate", openapi_extra=documented({"application/json": {"schema": LABELLED}}, FILE_CONTENT, required=False)
)
def score_rows(
    caller: Trainer, options: Annotated[ScoreOptions, Query()], body: FileBody, services: ServicesDep
) -> NewScores:
    """Score a model on new labelled rows, or on a stored `dataset`."""
    return services.evaluations.score(caller, body, options)
