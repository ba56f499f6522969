"""JSON rows get the same answer by the quick path as by the general reader."""

import json
import socket

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import direct
from fitserve.api.quick import as_json
from fitserve.schemas.predictions import PredictOptions
from fitserve.server import listen
from fitserve.serving.predictor import Predictor
from fitserve.settings import Settings
from fitserve.tables.cells import NotPlain
from fitserve.tables.reader import read_rows
from support import FLAT_FEATURES, body, flats, problem

ROW = {"area": 61.5, "rooms": 3, "district": "north", "lift": True, "listed": "2024-05-06T07:08:09Z"}
NUMBERS = st.floats(-1e4, 1e4) | st.integers(-50, 50) | st.sampled_from(["3", "2.50", "-0.5"])
MOMENTS = st.datetimes().filter(lambda moment: 1700 < moment.year < 2200) | st.dates().map(lambda d: d.replace(2024))
USUAL = {
    "area": NUMBERS,
    "rooms": NUMBERS,
    "district": st.sampled_from(["north", " south ", "Centre", "moon", "", "NA", 3, 3.0, True]),
    "lift": st.booleans(),
    "listed": st.tuples(MOMENTS, st.sampled_from(["", "Z", "+05:30"])).map(
        lambda pair: pair[0].isoformat() + (pair[1] if hasattr(pair[0], "hour") else "")
    ),
    "floor": st.sampled_from(["01", "2", 2, 2.0, "2.0", "ground", 1]),
    "advert": st.text("sunny QUIET,é\t", max_size=20) | st.sampled_from(["quiet sunny sunny", 12]),
}
ANYTHING = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.text(max_size=4) | st.lists(st.none())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("quick"), flats(120)
    frame["floor"] = ["01", "2", "ground"] * 40
    frame["advert"] = [f"a {'sunny' if rent > 900 else 'quiet'} flat near stop {rent:.0f}" for rent in frame.rent]
    spec = {"target": "band", "features": list(USUAL), "estimator": "logistic", "cv": None}
    return Predictor(direct.package(direct.train(direct.stored(frame, folder), **spec), folder))


def assert_same_as_general(model, rows):
    content, options = orjson.dumps({"rows": rows}), PredictOptions(model="model")
    quick = model.answer_plainly(model.plain_lines(content))
    general = model.answer(read_rows(content, model.info.features, options, Settings()), options)
    assert np.array_equal(
        model.answer_plainly(model.plain_lines(rows)).rows["probabilities"], quick.rows["probabilities"]
    )
    assert (quick.shared, quick.warnings, list(quick.rows)) == (general.shared, general.warnings, list(general.rows))
    assert quick.rows["probabilities"] == approx(general.rows["probabilities"], abs=1e-12)
    assert as_json(quick.rows["predictions"]) == as_json(general.rows["predictions"])


@given(st.lists(st.fixed_dictionaries({name: st.none() | v for name, v in USUAL.items()}), min_size=1, max_size=4))
def test_usual_values_take_the_quick_path_and_mean_the_same(model, rows):
    assert_same_as_general(model, rows)


@given(st.fixed_dictionaries(USUAL), st.sampled_from(list(USUAL)), ANYTHING)
def test_any_other_value_means_the_same_or_is_left_to_the_reader(model, row, name, value):
    try:
        assert_same_as_general(model, [row, row | {name: value}])
    except NotPlain:
        assert value is not None


@pytest.mark.parametrize("name", ["größe m²", 'size "net"', "a\\b"])
def test_any_column_name_takes_the_quick_path(name, tmp_path):
    table = direct.stored(flats(60).rename(columns={"area": name}), tmp_path)
    model = Predictor(
        direct.package(direct.train(table, target="dear", features=[name], estimator="logistic"), tmp_path)
    )
    assert_same_as_general(model, [{name: 50}, {name: None, "other": [{}]}])
    assert model.plain_lines(json.dumps({"rows": [{name: 50}]}).encode()) == [(50,)]


@pytest.fixture(scope="module")
def served(server, flats_dataset):
    name = server.train(flats_dataset, "dear", features=FLAT_FEATURES, estimator="logistic", cv=None)
    server.predict(name, [ROW])
    return name


@pytest.mark.parametrize("count", [1, 3000])
@pytest.mark.parametrize("options", [{}, {"threshold": 0.001}])
def test_both_routes_reply_alike(server, served, count, options):
    rows = [ROW | {"district": "moon"}] + [ROW] * (count - 1)
    quick = server.ask(served, rows, **options)
    general = body(server.http.post("/predict", params={"model": served} | options, json=rows))
    assert quick.headers["content-type"] == "application/json" and quick.headers["x-request-id"]
    quick = quick.json()
    assert [approx(line) for line in general.pop("probabilities")] == quick.pop("probabilities")
    assert quick == general and "'moon'" in quick["warnings"][0]


def test_what_is_not_plain_reaches_the_general_route_whole(server, served):
    expected = server.predict(served, [ROW])
    shouted = server.predict(served, [{name.upper(): value for name, value in ROW.items()}])
    assert shouted["probabilities"][0] == approx(expected["probabilities"][0])
    assert server.predict(served, [])["predictions"] == []
    assert "area" in problem(server.ask(served, [ROW] * 3000 + [ROW | {"area": "wide"}]), 422)
    assert "rooms" in problem(server.ask(served, [{"area": 1}]), 422)
    assert "interval" in problem(server.ask(served, [ROW], interval=0.9), 422)
    assert "threshold" in problem(server.ask(served, [ROW], threshold=7), 422)
    for content in b'{"rows": [1]}', b'{"rows": [[1]]}', b'{"rows": 1}', b'{"rows": [{':
        problem(server.http.post("/predict", params={"model": served}, content=content), 422)
    as_table = server.http.post(f"/predict?model={served}", json={"rows": [ROW]}, headers={"Accept": "text/csv"})
    assert as_table.text.startswith("prediction")


@pytest.mark.parametrize("workers", [1, 2])
def test_connections_do_not_delay_small_packets(workers):
    listeners = listen(Settings(port=0, workers=workers))
    assert len(listeners) == workers and len({listener.getsockname() for listener in listeners}) == 1
    with listeners.pop() as last:
        for other in listeners:
            other.close()
        with socket.create_connection(last.getsockname()), last.accept()[0] as accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        with pytest.raises(SystemExit, match="Cannot listen"):
            listen(Settings(port=last.getsockname()[1], workers=workers))
