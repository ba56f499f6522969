"""Upload, train, evaluate, predict."""

import io
import subprocess
import sys

import joblib
import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.model_selection import train_test_split

from support import FLAT_FEATURES, body, flats, part, problem, unique


@pytest.fixture(scope="module")
def dear(server, flats_dataset):
    return server.train(flats_dataset, "dear", features=FLAT_FEATURES, estimator="logistic")


def test_the_holdout_scores_the_served_model(server, dear):
    frame = flats()
    _, held = train_test_split(frame, test_size=0.2, random_state=0, stratify=frame.dear)
    reply, holdout = server.predict(dear, held), server.evaluation(dear)["holdout"]
    assert holdout["metrics"]["log_loss"] == approx(metrics.log_loss(held.dear, reply["probabilities"]))
    assert holdout["confusion_matrix"]["counts"] == metrics.confusion_matrix(held.dear, reply["predictions"]).tolist()
    again = body(server.http.post("/evaluate", params={"model": dear}, content=held.to_csv(index=False)))
    assert again["metrics"] == approx(holdout["metrics"])


def test_listed_predictions_give_the_fold_scores(server, dear):
    lines = body(server.http.get(f"/models/{dear}/predictions", params={"limit": 1000}))["items"]
    assert [line["row"] for line in lines] == list(range(400))
    hits = [[line["actual"] == line["prediction"] for line in lines if line["fold"] == fold] for fold in range(5)]
    assert server.evaluation(dear)["cv"]["metrics"]["accuracy"]["folds"] == approx([np.mean(fold) for fold in hits])


def test_the_artifact_needs_no_fitserve(server, dear, tmp_path):
    content, rows = server.http.get(f"/models/{dear}/artifact").content, flats(50, seed=1)[FLAT_FEATURES]
    served = np.array(server.predict(dear, rows)["probabilities"])
    assert joblib.load(io.BytesIO(content)).predict_proba(rows) == approx(served)
    (tmp_path / "m").write_bytes(content)
    script = "import joblib, sys; joblib.load('m'); assert 'fitserve' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_auto_is_the_default_and_its_spec_can_be_posted_again(server):
    frame = flats(200)[[*FLAT_FEATURES, "rent"]]
    first = server.train(frame, "rent")
    assert server.evaluation(first)["holdout"]["metrics"]["r2"] > 0.8
    second = server.succeeded(server.http.post("/train", json=server.model(first)["spec"]))["model"]
    assert server.predict(second, frame)["predictions"] == approx(server.predict(first, frame)["predictions"])


def test_the_example_can_be_predicted(server, dear):
    assert server.predict(dear, server.model(dear)["example"]["rows"])["predictions"][0] in ("yes", "no")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"target": "rnet"}, "Did you mean 'rent'?"),
        ({"estimater": "ridge"}, "Did you mean 'estimator'?"),
        ({"estimator": "rigde"}, "Did you mean 'ridge'?"),
        ({"estimator": part("ridge", alpah=1)}, "Did you mean 'alpha'?"),
        ({"estimator": part("ridge", alpha=-1)}, "'alpha' must be"),
        ({"estimator": "logistic"}, "not regression"),
        ({"estimator": "knn", "weight": "rooms"}, "cannot use weights"),
        ({"exclude": ["room"]}, "Did you mean 'rooms'?"),
        ({"metric": "rsme"}, "Did you mean 'rmse'?"),
        ({"cv": {"folds": 1000}}, "too few"),
        ({"target": "district", "task": "regression"}, "needs numbers"),
    ],
)
def test_a_bad_spec_names_its_cause_and_queues_nothing(server, flats_dataset, spec, cause):
    name = unique()
    assert cause in problem(server.submit(flats_dataset, **{"target": "rent", "name": name} | spec), 422)
    assert name not in {job["name"] for job in body(server.http.get("/jobs"))["items"]}


def test_unknown_routes_and_broken_json_are_problems(server):
    assert "/docs" in problem(server.http.get("/nothing"), 404)
    assert "JSON" in problem(server.http.post("/train", content="{"), 422)


def test_scoring_says_what_it_left_out_of_a_file(server, dear):
    content = "Flats in May\n\n" + flats(40, seed=3).to_csv(index=False)
    scores = body(server.http.post("/evaluate", params={"model": dear}, content=content))
    assert scores["rows"] == 40 and "Flats in May" in " ".join(scores["warnings"])


def test_mlflows_protocol_warns_of_an_unseen_category_too(server, dear):
    rows = [server.model(dear)["example"]["rows"][0] | {"district": "west"}]
    reply = body(server.http.post(f"/models/{dear}/invocations", json={"dataframe_records": rows}))
    assert reply["warnings"] == server.predict(dear, rows)["warnings"] != []
