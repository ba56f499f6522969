"""Two example models on tables that come with scikit-learn, which the examples in /docs use."""

from sklearn.datasets import load_diabetes, load_wine

from fitserve.schemas.datasets import UploadOptions
from fitserve.schemas.keys import Caller
from fitserve.schemas.predictions import WINE
from fitserve.schemas.spec import TrainSpec
from fitserve.services import Services
from fitserve.store import versions


def add_demo(services: Services) -> None:
    wine, diabetes = load_wine(as_frame=True), load_diabetes(as_frame=True, scaled=False)
    examples = {
        "wine": (wine.data[list(WINE)].assign(cultivar=wine.target_names[wine.target]), "logistic"),
        "diabetes": (diabetes.data.assign(progression=diabetes.target), "ridge"),
    }
    for name, (frame, estimator) in examples.items():
        with services.store.read() as tx:
            if versions.datasets.find(tx, name) or versions.models.find(tx, name):
                continue
        services.datasets.add(Caller(), frame.to_csv(index=False).encode(), UploadOptions(name=name))
        spec = {"dataset": name, "target": frame.columns[-1], "estimator": estimator}
        services.jobs.submit(Caller(), TrainSpec.model_validate(spec))
