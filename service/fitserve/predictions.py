"""Answering requests with stored models."""

from functools import lru_cache

from fitserve.learning.task import Answer
from fitserve.models import Models
from fitserve.schemas.keys import Caller
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.store import Store
from fitserve.tables.reader import Body, read_rows


class Predictions:
    def __init__(self, store: Store, settings: Settings, models: Models) -> None:
        self.store, self.settings, self.models = store, settings, models
        self.load = lru_cache(32)(self.load_exact)

    def load_exact(self, ref: str) -> Predictor:
        return Predictor(self.models.open(Caller(), ref))

    def predictor(self, caller: Caller, reference: str) -> Predictor:
        return self.load(self.models.open(caller, reference).ref)

    def predict(self, model: Predictor, body: Body, options: PredictOptions) -> Answer:
        frame = model.task.read_request(model, body, options)
        if frame is None:
            frame = read_rows(body, model.info.features, options, self.settings, options.absent == "null")
        return model.answer(frame, options)
