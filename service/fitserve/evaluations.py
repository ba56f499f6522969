"""What training measured, and scoring new labelled rows."""

from fitserve.datasets import Datasets
from fitserve.errors import InvalidInput
from fitserve.models import Models
from fitserve.predictions import Predictions
from fitserve.schemas.evaluations import Evaluation, NewScores, ScoreOptions
from fitserve.schemas.keys import Caller
from fitserve.settings import Settings
from fitserve.tables.reader import Body, conform, read_rows


class Evaluations:
    def __init__(self, settings: Settings, datasets: Datasets, models: Models, predictions: Predictions) -> None:
        self.settings, self.datasets, self.models, self.predictions = settings, datasets, models, predictions

    def get(self, caller: Caller, reference: str) -> Evaluation:
        return self.models.open(caller, reference).evaluation()

    def score(self, caller: Caller, body: Body, options: ScoreOptions) -> NewScores:
        model = self.predictions.predictor(caller, options.model)
        columns = model.task.scored_columns(model.info)
        if options.dataset is None:
            frame = read_rows(body, columns, options, self.settings)
        elif body:
            raise InvalidInput("Send rows or name a `dataset`, not both.")
        else:
            frame = conform(self.datasets.open(caller, options.dataset).read(), columns)
        return NewScores(**dict(model.task.score(model, frame)), model=model.ref, warnings=model.warnings(frame))
