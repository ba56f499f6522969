"""What training measured, and scoring new labelled rows."""

from fitserve.datasets import Datasets
from fitserve.errors import InvalidInput
from fitserve.learning.diagnosis.comparison import Entrant, compare, require_comparable, scores_of, seen_by_any
from fitserve.learning.diagnosis.drift import drift
from fitserve.learning.diagnosis.reference import reference
from fitserve.models import Models
from fitserve.predictions import Predictions
from fitserve.schemas.datasets import Feature
from fitserve.schemas.evaluations import Evaluation, NewScores, ScoreOptions
from fitserve.schemas.keys import Caller
from fitserve.settings import Settings
from fitserve.tables.reader import Body, read_parts, read_rows, whole


class Evaluations:
    def __init__(self, settings: Settings, datasets: Datasets, models: Models, predictions: Predictions) -> None:
        self.settings, self.datasets, self.models, self.predictions = settings, datasets, models, predictions

    def get(self, caller: Caller, name: str) -> Evaluation:
        return self.models.open(caller, name).evaluation()

    def entrant(self, caller: Caller, name: str, body: Body, options: ScoreOptions) -> tuple[Entrant, list[str]]:
        """A model with the request's rows, and the reader's notes. Its `group` comes too, where the rows have it."""
        model = self.predictions.predictor(caller, name)
        columns = model.task.scored_columns(model.info)
        if options.dataset is not None:
            if body:
                raise InvalidInput("Send rows or name a `dataset`, not both.")
            return Entrant.of(model, self.datasets.open(caller, options.dataset).read()), []
        (frame, notes), group = whole(read_parts(body, columns, options, self.settings)), model.info.spec.group
        if group and group not in frame:
            (groups,) = read_rows(body, [Feature(name=group, type="category")], options, self.settings, True)
            frame = frame if groups.has_nulls() else frame.hstack([groups])
        return Entrant(model, frame), notes

    def score(self, caller: Caller, body: Body, options: ScoreOptions) -> NewScores:
        first, notes = self.entrant(caller, options.model, body, options)
        model, frame = self.predictions.predictor(caller, first.model.ref), first.frame
        scores = NewScores(**dict(scores_of(first)), model=model.ref, warnings=notes + model.warnings(frame))
        entrants = [first]
        if options.against is not None:
            require_comparable(model, self.predictions.predictor(caller, options.against))
            entrants.append(self.entrant(caller, options.against, body, options)[0])
            scores.comparison = compare(first, entrants[1], str(model.info.spec.metric))
        if (seen := seen_by_any(*entrants)) is not None:
            scores.rows_seen_in_training = int(seen.sum())
        if (own := seen_by_any(first)) is not None and own.any():
            scores.warnings.append(f"{model.ref} trained on {own.sum():,} of these rows, which flatters its `metrics`.")
        if (training := reference(model)) is not None:
            scores.drift = drift(model.info.features, training, frame)
        return scores
