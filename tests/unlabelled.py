"""Tables without a target, and a model trained on one in the test's own process."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

import direct
from fitserve.schemas.datasets import ReadOptions
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.tables.reader import read_rows

UNSCALED = {"scale": "none"}


def points(x):
    return pd.DataFrame(x).add_prefix("x")


def blobs(rows=300, centres=((0, 0), (9, 0), (0, 9)), seed=0):
    x, truth = make_blobs(rows, centers=np.array(centres), random_state=seed)
    return points(x), truth


class Model:
    """Trained, stored and loaded."""

    def __init__(self, folder, frame, task, **spec):
        self.trained = direct.train(direct.stored(frame, folder), task=task, **spec)
        self.package = direct.package(self.trained, folder)
        self.loaded, self.evaluation = Predictor(self.package), self.package.evaluation()
        self.metrics, self.details = self.evaluation.train.metrics, self.evaluation.details
        self.checks = [check.code for check in self.evaluation.checks]

    def read(self, frame, features):
        return read_rows(frame.to_csv(index=False).encode(), features, ReadOptions(), Settings())

    def answer(self, frame, **options):
        return self.loaded.answer(self.read(frame, self.loaded.info.features), PredictOptions(model="m", **options))

    def predict(self, frame):
        return np.asarray(self.answer(frame).rows["predictions"])

    def score(self, frame):
        task = self.loaded.task
        return task.score(self.loaded, self.read(frame, task.scored_columns(self.loaded.info))).metrics
