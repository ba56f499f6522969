"""A BentoML service with two routes for each model: one direct, and one with adaptive batching."""

from pathlib import Path

import bentoml
import joblib
import pandas as pd


def route(name: str, model, **batching):
    async def predict(self, rows: list[dict]) -> list[list[float]]:
        return model.predict_proba(pd.DataFrame(rows)).tolist()

    predict.__name__ = name
    return bentoml.api(predict, **batching)


routes = {}
for path in Path.cwd().glob("*.joblib"):
    model, batched = joblib.load(path), f"{path.stem}_batched"
    routes[path.stem] = route(path.stem, model)
    routes[batched] = route(batched, model, batchable=True, max_batch_size=32, max_latency_ms=60_000)

settings = {"workers": 1, "metrics": {"enabled": False}, "logging": {"access": {"enabled": False}}}
Models = bentoml.service(**settings)(type("Models", (), {"__module__": __name__, **routes}))
