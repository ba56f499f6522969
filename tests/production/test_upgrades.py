"""Stores made earlier or under other libraries, and `check`, `backup` and `restore`."""

import json
import os
import subprocess
import tarfile
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import direct
from fitserve import maintenance
from fitserve.api.app import create_app
from fitserve.cli import app
from fitserve.errors import NeedsRetrain
from fitserve.services import Services
from fitserve.serving import artifact
from fitserve.serving.package import FORMAT, requirements
from parts import clean_environment
from support import KEY, ROOT, body, flats, program

STORES = ROOT / "tests/stores"


def unpacked(number, folder):
    with tarfile.open(STORES / f"format-{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def answering(folder):
    """The models of a store that answer as they did when it was made. Any other must ask to be trained again."""
    expected, same = json.loads((folder / "expected.json").read_text()), set()
    settings = maintenance.plain(folder).model_copy(update={"api_key": SecretStr(KEY)})
    headers = {"Authorization": f"Bearer {KEY}"}
    with closing(Services(settings)) as services, TestClient(create_app(services), headers=headers) as http:
        assert len(body(http.get("/datasets/flats/rows"))["rows"]) == 80
        assert {job["state"] for job in body(http.get("/jobs"))["items"]} == {"succeeded"}
        assert body(http.get("/models/ridge/retention")) == {"keep_last": 3}
        for name, before in expected["answers"].items():
            assert body(http.get(f"/models/{name}@production"))["spec"] and body(http.get(f"/evaluate?model={name}"))
            reply = http.post(f"/predict?model={name}", json={"rows": expected["rows"]})
            if reply.status_code == 409:
                assert reply.json()["code"] == "needs_retrain"
                continue
            numbers = isinstance(before["predictions"][0], float)
            assert body(reply)["predictions"] == (
                pytest.approx(before["predictions"], 1e-9) if numbers else before["predictions"]
            )
            np.testing.assert_allclose(reply.json().get("probabilities", 0), before.get("probabilities", 0), atol=1e-9)
            same.add(name)
    return same, set(expected["answers"])


def command(*words):
    result = CliRunner().invoke(app, [str(word) for word in words])
    return result.exit_code, result.output


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_each_format_opens_whole(number, tmp_path):
    same, stored = answering(unpacked(number, tmp_path))
    assert same == stored
    assert command("check", "--data-dir", tmp_path)[0] == 0


def test_a_store_from_the_previous_scikit_learn_answers_the_same_or_asks_for_retraining(tmp_path):
    """.ci/run makes the environment, and says where its Python is."""
    python = program(os.environ.get("PREVIOUS_SKLEARN_PYTHON", "PREVIOUS_SKLEARN_PYTHON"))
    subprocess.run([python, STORES / "make.py", tmp_path / "old"], check=True, env=clean_environment())
    for info in tmp_path.glob("old/storage/models/*/info.json"):
        assert json.loads(info.read_text())["requirements"] != requirements()
    same, stored = answering(tmp_path / "old")
    print(f"Same answers: {sorted(same)}. To be trained again: {sorted(stored - same)}.")
    assert same


def test_after_an_upgrade_the_probe_rows_decide(tmp_path, monkeypatch):
    trained = direct.train(direct.stored(flats(80), tmp_path), target="rent", estimator="ridge", cv=None)
    package = direct.package(trained, tmp_path)
    monkeypatch.setattr(artifact, "requirements", lambda: ["scikit-learn==99"])
    assert artifact.load_artifact(package)
    predict = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda model, rows: predict(model, rows) * (1 + 1e-7))
    with pytest.raises(NeedsRetrain, match="scikit-learn"):
        artifact.load_artifact(package)
    monkeypatch.setattr(Ridge, "predict", lambda model, rows: model.attribute_of_a_later_release)
    with pytest.raises(NeedsRetrain):
        artifact.load_artifact(package)


def test_backup_and_restore_keep_everything_and_overwrite_nothing(tmp_path):
    store, backup, new = unpacked(FORMAT, tmp_path / "store"), tmp_path / "backup", tmp_path / "new"
    (store / "api_key").write_text("made at first start")
    assert command("backup", backup, "--data-dir", store)[0] == 0
    assert "exists already" in command("backup", backup, "--data-dir", store)[1]
    assert "not empty" in command("restore", backup, "--data-dir", store)[1]
    assert "no fitserve database" in command("restore", tmp_path / "absent", "--data-dir", new)[1]
    assert command("restore", backup, "--data-dir", new)[0] == 0
    (store / "expected.json").rename(new / "expected.json")
    same, stored = answering(new)
    assert same == stored and (new / "api_key").read_text() == "made at first start"


def test_check_names_what_is_damaged_and_backup_refuses_it(tmp_path):
    store = unpacked(FORMAT, tmp_path / "store")
    next(store.glob("storage/datasets/*/*")).write_bytes(b"other")
    next(store.glob("storage/models/*/model.joblib")).unlink()
    status, output = command("check", "--data-dir", store)
    assert status == 1 and "dataset flats:1: corrupted" in output and "2 need attention" in output
    assert command("backup", tmp_path / "backup", "--data-dir", store)[0] == 1
    assert list(tmp_path.iterdir()) == [store]
