"""Plain FastAPI at its quickest: no thread, no validation, and orjson both ways."""

from pathlib import Path

import joblib
import orjson
import pandas as pd
from fastapi import FastAPI, Request, Response

MODELS = {path.stem: joblib.load(path) for path in Path.cwd().glob("*.joblib")}
app = FastAPI()


@app.post("/{name}")
async def predict(name: str, request: Request) -> Response:
    rows = pd.DataFrame(orjson.loads(await request.body())["rows"])
    return Response(orjson.dumps(MODELS[name].predict_proba(rows).tolist()), media_type="application/json")
