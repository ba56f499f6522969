"""Answering requests with stored models."""

from contextlib import suppress
from typing import Any

import orjson

from fitserve.learning.task import Answer
from fitserve.models import Models
from fitserve.schemas.keys import Caller
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.cache import ModelCache
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.store import Store
from fitserve.tables.cells import NotPlain
from fitserve.tables.reader import Body, read_rows


class Predictions:
    def __init__(self, store: Store, settings: Settings, models: Models) -> None:
        self.settings, self.models = settings, models
        self.cache = ModelCache(settings.model_cache_bytes)
        self.references: dict[str, str] = {}
        """The `name:version` that each reference in use has meant since the last change."""
        self.changed = False
        store.listeners.append(self.forget)

    def forget(self) -> None:
        self.references, self.changed = {}, True

    def tidy(self) -> None:
        """Unload deleted models, and make room for what loaded ones have grown by."""
        if self.changed:
            self.changed = False
            self.cache.drop(lambda model: model.package.deleted())
        self.cache.trim()

    def loaded(self, caller: Caller, reference: str) -> Predictor | None:
        """The model, if it takes neither a query nor a file to get it."""
        ref = self.references.get(reference)
        # A prefix holds no colon, so the version does not count.
        return self.cache.get(ref) if ref and caller.sees(ref) else None

    def predictor(self, caller: Caller, reference: str) -> Predictor:
        if model := self.loaded(caller, reference):
            return model
        # Taken before the query, so that an answer which a change overtakes is written to the forgotten table.
        references = self.references
        model = self.cache.load(self.models.open(caller, reference))
        references[reference] = model.ref
        self.changed |= references is not self.references
        return model

    def predict(self, model: Predictor, body: Body, options: PredictOptions) -> Answer:
        frame = model.task.read_request(model, body, options)
        if frame is None:
            frame = read_rows(body, model.info.features, options, self.settings, options.absent == "null")
        return model.answer(frame, options)

    def predict_rows(self, model: Predictor, rows: list[dict[str, Any]], options: PredictOptions) -> Answer:
        with suppress(NotPlain):
            return model.answer_plainly(model.plain_lines(rows), options)
        return self.predict(model, orjson.dumps({"rows": rows}), options)
