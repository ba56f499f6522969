import numpy as np
import pandas as pd
import pytest
from pytest import approx

import direct
from fitserve.errors import InvalidInput
from fitserve.schemas.datasets import ReadOptions
from fitserve.schemas.predictions import PredictOptions
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.tables.reader import read_rows
from support import body, part, problem

OFFERS = np.array(["game", "cruise", "none"])


def pays(age, offer):
    return 0.1 + age / 400 + 0.4 * (offer == np.where(age < 40, "game", "cruise"))


def log(rows=3000, seed=0, bias=0.0):
    """`bias` is the share of rows in which the logging policy picked the offer that does not suit."""
    random = np.random.default_rng(seed)
    age = random.uniform(18, 70, rows).round(1)
    favoured = np.where(age < 40, "cruise", "game")
    offer = np.where(random.random(rows) < bias, favoured, random.choice(OFFERS, rows))
    chance = (1 - bias) / 3 + bias * (offer == favoured)
    return pd.DataFrame(
        {"age": age, "offer": offer, "chance": chance, "bought": random.random(rows) < pays(age, offer)}
    )


@pytest.fixture
def fit(tmp_path):
    def fit(frame, **spec):
        spec = {"task": "bandit", "target": "bought", "action": "offer"} | spec
        return Predictor(direct.package(direct.train(direct.stored(frame, tmp_path), **spec), tmp_path))

    return fit


def read(frame, columns):
    return read_rows(frame.to_csv(index=False).encode(), columns, ReadOptions(), Settings())


def choose(model, ages):
    return model.answer(read(pd.DataFrame({"age": ages}), model.info.features), PredictOptions(model="m")).rows


@pytest.mark.parametrize("given", [{"propensity": "chance"}, {"exclude": ["chance"]}], ids=["logged", "estimated"])
@pytest.mark.parametrize("estimator", ["auto", part("ridge", alpha=1e9)], ids=["good model", "useless model"])
def test_the_estimate_is_near_the_true_value_under_a_biased_log(fit, given, estimator):
    model = fit(log(12_000, bias=0.6), estimator=estimator, holdout={"fraction": 0.6}, cv=None, **given)
    ages, holdout = np.linspace(18, 70, 20_000), model.package.evaluation().holdout
    value = pays(ages, choose(model, ages)["predictions"]).mean()
    low, high = holdout.ci95["policy_value"]
    assert low - 0.01 < value < high + 0.01 and high - low < 0.08
    assert estimator != "auto" or value > 0.55 > 0.3 > holdout.metrics["logged_value"]


@pytest.mark.parametrize("exploration", [None, 0, 0.6])
def test_propensities_are_the_frequencies_of_the_draws(fit, exploration):
    model = fit(log().drop(columns="chance"), estimator="linear", exploration=exploration, cv=None)
    reply = pd.DataFrame(choose(model, [22] * 20_000))
    share = 0.1 if exploration is None else exploration
    assert reply.propensities[reply.predictions == "game"].iloc[0] == approx(1 - share * 2 / 3)
    for _, drawn in reply.groupby("predictions"):
        assert len(drawn) / len(reply) == approx(drawn.propensities.mean(), abs=0.025)
    assert (choose(model, [66] * 100)["predictions"] == "cruise").sum() > 35


def test_a_log_that_never_explored_is_flagged(fit):
    frame = log().drop(columns="chance").assign(offer=lambda rows: np.where(rows.age < 40, "game", "cruise"))
    frame["bought"] = np.where(frame.offer == "game", frame.age, 80 - frame.age)
    assert "poor_overlap" in [check.code for check in fit(frame, estimator="linear").package.evaluation().checks]


def test_search_and_scoring_new_rows(fit):
    model = fit(log(), propensity="chance", estimator="ridge", search={"space": {"alpha": [1e9, 1]}}, metric="rmse")
    assert model.package.evaluation().search.best_params == {"alpha": 1}
    later = log(seed=1).replace({"offer": {"none": "brand new"}})
    scores = model.task.score(model, read(later, model.task.scored_columns(model.info)))
    assert scores.metrics["greedy_value"] == approx(0.6, abs=0.05)


@pytest.mark.parametrize(
    ("change", "spec", "words"),
    [
        ({}, {"action": None}, "needs `action`"),
        ({}, {"action": "ofer"}, "Did you mean 'offer'"),
        ({}, {"action": "age"}, "2 to 200"),
        ({"offer": "game"}, {}, "2 to 200"),
        ({"chance": 0}, {"propensity": "chance"}, "above 0"),
        ({"bought": "word"}, {}, "needs numbers"),
        ({}, {"features": ["offer"]}, "is the action"),
    ],
)
def test_bad_specs_name_the_cause(fit, change, spec, words):
    with pytest.raises(InvalidInput, match=words):
        fit(log(500).assign(**change), **spec)


def test_without_context_and_learning_a_new_action(server):
    random = np.random.default_rng(0)

    def pulls(rates):
        arm = random.choice(list(rates), 1500)
        return pd.DataFrame({"arm": arm, "won": (random.random(1500) < pd.Series(arm).map(rates)).astype(int)})

    first = server.train(pulls({1: 0.2, 2: 0.4}), "won", task="bandit", action="arm", exploration=0)
    assert server.predict(first, [{}, {}])["predictions"] == [2, 2]
    request = {"dataset": server.upload(pulls({1: 0.2, 2: 0.4, 3: 0.9}))}
    assert "learning_rate" in problem(
        server.http.post(f"/models/{first}/update", json=request | {"learning_rate": 1}), 422
    )
    job = server.succeeded(server.http.post(f"/models/{first}/update", json=request))
    assert server.predict(job["model"], [{}])["predictions"] == [3]
    scores = job["result"]["update"]
    assert (scores["before"]["policy_value"], scores["after"]["policy_value"]) == approx((0.4, 0.9), abs=0.13)
    assert body(server.http.get(f"/models/{job['model']}"))["details"]["actions"] == [1, 2, 3]
