"""Example models on two tables that come with scikit-learn, which the examples in /docs use."""

from sklearn.datasets import load_diabetes, load_wine

from fitserve.schemas.datasets import UploadOptions
from fitserve.schemas.keys import Caller
from fitserve.schemas.predictions import WINE
from fitserve.schemas.spec import TrainSpec
from fitserve.services import Services
from fitserve.store import versions


def add_demo(services: Services) -> None:
    wine, diabetes = load_wine(as_frame=True), load_diabetes(as_frame=True, scaled=False)
    measured = wine.data[list(WINE)]
    examples = {
        "wine": (
            measured.assign(cultivar=wine.target_names[wine.target]),
            {"target": "cultivar", "estimator": "logistic"},
        ),
        "diabetes": (diabetes.data.assign(progression=diabetes.target), {"target": "progression", "estimator": "sgd"}),
        "wine-traits": ((measured > measured.median()).add_prefix("high_"), {"task": "association_rules"}),
    }
    for name, (frame, spec) in examples.items():
        with services.store.read() as tx:
            if versions.datasets.find(tx, name) or versions.models.find(tx, name):
                continue
        services.datasets.add(Caller(), frame.to_csv(index=False).encode(), UploadOptions(name=name))
        services.jobs.submit(Caller(), TrainSpec.model_validate({"dataset": name} | spec))
