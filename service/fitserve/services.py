"""The use cases on one store."""

from fitserve.datasets import Datasets
from fitserve.evaluations import Evaluations
from fitserve.jobs import Jobs
from fitserve.keys import Keys
from fitserve.models import Models
from fitserve.predictions import Predictions
from fitserve.settings import Settings
from fitserve.store import Store
from fitserve.updates import Updates


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.keys = Keys(self.store, settings)
        self.datasets = Datasets(self.store, settings)
        self.models = Models(self.store)
        self.jobs = Jobs(self.store, settings, self.datasets, self.models)
        self.updates = Updates(self.datasets, self.models, self.jobs)
        self.predictions = Predictions(self.store, settings, self.models)
        self.evaluations = Evaluations(settings, self.datasets, self.models, self.predictions)

    def close(self) -> None:
        self.store.close()
