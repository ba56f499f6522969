"""The command line, against a real service."""

import io
import json
import subprocess

import pandas as pd
import pytest
from pytest import approx

from fitserve.cli.printing import plain
from support import FITSERVE, FLAT_FEATURES, KEY, flats, part, unique, unused_port


@pytest.fixture
def fitserve(server, tmp_path):
    flats().to_csv(tmp_path / "flats.csv", index=False)

    def run(*arguments, code=0, stdin=None, **variables):
        """No URL is set, so the command has to find the service."""
        env = server.env | variables
        done = subprocess.run(
            [*FITSERVE, *arguments], cwd=tmp_path, env=env, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done.stderr if code else done.stdout

    return run


def test_the_main_job(server, fitserve, tmp_path):
    name = unique()
    (tmp_path / "spec.json").write_text(json.dumps({"features": FLAT_FEATURES, "estimator": "ridge"}))
    shown = fitserve("train", "flats.csv", "--target", "rent", "--name", name, "--spec", "spec.json")
    assert f"{name}:1" in shown and "rmse" in shown and "Verdict" in shown
    written = fitserve("predict", name, "-", "--keep", "rooms", stdin=flats().to_csv(index=False))
    table = pd.read_csv(io.StringIO(written))
    assert table.prediction.tolist() == approx(server.predict(name, flats())["predictions"])
    assert table.rooms.equals(flats().rooms)
    assert json.loads(fitserve("evaluate", name, "--json"))["holdout"]["rows"] == 80
    assert "400 rows" in fitserve("evaluate", name, "flats.csv")
    fitserve("promote", f"{name}:1")
    assert "production" in fitserve("models", name)
    assert f"{name}:1" in fitserve("jobs")
    assert "<svg" in (tmp_path / fitserve("report", name).strip()).read_text()


def test_keys(fitserve):
    made = json.loads(fitserve("keys", "create", "predict", "--prefix", "acme-", "--json"))
    assert made["id"] in fitserve("keys")
    fitserve("keys", "revoke", made["id"])
    assert "FITSERVE_API_KEY" in fitserve("models", code=2, FITSERVE_API_KEY=made["key"])


def test_exit_codes(fitserve, tmp_path):
    assert "Did you mean 'rent'" in fitserve("train", "flats.csv", "--target", "rnet", code=2)
    assert "nothing.csv" in fitserve("train", "nothing.csv", "--target", "rent", code=2)
    slow = {"name": unique(), "estimator": part("random_forest", n_estimators=9000), "timeout_s": 0.1}
    (tmp_path / "spec.json").write_text(json.dumps(slow))
    assert "timeout_s" in fitserve("train", "flats.csv", "--target", "rent", "--spec", "spec.json", code=1)
    fitserve("models", code=3, FITSERVE_URL=f"http://127.0.0.1:{unused_port()}", FITSERVE_API_KEY=KEY)


def test_text_cannot_steer_the_terminal():
    assert plain("a\x1b[2J\nb") == r"a\x1b[2J\nb"
