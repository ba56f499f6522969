"""The Python client, against a real service."""

import asyncio
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from fitserve import AsyncClient, Client
from fitserve.client.address import locate
from fitserve.errors import InvalidInput, InvalidSpec, JobFailed, NotFound, Unauthorized, Unavailable
from fitserve.nearby import advertised
from support import FLAT_FEATURES, KEY, as_records, flats, part, unique, unused_port

QUICK = {"features": FLAT_FEATURES, "estimator": "ridge"}


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, KEY) as opened:
        yield opened


@pytest.fixture(scope="module")
def rent(client):
    return client.train(flats(), target="rent", name=unique(), **QUICK)


def test_train_evaluate_promote(client):
    seen = []
    model = client.train(flats(), "rent", name=unique(), progress=seen.append, **QUICK)
    assert seen[-1].state == "succeeded" and model.evaluate().holdout.metrics["r2"] > 0.9
    assert model.promote().aliases == ["production"]
    assert [version.model for version in client.models(model.name)] == [model.ref]
    assert model.score(flats(seed=1)).rows == 400


def test_every_form_of_rows_gets_the_same_answers(server, rent, tmp_path):
    frame = flats(12, seed=2)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    typed = frame.assign(listed=pd.to_datetime(frame.listed), district=frame.district.astype("category"))
    mixed = frame.assign(rooms=[str(n) if i % 2 else n for i, n in enumerate(frame.rooms)])
    scalars = [{name: row[name] for name in typed} for _, row in typed.convert_dtypes().iterrows()]
    forms = frame, typed, mixed, frame.set_index("rooms"), pl.from_pandas(typed), tmp_path / "rows.csv"
    expected = server.predict(rent.ref, frame)["predictions"]
    for rows in *forms, scalars, frame.to_dict("records"):
        assert rent.predict(rows) == approx(expected)
    assert rent.predict(as_records(frame)[0] | {"rooms": np.int64(frame.rooms[0])}) == approx(expected[:1])
    rent.predict_to(frame, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet").prediction.tolist() == approx(expected)


def test_warnings_and_errors_are_pythons(server, client, rent, tmp_path):
    with pytest.warns(UserWarning, match="district"):
        rent.predict(flats(10).assign(district="west"))
    name = unique()
    with pytest.raises(InvalidSpec, match="Did you mean 'rent'"):
        client.train(flats(), "rnet", name=name)
    with pytest.raises(NotFound):
        client.dataset(name)
    with pytest.raises(JobFailed) as failure:
        client.train(flats(), "rent", name=name, estimator=part("random_forest", n_estimators=9000), timeout_s=0.1)
    assert failure.value.code == "timeout"
    with pytest.raises(Unauthorized):
        Client(server.url, "wrong").models()
    with pytest.raises(Unavailable):
        Client(f"http://127.0.0.1:{unused_port()}", KEY).models()
    (tmp_path / "kept.csv").write_text("before")
    with pytest.raises(InvalidInput):
        rent.predict_to([{"area": 1}], tmp_path / "kept.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.csv", "before")]


def test_a_lost_reply_is_asked_for_again_and_makes_nothing_twice(server, tmp_path):
    answered = set()

    def lose_the_first(reply):
        if reply.request.method == "POST" and reply.url.path not in answered:
            answered.add(reply.url.path)
            raise httpx.ReadError("lost")

    flats().to_csv(tmp_path / "flats.csv", index=False)
    with Client(server.url, KEY) as client:
        client.http.event_hooks["response"].append(lose_the_first)
        model = client.train(tmp_path / "flats.csv", "rent", name=unique(), **QUICK)
        assert answered == {"/datasets", "/train"}
        assert client.dataset(model.name).version == 1
        assert [job.model for job in client.jobs() if job.name == model.name] == [model.ref]


def test_the_async_client_does_the_same(server, rent, tmp_path):
    flats().to_csv(tmp_path / "flats.csv", index=False)

    async def predict():
        async with AsyncClient(server.url, KEY) as client:
            model = await client.train(tmp_path / "flats.csv", "rent", name=unique(), **QUICK)
            await model.save_artifact(tmp_path / "model.joblib")
            return await model.predict(flats(10))

    assert asyncio.run(predict()) == approx(rent.predict(flats(10)))
    assert (tmp_path / "model.joblib").stat().st_size


def test_a_local_key_goes_only_to_its_own_live_service(monkeypatch, tmp_path):
    monkeypatch.setattr("os.environ", {"XDG_STATE_HOME": str(tmp_path)})
    (tmp_path / "api_key").write_text("secret\n")
    with advertised("http://127.0.0.1:9", tmp_path / "api_key"):
        assert locate(None, None) == locate("http://localhost:9/", None) == ("http://127.0.0.1:9", "secret")
        assert locate("http://127.0.0.1:10", None)[1] is None
        left = {path: path.read_text() for path in tmp_path.rglob("*.json")}
    for path, note in left.items():
        path.write_text(note)
    assert left and locate("http://127.0.0.1:9", None)[1] is None


def test_importing_it_loads_nothing_heavy():
    script = "import sys, fitserve.cli; from fitserve import Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "numpy", "pandas", "polars", "fastapi", "sqlalchemy"} & set(loaded)
